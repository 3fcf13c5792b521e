"""Several label files as one list of rows, with an account of what was understood."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.classes import read_classes, settle_values
from gpufeat.cohort.labels.label_column import find_labels, read_named
from gpufeat.cohort.labels.layouts import lesion_file
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.positive_class import target_of
from gpufeat.cohort.labels.sheet import Sheet, stacked
from gpufeat.cohort.labels.sources import read_sheets
from gpufeat.cohort.labels.values import OPEN, Rules
from gpufeat.cohort.labels.vocabulary import names_a_diagnosis, normalized, usual_name
from gpufeat.cohort.questions import ask
from gpufeat.cohort.target import Target, classes_target, common_target, is_default
from gpufeat.wording import tallied


class Labels(NamedTuple):
    """Both frames have a row for each label row and each image that it names. Images may recur."""

    sheets: list[Sheet]
    rows: pd.DataFrame  # see `stacked`; and diagnosis (its text or class), label (1, 0, NaN)
    details: pd.DataFrame
    label_columns: list[str]
    question: Target | None  # if it has `classes`, `label` only tells the values apart
    notes: list[str]


def read_labels(
    sources: Sequence[Path | pd.DataFrame],
    images: Set[str],
    options: LabelOptions,
    outcome: OutcomeColumn | None = None,
    model: Target | None = None,
) -> Labels:
    """Read the files that label `images` (canonical ids). A `model`'s classes hold as far as the
    options leave them open."""
    sheets, notes = read_sheets(sources, images, options.id_column)
    for sheet in list(sheets):
        if sheet.rival:
            question = f"{sheet.rival} Which is meant? To use both, give each image its own row."
            ask(question, ("--id-column", sheet.titles[sheet.id_column]))
        if path := lesion_file(sheet, sheets, images, required=not options.group):
            sheets += read_sheets([path], images, None)[0]
    rows, details = stacked(sheets)
    having = {n: sheet for n, sheet in enumerate(sheets) if not images.isdisjoint(sheet.ids)}
    own = model if model and "positive" in model and not is_default(model) else None
    rules, chosen = _rules(options, model or {"column": None}, own, details)
    if outcome:
        readings, rules = outcome.read(having, rules)
    else:
        readings = read_named(having, chosen, rules) if chosen else find_labels(having, rules)
    rows = rows.assign(value=None, diagnosis=None, label=float("nan"))
    for number, one in readings.items():
        for name, cells in ("value", one.written), ("diagnosis", one.values), ("label", one.labels):
            rows.loc[rows["sheet"] == number, name] = cells[sheets[number].ids.index].to_numpy()
    used = rows[rows["value"].notna() & rows["id"].map(images.__contains__).astype(bool)]
    if (is_open := used["label"] == OPEN).any():  # another file may have the label
        used = used[~(is_open & used["id"].isin(set(used["id"][used["label"] >= 0])))]
    settle_values(used, sorted({one.title for one in readings.values()}), options.classes)
    rows["label"] = rows["label"].mask(rows["label"] == OPEN)

    columns = list(dict.fromkeys(name for one in readings.values() for name in one.columns))
    target = None
    if readings and rules.multiclass:
        rows["label"] += map_distinct(rows["diagnosis"].dropna(), usual_name).rank(method="dense")
        target = classes_target([], columns)
    elif readings:
        target = common_target([target_of(sheets[n], readings[n], options, own) for n in readings])
    if target and rules.classes:
        target = target | {"values": {name: dict(rules.classes) for name in columns[:1]}}
        notes.append(f"The values have the classes of {options.classes or 'the model'}.")
    what = "outcome comes" if outcome else "labels come"
    origins = {number: f"the {what} from {one.title}" for number, one in readings.items()}
    for number, sheet in having.items():
        ids, source = sheet.titles[sheet.id_column], origins.get(number, "there are no labels")
        notes.append(f"In {sheet.name}, the ids come from column {ids!r} and {source}.")
    if len(unknown := used["value"][used["label"].isna()]):
        notes.append(f"The unknown values are {tallied(unknown)}.")
    return Labels(sheets, rows, details, columns, target, notes)


def _rules(
    options: LabelOptions, model: Target, own: Target | None, details: pd.DataFrame
) -> tuple[Rules, str | None]:
    """Those of the options and the model; and the label's column, if either names one."""
    classes = read_classes(options.classes) if options.classes else {}
    for name, stored in {} if options.classes else model.get("values", {}).items():
        # Another archive may have other codes, so those count only if the column is the same.
        same = name in details and {*map(normalized, details[name].dropna())} <= stored.keys()
        classes = {k: v for k, v in stored.items() if same or len(k) > 3 or names_a_diagnosis(k)}
    multiclass = options.multiclass or ("classes" in model and not options.positive)
    rules = Rules(options.positive, multiclass, {k: v for k, v in classes.items() if v})
    if own and not options.positive and not multiclass:
        rules = replace(rules, positive=tuple(own["positive"]), of_model=True)
    codes = [value for value in model.get("positive", ()) if not names_a_diagnosis(value)]
    names = map(normalized, [model["column"] or "", *codes])
    return rules, options.label_column or next((name for name in names if name in details), None)
