"""Several label files as one list of rows, with an account of what was understood."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.dataset.labels.cells import read_cells
from gpufeat.dataset.labels.diagnosis import NoLabelColumn, read_diagnoses
from gpufeat.dataset.labels.sheet import COLUMNS_LISTED, Sheet, find_rows, some
from gpufeat.dataset.labels.vocabulary import is_link_column, names_a_diagnosis, plain
from gpufeat.errors import GpufeatError

_HAM10000_IDS = "isic_0024306", "isic_0034320"


@dataclass(frozen=True)
class Labels:
    """Both frames have one row for each row of each file, so an image can appear twice."""

    rows: pd.DataFrame  # name (as written), id (canonical), label (1, 0, NaN), file, line
    details: pd.DataFrame  # the files' own columns under plain names; NaN where blank
    link_columns: list[str]
    notes: list[str]


def read_labels(
    sources: Iterable[Path | pd.DataFrame],
    images: Set[str],
    column: str | None = None,
    positive: Sequence[str] = (),
    group: Sequence[str] = (),
    id_column: str | None = None,
    not_group: Sequence[str] = (),
) -> Labels:
    """Read the files that label `images` (canonical ids). `group` names further link columns."""
    notes: list[str] = []
    sheets = _sheets(sources, images, notes, id_column)
    for sheet in list(sheets):
        sheets += _lesion_sheets(sheet, sheets, images, required=not group)

    parts, unlabelled, labelled = [], [], set()
    for sheet in sheets:
        labels = np.nan
        try:
            reading = read_diagnoses(sheet, column, positive)
        except NoLabelColumn as error:
            unlabelled.append((sheet, error))
            notes.append(f"{sheet.name}: no labels taken from it, only its other columns.")
        else:
            labels = reading.labels
            labelled.update(sheet.ids)
            notes.append(f"{sheet.name}: {reading.describe()}.")
        rows = {"name": sheet.rows[sheet.id_column], "id": sheet.ids, "label": labels}
        parts.append(pd.DataFrame(rows).assign(file=sheet.name, line=sheet.rows.index))
    for sheet, reason in unlabelled:
        # A file of ages or lesion ids describes images that another file labels.
        if labelled.isdisjoint(sheet.ids) or (
            not _has_links(sheet) and (images & set(sheet.ids)) - labelled
        ):
            raise reason

    details = pd.concat([sheet.rows for sheet in sheets], ignore_index=True).replace("", np.nan)
    links = [
        name
        for name in details
        if is_link_column(name) and not any(map(names_a_diagnosis, details[name].dropna()[:100]))
    ]
    spared = {find_column(details, name, "--not-group") for name in not_group}
    links = [name for name in links if name not in spared]
    links += [find_column(details, name, "--group") for name in group]
    return Labels(pd.concat(parts, ignore_index=True), details, list(dict.fromkeys(links)), notes)


def find_column(details: pd.DataFrame, name: str, option: str) -> str:
    if plain(name) not in details:
        known = some((column.replace(" ", "_") for column in details), COLUMNS_LISTED)
        raise GpufeatError(f"{option}: the labels have no column {name!r}. They have: {known}.")
    return plain(name)


def _sheets(
    sources: Iterable[Path | pd.DataFrame],
    images: Set[str],
    notes: list[str],
    id_column: str | None = None,
) -> list[Sheet]:
    sheets, names, example = [], [], "nothing"
    for source in sources:
        path = source if isinstance(source, Path) else None
        for name, cells in read_cells(source).items():
            name = str(path) if name in names else name
            names.append(name)
            if sheet := find_rows(path, name, cells, images, id_column):
                sheets.append(sheet)
            else:
                notes.append(f"{name}: names no image of the table.")
                example = some(cells.iloc[len(cells) // 2], 3) if len(cells) else example
    if not sheets:
        raise GpufeatError(
            f"No image of the table is named in {some(names)}. The table has ids such as "
            f"{some(sorted(images)[:3])}; a row of the labels holds {example}. "
            "Give --labels a file with a column of these images' names."
        )
    return sheets


def _has_links(sheet: Sheet) -> bool:
    return any(map(is_link_column, sheet.rows))


def _lesion_sheets(
    sheet: Sheet, given: list[Sheet], images: Set[str], required: bool
) -> list[Sheet]:
    """ISIC 2018 and 2019 keep their lesion ids in another file, without which folds would leak."""
    columns, ids = set(sheet.rows), images & set(sheet.ids)
    if {"mel", "nv", "scc", "unk"} <= columns:
        kind, usual = "Metadata", ["ISIC_2019_Training_Metadata.csv"]
    elif {"mel", "nv", "akiec"} <= columns:
        kind = "LesionGroupings"
        usual = ["ISIC2018_Task3_Training_LesionGroupings.csv", "HAM10000_metadata.csv"]
        ids = {name for name in ids if _HAM10000_IDS[0] <= name.lower() <= _HAM10000_IDS[1]}
    else:
        return []
    if not set(ids).difference(*(other.ids for other in given if _has_links(other))):
        return []
    if own := sheet.path:
        beside = {path.name.lower(): path for path in own.parent.iterdir() if path != own}
        for name in [re.sub("(?i)ground_?truth", kind, own.name), *usual]:
            if path := beside.get(name.lower()):
                return _sheets([path], images, [])
    if not required:
        return []
    raise GpufeatError(
        f"{sheet.name} does not say which images show the same lesion, so one lesion would be "
        f"both trained and tested on. Put {' or '.join(usual)} beside it, or give that file as "
        "another --labels."
    )
