"""Labels that lie among the images: in Parquet shards, in WebDataset, or as folders' names."""

import json
from collections import defaultdict
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.cells import reading
from gpufeat.cohort.labels.vocabulary import names_a_diagnosis, normalized, split_part
from gpufeat.errors import GpufeatError, option
from gpufeat.io.containers.parquet import folder_label_columns
from gpufeat.io.containers.tar import Tar
from gpufeat.io.find import find_images
from gpufeat.io.ids import has_image_extension
from gpufeat.io.paths import absolute
from gpufeat.io.walk import members_of


def read_folder(folder: Path) -> pd.DataFrame:
    """A row for each image of a folder or container, with its labels."""
    root = Path(absolute(folder))
    if (shards := folder_label_columns(root)) is not None:
        return shards
    if samples := _samples(root):
        return pd.json_normalize(samples)
    inside = len(str(root)) + 1
    files = [source.path[inside:].replace("\\", "/") for source in find_images([root]).images]
    places = [file.rpartition("/")[0] for file in files]
    levels = {p: [n for n in p.split("/") if n and not split_part(n)] for p in set(places)}
    if not any(levels.values()):
        raise GpufeatError(
            f"{folder} has no subfolders that name classes. Give {option('--labels')} the folder "
            "that holds them, or the file that holds the diagnoses."
        )
    common = set.intersection(*(set(names) for names in levels.values() if names))

    def fitness(name: str) -> tuple[bool, bool, bool]:
        """In `malignant/melanoma/p7` the class is the first exact diagnosis."""
        vague = normalized(name) in ("benign", "malignant")
        return names_a_diagnosis(name), not vague, name not in common

    classes = {place: max(names, key=fitness, default="") for place, names in levels.items()}
    paths = [f"{root.name}/{file}" for file in files]
    return pd.DataFrame({"file": paths, "class": map(classes.get, places)})


def _samples(root: Path) -> list[dict[str, object]]:
    """Each image of WebDataset's tar files that has a `.cls` or `.json` member, with its fields."""
    tars = (
        str(one) for one in [root, *sorted(root.rglob("*.t*"))] if one.name.endswith(Tar.endings)
    )
    samples: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for member in (one for tar in tars for one in members_of(tar)[0]):
        fields = samples[member.path.rpartition("/")[0], member.id]
        if (kind := member.path.rpartition(".")[2].lower()) in ("cls", "json"):
            with reading(member.path):
                value = json.loads(member.read()) if kind == "json" else member.read().decode()
            fields |= value if type(value) is dict else {kind: value}
        elif has_image_extension(member.path) and ".mask." not in member.member_name:
            fields["file"] = member.path
    return [fields for fields in samples.values() if "file" in fields and len(fields) > 1]
