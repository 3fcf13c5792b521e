"""Several label files as one list of rows, with an account of what was understood."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.candidates import NoLabelColumn
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.companions import has_links, lesion_file
from gpufeat.cohort.labels.diagnosis import read_diagnoses, target_of
from gpufeat.cohort.labels.groups import check_filled, link_columns
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.readings import Reading
from gpufeat.cohort.labels.sheet import COLUMNS_LISTED, Sheet, stacked
from gpufeat.cohort.labels.sources import read_sheets
from gpufeat.cohort.labels.vocabulary import DICOM_PATIENT, FINGERPRINT, normalized, usual_name
from gpufeat.cohort.target import Target, common_target
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged


@dataclass(frozen=True)
class Labels:
    """Both frames have a row for each label row and each image that it names. Images may recur."""

    sheets: list[Sheet]
    rows: pd.DataFrame  # see `stacked`; and diagnosis (as written), label (1, 0, NaN)
    details: pd.DataFrame
    label_columns: list[str]
    link_columns: list[str]
    question: Target | None  # None if each value is a class: `label` then only tells them apart
    notes: list[str]


def read_labels(
    sources: Sequence[Path | pd.DataFrame],
    images: Set[str],
    options: LabelOptions,
    outcome: OutcomeColumn | None = None,
) -> Labels:
    """Read the files that label `images` (canonical ids)."""
    sheets, notes = read_sheets(sources, images, options.id_column)
    for sheet in list(sheets):
        if path := lesion_file(sheet, sheets, images, required=not options.group):
            sheets += read_sheets([path], images, None)[0]
    if outcome:
        readings, options = outcome.read(sheets, options)
    else:
        alone = len(sources) == len({sheet.path for sheet in sheets}) == 1
        readings = _readings(sheets, images, options, alone)
    for number, sheet in enumerate(sheets):
        reading = readings.get(number)
        taken = reading.describe(options.multiclass) if reading else "there are no labels."
        ids = sheet.titles[sheet.id_column]
        notes.append(f"In {sheet.name}, the ids come from column {ids!r} and {taken}")

    rows, details = stacked(sheets)
    rows = rows.assign(diagnosis=None, label=np.nan)
    for number, reading in readings.items():
        own, lines = rows["sheet"] == number, sheets[number].ids.index
        rows.loc[own, "diagnosis"] = reading.values.reindex(lines).to_numpy()
        rows.loc[own, "label"] = reading.labels.reindex(lines).to_numpy()
    question = None
    if options.multiclass:
        rows["label"] += map_distinct(rows["diagnosis"].dropna(), usual_name).rank(method="dense")
    else:
        question = common_target([target_of(sheets[n], readings[n], options) for n in readings])
    labelling = list(dict.fromkeys(name for one in readings.values() for name in one.columns))
    # Each patient may have a value of the outcome to themselves, as a class's code has.
    classes = rows["label"] * np.nan if outcome and not question else rows["label"]
    links = _link_columns(sheets, details, classes, labelling, options)
    return Labels(sheets, rows, details, labelling, links, question, notes)


def find_column(details: pd.DataFrame, name: str, flag: str) -> str:
    if normalized(name) not in details:
        known = abridged((column.replace(" ", "_") for column in details), COLUMNS_LISTED)
        raise GpufeatError(
            f"The labels have no column {name!r} for {option(flag)}. They have: {known}."
        )
    return normalized(name)


def _readings(
    sheets: list[Sheet], images: Set[str], options: LabelOptions, alone: bool
) -> dict[int, Reading]:
    """By the sheet's number. A file of ages or lesion ids describes what another file labels."""
    readings, problems = {}, {}
    for number, sheet in enumerate(sheets):
        try:
            reading = read_diagnoses(sheet, options, alone)
        except NoLabelColumn as error:
            problems[number] = str(error)
            continue
        if reading.doubt:
            problems[number] = f"In {sheet.name}, {reading.doubt}"
        if reading.has_words or not reading.doubt:  # what it does say must agree with the others
            readings[number] = reading
    for number, problem in problems.items():
        labelled = set().union(*(sheets[n].ids for n in readings if n not in problems))
        sheet = sheets[number]
        may_lack_some = has_links(sheet) and number not in readings
        lacking = set() if may_lack_some else (images & set(sheet.ids)) - labelled
        if lacking or labelled.isdisjoint(sheet.ids):
            raise GpufeatError(problem)
    return readings


def _link_columns(
    sheets: list[Sheet],
    details: pd.DataFrame,
    labels: pd.Series,
    labelling: list[str],
    options: LabelOptions,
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
    found: list[str] = []
    for sheet in sheets:
        if sheet.is_splits:
            found += {"group"} - set(spared)
        else:
            found += link_columns(sheet, details, labels, [*labelling, *chosen, *spared])
        for name in set(chosen) & set(sheet.rows):
            check_filled(sheet, name)
    return list(dict.fromkeys(found + chosen))
