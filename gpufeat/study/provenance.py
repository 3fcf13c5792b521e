"""What a reader needs to repeat a study: its files, their hashes and their images' place."""

import hashlib
from pathlib import Path
from typing import NotRequired, TypedDict

import pandas as pd

from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.links import have_many_digits
from gpufeat.io.ids import canonical_id


class InputFile(TypedDict):
    name: str  # as it was given
    path: str
    sha256: str | None  # None for a folder
    images: NotRequired[list[str]]  # the folder of a table's images


def input_files(cohort: Cohort) -> list[InputFile]:
    paths_of = dict(iter(cohort.images.groupby("table_file")["path"]))
    files = []
    for path in dict.fromkeys(cohort.files):
        entry = InputFile(name=str(path), path=str(path.absolute()), sha256=_sha256(path))
        if str(path) in paths_of:
            entry["images"] = [shared_folders(paths_of[str(path)]).rstrip("/")]
        files.append(entry)
    return files


def data_hash(cohort: Cohort) -> str:
    """Of the used images' ids, bytes, labels and groups, wherever those were read from."""
    rows = cohort.images[["id", "hash", "label"]].assign(group=cohort.group_names())
    if cohort.has_outcome:
        rows["label"] = cohort.images["outcome"]
    text = rows.to_csv(index=False, lineterminator="\n")
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def are_counters(ids: pd.Series) -> pd.Series:
    """Names such as 17 or IMG_0017, which any other archive may have too."""
    counters = ids.str.fullmatch(r"(?i)(img|image|photo|pic|dsc)?[\W_]*\d+").astype(bool)
    return counters | ~have_many_digits(ids)


def numbered_files(images: pd.DataFrame) -> dict[str, str]:
    """The hashes of the files whose ids do not identify them."""
    numbered = images[are_counters(images["id"])]
    return dict(zip(numbered["id"].map(canonical_id), numbered["hash"], strict=True))


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
