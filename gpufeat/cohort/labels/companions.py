"""What archives keep in other files beside their labels: lesion ids and fixed splits."""

import re
from collections.abc import Set
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.cells import read_cells
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import normalized, subject_of
from gpufeat.errors import GpufeatError, option

_HAM10000_IDS = "isic_0024306", "isic_0034320"


def has_links(sheet: Sheet) -> bool:
    return any(map(subject_of, sheet.titles.values()))


def _beside(own: Path | None) -> dict[str, Path]:
    files = own.parent.iterdir() if own else ()
    return {path.name.lower(): path for path in files if path != own}


def namesake(truth: Path | None, kind: str = "Metadata") -> Path | None:
    """The file beside a `GroundTruth` that has `kind` in its name instead."""
    return truth and _beside(truth).get(re.sub("(?i)ground_?truth", kind, truth.name).lower())


def lesion_file(sheet: Sheet, given: list[Sheet], images: Set[str], required: bool) -> Path | None:
    """ISIC 2018 and 2019 keep their lesion ids in another file, without which folds would leak."""
    columns = set(sheet.rows)
    if {"mel", "nv", "scc", "unk"} <= columns:
        kind, usual = "Metadata", ["ISIC_2019_Training_Metadata.csv"]
        ids = set(images) & set(sheet.ids)
    elif {"mel", "nv", "akiec"} <= columns:
        kind = "LesionGroupings"
        usual = ["ISIC2018_Task3_Training_LesionGroupings.csv", "HAM10000_metadata.csv"]
        ids = {n for n in sheet.ids if n in images and _HAM10000_IDS[0] <= n <= _HAM10000_IDS[1]}
    else:
        return None
    if not ids.difference(*(other.ids for other in given if has_links(other))):
        return None
    found = [namesake(sheet.path, kind), *(_beside(sheet.path).get(n.lower()) for n in usual)]
    if any(found) or not required:
        return next(filter(None, found), None)
    raise GpufeatError(
        f"{sheet.name} does not say which images show the same lesion, so one lesion would be "
        f"both trained and tested on. Put {' or '.join(usual)} beside it, or give that file as "
        f"another {option('--labels')}."
    )


def with_split(sheet: Sheet) -> Sheet:
    """Derm7pt lists the rows of each part, counted from 0, in files beside `meta.csv`."""
    if "derm" not in sheet.rows or "split" in sheet.rows:
        return sheet
    beside = _beside(sheet.path)
    parts = {
        int(number): part
        for part in ("train", "valid", "test")
        if (path := beside.get(f"{part}_indexes.csv"))
        for cells in read_cells(path).values()
        for number in map(normalized, cells.iloc[:, -1:].to_numpy().ravel())
        if number.isdigit()
    }
    if not parts:
        return sheet
    places = pd.Series(range(len(sheet.rows)), sheet.rows.index)
    if "case num" in sheet.rows:  # the download's row, from 1, even after sorting or filtering
        cases = pd.to_numeric(sheet.rows["case num"], errors="coerce") - 1
        places = cases if cases.isin(list(parts)).all() else places
    rows = sheet.rows.assign(split=[parts.get(place, "") for place in places])
    return replace(sheet, rows=rows, titles=sheet.titles | {"split": "split"})
