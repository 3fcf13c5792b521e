"""Labels that lie among the images: folders that are named for classes, and WebDataset."""

import json
from collections import defaultdict
from collections.abc import Set
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.cells import frame_cells
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    meaning,
    names_a_diagnosis,
    normalized,
    split_part,
)
from gpufeat.errors import GpufeatError, option
from gpufeat.io.containers.tar import Tar
from gpufeat.io.find import find_images
from gpufeat.io.ids import canonical_id, has_image_extension
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import absolute
from gpufeat.io.walk import members_of


def read_folder(folder: Path, images: Set[str]) -> Sheet | None:
    """None if it holds none of `images` (canonical ids)."""
    root = Path(absolute(folder))
    inside = len(str(root)) + 1
    files = [source.path[inside:].replace("\\", "/") for source in find_images([root]).images]
    ids = pd.Series(list(map(canonical_id, files)), range(1, len(files) + 1), dtype=object)
    if images.isdisjoint(ids):
        return None
    places = [file.rpartition("/")[0] for file in files]
    levels = {
        place: [name for name in place.split("/") if name and not split_part(name)]
        for place in set(places)
    }
    if not any(levels.values()):
        raise GpufeatError(
            f"{folder} has no subfolders that name classes. Give {option('--labels')} the folder "
            "that holds them, or the file that holds the diagnoses."
        )
    common = set.intersection(*(set(names) for names in levels.values() if names))
    classes = {place: _class_among(names, common) for place, names in levels.items()}
    columns = {"file": [f"{root.name}/{f}" for f in files], "class": list(map(classes.get, places))}
    rows = pd.DataFrame(columns, ids.index, dtype=object)
    titles = {name: name for name in rows}
    return Sheet(root, f"{root.name}/", rows, titles, "file", ids, rows["file"])


def _class_among(names: list[str], common: set[str]) -> str:
    """In `malignant/melanoma/p7` the class is the first exact diagnosis."""
    diagnoses = [name for name in names if names_a_diagnosis(name)]
    exact = [
        n for n in diagnoses if meaning(n) is not Meaning.MALIGNANT and normalized(n) != "benign"
    ]
    others = [name for name in names if name not in common]
    return next(iter(exact or diagnoses or others or names[-1:]), "")


def read_samples(path: Path) -> dict[str, pd.DataFrame]:
    """The cells of the `.cls` and `.json` members of a tar file, or of those under a folder."""
    files = sorted(path.rglob("*.t*")) if path.is_dir() else [path]
    tars = (absolute(file) for file in files if file.name.lower().endswith(Tar.endings))
    samples: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for member in (one for tar in tars for one in members_of(tar)[0]):
        fields = samples[member.path.rpartition("/")[0], member.id]
        kind = member.path.rpartition(".")[2].lower()
        try:
            if kind in ("cls", "json"):
                value = json.loads(member.read()) if kind == "json" else member.read().decode()
                fields |= value if type(value) is dict else {kind: value}
            elif has_image_extension(member.path) and ".mask." not in member.member_name:
                fields["file"] = member.path
        except (ImageError, ValueError) as error:
            raise GpufeatError(f"Cannot read the label in {member.path}: {error}.") from error
    labelled = [fields for fields in samples.values() if "file" in fields and len(fields) > 1]
    return {path.name: frame_cells(pd.json_normalize(labelled))} if labelled else {}
