"""Which column of a sheet holds the diagnosis, and which of its values are positive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufeat.dataset.labels.sheet import Sheet, some
from gpufeat.dataset.labels.vocabulary import (
    LABEL_COLUMNS,
    MALIGNANCY_COLUMNS,
    Meaning,
    is_link_column,
    is_missing,
    meaning,
    names_a_diagnosis,
    plain,
)
from gpufeat.errors import GpufeatError

_ANY_MELANOMA = {"melanoma", "mel"}
_PH2_CODES = {"0": "Common Nevus", "1": "Atypical Nevus", "2": "Melanoma"}


class NoLabelColumn(GpufeatError):
    """The sheet may still serve for what it says about other sheets' images."""


@dataclass(frozen=True)
class Reading:
    column: str  # for messages
    values: pd.Series
    labels: pd.Series  # 1, 0, or NaN where unknown
    doubt: str | None = None  # why this reading cannot be used

    def describe(self) -> str:
        sides = {"positive": self.labels == 1, "negative": self.labels == 0}
        if self.labels.isna().any():
            sides["unknown"] = self.labels.isna()
        parts = (f"{side}: {_counted(self.values[rows])}" for side, rows in sides.items())
        return f"{self.column}; {'; '.join(parts)}"


def _counted(values: pd.Series) -> str:
    counts = values.value_counts().items()
    return some((f"{value or 'blank'} ({count:,})" for value, count in counts), 8) or "none"


def _each(values: pd.Series, function: Callable[[str], object]) -> pd.Series:
    distinct = pd.Series(values.unique(), values.unique())
    return values.map(distinct.map(function))


def read_diagnoses(sheet: Sheet, column: str | None, positive: Sequence[str]) -> Reading:
    readings = _candidates(sheet, column and plain(column), [plain(value) for value in positive])
    if positive:
        readings = [reading for reading in readings if reading.labels.any()] or readings
    sound = [reading for reading in readings if not reading.doubt]
    if not sound:
        raise GpufeatError(f"In {sheet.name}, {readings[0].doubt}")
    for other in readings:
        if (differs := (other.labels - sound[0].labels).abs() == 1).any():
            raise GpufeatError(
                f"In {sheet.name}, {sound[0].column} and {other.column} could both be the label, "
                f"and they disagree in row {differs.idxmax()}. Choose one with --label-column."
            )
    return max(sound, key=lambda reading: reading.labels.count())


def _candidates(sheet: Sheet, column: str | None, positive: list[str]) -> list[Reading]:
    if column and column not in sheet.rows:
        raise NoLabelColumn(
            f"{sheet.name} has no column {column!r}. "
            f"Give --label-column one of: {sheet.list_columns()}."
        )
    if column in (None, "diagnosis 2") and {"diagnosis 1", "diagnosis 2"} <= set(sheet.rows):
        return [_hierarchy(sheet, positive)]
    ticked = _ticked_columns(sheet)
    melanoma = [name for name in ticked if meaning(name) is Meaning.MELANOMA]
    if column and (column not in melanoma or len(melanoma) > 1):
        return [_column(sheet, column, positive)]
    names = [] if column else _named(sheet, LABEL_COLUMNS - set(ticked))
    if melanoma:
        return [_one_hot(sheet, ticked, positive), *(_column(sheet, n, positive) for n in names)]
    names = names or _named(sheet, MALIGNANCY_COLUMNS) or _by_content(sheet, positive)
    return [_column(sheet, name, positive) for name in names]


def _named(sheet: Sheet, wanted: frozenset[str]) -> list[str]:
    return [name for name, title in sheet.titles.items() if plain(title.split("#")[0]) in wanted]


def _by_content(sheet: Sheet, positive: list[str]) -> list[str]:
    others = [name for name in sheet.rows if name != sheet.id_column]
    wanted = (lambda value: plain(value) in positive) if positive else names_a_diagnosis
    found = [name for name in others if _each(sheet.rows[name], wanted).any()]
    found = found or [name for name in others if not is_link_column(name)]
    if len(found) != 1:
        raise NoLabelColumn(
            f"Cannot tell which column of {sheet.name} is the diagnosis. "
            f"Give --label-column one of: {sheet.list_columns()}."
        )
    if doubt := _column(sheet, found[0], positive).doubt:
        raise NoLabelColumn(f"In {sheet.name}, {doubt}")
    return found


def _column(sheet: Sheet, name: str, positive: list[str]) -> Reading:
    values, title = sheet.rows[name], f"column {sheet.titles[name]!r}"
    if name == "clinical diagnosis" and sheet.ids.str.fullmatch(r"(?i)imd\d+").any():
        codes = _each(values, plain)
        if set(codes) <= {*_PH2_CODES, ""} and not set(positive) & set(_PH2_CODES):
            return _interpret(title, codes.replace(_PH2_CODES), positive)
    return _interpret(title, values, positive)


