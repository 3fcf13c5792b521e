"""Folders that are named for classes, as a sheet."""

from collections.abc import Set
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    SUBFOLDER,
    Meaning,
    meaning,
    names_a_diagnosis,
    normalized,
    split_part,
)
from gpufeat.errors import GpufeatError, option
from gpufeat.io.find import find_images
from gpufeat.io.ids import canonical_id
from gpufeat.io.paths import absolute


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
    read = {place: _class_and_rest(names, common) for place, names in levels.items()}
    rows = pd.DataFrame([read[place] for place in places], ids.index, ["class", SUBFOLDER], object)
    rows.insert(0, "file", [f"{root.name}/{file}" for file in files])
    if rows[SUBFOLDER].nunique() == 1:
        del rows[SUBFOLDER]
    titles = {name: name for name in rows}
    return Sheet(root, f"{root.name}/", rows, titles, "file", ids, rows["file"])


def _class_and_rest(names: list[str], common: set[str]) -> tuple[str, str]:
    """In `malignant/melanoma/p7` the class is the first exact diagnosis, and `p7` is the rest."""
    diagnoses = [name for name in names if names_a_diagnosis(name)]
    exact = [
        n for n in diagnoses if meaning(n) is not Meaning.MALIGNANT and normalized(n) != "benign"
    ]
    others = [name for name in names if name not in diagnoses and name not in common]
    found = next(iter(exact or diagnoses or others or names[-1:]), "")
    return found, "/".join(name for name in others if name != found)
