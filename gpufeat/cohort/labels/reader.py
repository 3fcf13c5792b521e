"""Several label files as one list of rows, with an account of what was understood."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct, read_cells
from gpufeat.cohort.labels.companions import has_links, lesion_file, with_split
from gpufeat.cohort.labels.diagnosis import NoLabelColumn, read_diagnoses, target_of
from gpufeat.cohort.labels.folders import read_folder
from gpufeat.cohort.labels.groups import check_filled, link_columns
from gpufeat.cohort.labels.id_column import ImageIds
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.readings import Reading
from gpufeat.cohort.labels.sheet import COLUMNS_LISTED, Sheet, abridged, find_rows
from gpufeat.cohort.labels.vocabulary import DICOM_PATIENT, FINGERPRINT, normalized, usual_name
from gpufeat.cohort.target import Target, common_target
from gpufeat.errors import GpufeatError, option


@dataclass(frozen=True)
class Labels:
    """Both frames have one row for each row of each sheet, so an image can appear twice."""

    sheets: list[Sheet]
    rows: pd.DataFrame  # see `stacked`; and diagnosis (as written), label (1, 0, NaN)
    details: pd.DataFrame
    label_columns: list[str]
    link_columns: list[str]
    question: Target | None  # None if each value is a class: `label` then only tells them apart
    notes: list[str]


def read_labels(
    sources: Iterable[Path | pd.DataFrame], images: Set[str], options: LabelOptions
) -> Labels:
    """Read the files that label `images` (canonical ids)."""
    sheets, notes = read_sheets(sources, images, options.id_column)
    for sheet in list(sheets):
        if path := lesion_file(sheet, sheets, images, required=not options.group):
            sheets += read_sheets([path], images, None)[0]
    readings = _readings(sheets, images, options)
    for number, sheet in enumerate(sheets):
        reading = readings.get(number)
        taken = reading.describe(options.multiclass) if reading else "no labels, only other columns"
        notes.append(f"{sheet.name}: ids in {sheet.titles[sheet.id_column]!r}; {taken}.")

    rows, details = stacked(sheets)
    rows = rows.assign(diagnosis=None, label=np.nan)
    for number, reading in readings.items():
        rows.loc[rows["sheet"] == number, "diagnosis"] = reading.values.to_numpy()
        rows.loc[rows["sheet"] == number, "label"] = reading.labels.to_numpy()
    question = None
    if options.multiclass:
        rows["label"] += map_distinct(rows["diagnosis"].dropna(), usual_name).rank(method="dense")
    else:
        question = common_target([target_of(sheets[n], readings[n], options) for n in readings])
    labelling = list(dict.fromkeys(name for one in readings.values() for name in one.columns))
    links = _link_columns(sheets, details, labelling, options)
    return Labels(sheets, rows, details, labelling, links, question, notes)


def read_sheets(
    sources: Iterable[Path | pd.DataFrame], images: Set[str], id_column: str | None
) -> tuple[list[Sheet], list[str]]:
    """Those that name any of `images`, and a note on each of the others."""
    found: dict[str, Sheet | None] = {}
    example, ids = "", ImageIds(images)
    for number, source in enumerate(sources, 1):
        path = source if isinstance(source, Path) else None
        if path and path.is_dir():
            found[f"{path}/"] = read_folder(path, images)
            continue
        for name, cells in read_cells(source).items():
            name = str(path or f"{name} {number}") if name in found else name
            found[name] = find_rows(path, name, cells, ids, id_column)
            if len(cells):
                example = f"; a row of the labels holds {abridged(cells.iloc[len(cells) // 2], 3)}"
    sheets = [with_split(sheet) for sheet in found.values() if sheet]
    if not sheets:
        raise GpufeatError(
            f"No image of the table is named in {abridged(found)}. The table has ids such as "
            f"{abridged(sorted(images)[:3])}{example}. "
            f"{'Check --id-column, or give' if id_column else 'Give'} {option('--labels')} a file "
            "with a column of these images' names."
        )
    if id_column and all(sheet.id_column != normalized(id_column) for sheet in sheets):
        raise GpufeatError(
            f"{sheets[0].name} has no column {id_column!r}. Give {option('--id-column')} one of: "
            f"{sheets[0].list_columns()}."
        )
    unused = (name for name, sheet in found.items() if not sheet)
    return sheets, [f"{name}: names no image of the table." for name in unused]


def stacked(sheets: Sequence[Sheet]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each row's name (as written), id (canonical), sheet (its number) and line; and its cells,
    under plain names and NaN where blank."""
    parts = (
        pd.DataFrame({"name": sheet.rows[sheet.id_column], "id": sheet.ids, "sheet": number})
        for number, sheet in enumerate(sheets)
    )
    details = pd.concat([sheet.rows for sheet in sheets], ignore_index=True)
    return pd.concat(parts).reset_index(names="line"), details.mask(details == "")


def find_column(details: pd.DataFrame, name: str, flag: str) -> str:
    if normalized(name) not in details:
        known = abridged((column.replace(" ", "_") for column in details), COLUMNS_LISTED)
        raise GpufeatError(
            f"{option(flag)}: the labels have no column {name!r}. They have: {known}."
        )
    return normalized(name)


def _readings(sheets: list[Sheet], images: Set[str], options: LabelOptions) -> dict[int, Reading]:
    """By the sheet's number. A file of ages or lesion ids describes what another file labels."""
    readings, unlabelled = {}, []
    for number, sheet in enumerate(sheets):
        try:
            readings[number] = read_diagnoses(sheet, options)
        except NoLabelColumn as error:
            unlabelled.append((sheet, error))
    for sheet, reason in unlabelled:
        labelled = set().union(*(sheets[number].ids for number in readings))
        if labelled.isdisjoint(sheet.ids) or (
            not has_links(sheet) and (images & set(sheet.ids)) - labelled
        ):
            raise reason
    return readings


def _link_columns(
    sheets: list[Sheet], details: pd.DataFrame, labelling: list[str], options: LabelOptions
) -> list[str]:
    chosen = [find_column(details, name, "--group") for name in options.group]
    spared = [
        find_column(details, name, "--not-group")
        for name in options.not_group
        if normalized(name) not in (normalized(DICOM_PATIENT), FINGERPRINT)
    ]
    if both := set(chosen) & set(spared):
        raise GpufeatError(
            f"Both {option('--group')} and {option('--not-group')} name {min(both)!r}. Drop one."
        )
    found = []
    for sheet in sheets:
        found += link_columns(sheet, details, [*labelling, *chosen, *spared])
        for name in set(chosen) & set(sheet.rows):
            check_filled(sheet, name)
    return list(dict.fromkeys(found + chosen))