def _interpret(title: str, values: pd.Series, positive: list[str]) -> Reading:
    if positive:
        return _as_told(title, values, positive)
    meanings = {value: meaning(value) for value in values.unique()}
    present = set(meanings.values())
    sides = {Meaning.MELANOMA: 1, Meaning.OTHER_CANCER: 0, Meaning.BENIGN: 0}
    if not present & set(sides):
        sides = {Meaning.YES: 1, Meaning.NO: 0}
    # Where cancers are named, a bare "malignant" may be any of them.
    named = present & {Meaning.MELANOMA, Meaning.OTHER_CANCER}
    by_meaning = sides | {Meaning.MALIGNANT: np.nan if named else 1, Meaning.MISSING: np.nan}
    strange = [value for value in meanings if meanings[value] not in by_meaning]
    doubt = None
    if strange:
        doubt = (
            f"cannot tell whether {some(map(repr, strange))} in {title} (first in row "
            f"{values.isin(strange).idxmax()}) means melanoma. Its values are {_counted(values)}. "
            "Name each positive one with --positive, or another column with --label-column."
        )
    return Reading(title, values, values.map(meanings).map(by_meaning).astype(float), doubt)


def _as_told(title: str, values: pd.Series, positive: list[str]) -> Reading:
    texts, meanings = _each(values, plain), _each(values, meaning)
    found = texts.isin(positive)
    if _ANY_MELANOMA & set(positive):
        found |= meanings == Meaning.MELANOMA
    # Beside 0 and 1, -1 is the usual code for "not known".
    unknown = (meanings == Meaning.MISSING) | ((texts == "-1") & (texts == "0").any())
    # One file's code for melanoma must not turn another file's melanomas negative.
    suspects = values[meanings.isin([Meaning.MELANOMA, Meaning.MALIGNANT, Meaning.YES])]
    other_question = set(map(meaning, positive)) <= {Meaning.OTHER_CANCER, Meaning.BENIGN}
    doubt = None
    if len(suspects) and not found.any() and not other_question:
        doubt = (
            f"no value of {title} is one that --positive names, so {suspects.iloc[0]!r} would "
            f"count as negative. Its values are {_counted(values)}. Add theirs with --positive."
        )
    return Reading(title, values, found.astype(float).where(found | ~unknown), doubt)


def _ticked_columns(sheet: Sheet) -> list[str]:
    """Columns that are named after a diagnosis and hold only ticks."""
    ticks = {Meaning.YES, Meaning.NO, Meaning.MISSING}
    return [
        name
        for name in sheet.rows
        if (name == "unk" or (names_a_diagnosis(name) and name not in MALIGNANCY_COLUMNS))
        and set(map(meaning, sheet.rows[name].unique())) <= ticks
    ]


def _one_hot(sheet: Sheet, names: list[str], positive: list[str]) -> Reading:
    ticks = pd.DataFrame({name: _each(sheet.rows[name], meaning) for name in names})
    ticked = ticks == Meaning.YES
    melanoma = [name for name in names if meaning(name) is Meaning.MELANOMA]
    torn = ticked[melanoma].any(axis=1) & ticked.drop(columns=melanoma).any(axis=1)
    if torn.any():
        raise GpufeatError(
            f"Row {torn.idxmax()} of {sheet.name} is marked both as melanoma and as something "
            "else. Correct it, or keep only the right column."
        )
    # ISIC 2017 leaves its nevi unticked; a file with a column for unknowns ticks all it knows.
    ruled_out = (ticks[melanoma] == Meaning.NO).all(axis=1) & ("unk" not in names)
    unticked = ruled_out.map({True: "not melanoma", False: ""})
    values = ticked.idxmax(axis=1).map(sheet.titles).where(ticked.any(axis=1), unticked)
    if all(meaning(value) is Meaning.YES for value in positive):
        positive = []
    title = f"ticks under {some((sheet.titles[name] for name in names), 9)}"
    return _interpret(title, values, positive)


def _hierarchy(sheet: Sheet, positive: list[str]) -> Reading:
    """The ISIC Archive's diagnosis_1 (benign or malignant), diagnosis_2 (the kind), and finer."""
    names = [name for depth in range(1, 6) if (name := f"diagnosis {depth}") in sheet.rows]
    levels = pd.DataFrame({name: _each(sheet.rows[name], plain) for name in names})
    top, kind = levels["diagnosis 1"], levels["diagnosis 2"]
    if set(positive) - _ANY_MELANOMA:
        hits = levels.isin(positive)
        if _ANY_MELANOMA & set(positive):
            hits["diagnosis 2"] |= kind.str.contains("melanoma")
        found, depth = hits.any(axis=1), hits.any(axis=0).idxmax()
        other_branch = ~top.isin(top[found]) & top.isin(["benign", "malignant"])
        ruled_out = ~_each(levels[depth], is_missing) | other_branch
    else:
        found, depth = kind.str.contains("melanoma"), "diagnosis 2"
        may_be = kind.str.contains("indeterminate melanocytic|collision") | _each(kind, is_missing)
        ruled_out = (top == "benign") | ~may_be
    shown = sheet.rows[depth].where(levels[depth] != "", sheet.rows["diagnosis 1"])
    labels = found.astype(float).where(found | ruled_out)
    return Reading(f"column {sheet.titles[depth]!r}", shown, labels)
