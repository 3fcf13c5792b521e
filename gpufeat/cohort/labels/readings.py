"""Which values of a column, of a set of ticks or of a hierarchy are positive."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.sheet import Sheet, abridged
from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    heads_the_negative_class,
    is_missing,
    is_yes_or_no,
    meaning,
    mentions_melanoma,
    normalized,
    usual_name,
)
from gpufeat.cohort.target import heads_any_label
from gpufeat.errors import GpufeatError, option

_PH2_CODES = {"0": "Common Nevus", "1": "Atypical Nevus", "2": "Melanoma"}
_KINDS_OF = {
    "melanoma": {Meaning.MELANOMA},
    "malignant": {Meaning.MELANOMA, Meaning.OTHER_CANCER, Meaning.MALIGNANT},
}


@dataclass(frozen=True)
class Reading:
    title: str  # for messages
    columns: list[str]  # those that it was read from
    values: pd.Series
    labels: pd.Series  # 1, 0, or NaN where unknown
    doubt: str | None = None  # why this reading cannot be used

    def describe(self, multiclass: bool) -> str:
        sides = {"positive": self.labels == 1, "negative": self.labels == 0}
        if multiclass:
            sides = {"classes": self.labels.notna()}
        if self.labels.isna().any():
            sides["unknown"] = self.labels.isna()
        parts = (f"{side}: {_counted(self.values[rows])}" for side, rows in sides.items())
        return f"{self.title}; {'; '.join(parts)}"

    def as_classes(self) -> "Reading":
        """Each value is a class, whatever it means."""
        unknown = map_distinct(self.values, is_missing).astype(bool)
        return replace(self, labels=pd.Series(0.0, unknown.index).mask(unknown), doubt=None)


def _counted(values: pd.Series) -> str:
    counts = values.value_counts().items()
    return abridged((f"{value or 'blank'} ({count:,})" for value, count in counts), 8) or "none"


def marks_melanoma(name: str) -> bool:
    """Whether a yes under this plain name is, by custom, the positive class."""
    named = "malig" in name or "cancer" in name or mentions_melanoma(name.removeprefix("is"))
    return (named or heads_any_label(name)) and not heads_the_negative_class(name)


def read_column(sheet: Sheet, name: str, options: LabelOptions) -> Reading:
    positive = options.positive
    values, title = sheet.rows[name], f"column {sheet.titles[name]!r}"
    if name == "clinical diagnosis" and sheet.ids.str.fullmatch(r"(?i)imd\d+").any():
        codes = map_distinct(values, normalized)
        if set(codes) <= {*_PH2_CODES, ""} and not set(positive) & set(_PH2_CODES):
            values = map_distinct(codes, lambda code: _PH2_CODES.get(code, ""))
    labels, doubt = _interpret(title, values, positive)
    unclear = heads_the_negative_class(name) or not (options.label_column or marks_melanoma(name))
    if unclear and not positive and not doubt and is_yes_or_no(values.unique()):
        doubt = (
            f"a yes in {title} need not mean melanoma, nor need a no. If a no does, give "
            f"{option('--positive', 0)}. If the rows with a yes are the positive ones, give "
            f"{option('--positive', 1)}."
        )
    return Reading(title, [name], values, labels, doubt)


def _interpret(title: str, values: pd.Series, positive: list[str]) -> tuple[pd.Series, str | None]:
    meanings = {value: meaning(value) for value in values.unique()}
    if positive:
        return _as_told(title, values, meanings, positive)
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
            f"cannot tell whether {abridged(map(repr, strange))} in {title} (first in row "
            f"{values.isin(strange).idxmax()}) means melanoma. Its values are {_counted(values)}. "
            f"Name each positive one with {option('--positive')}, or another column with "
            f"{option('--label-column')}."
        )
    return map_distinct(values, lambda value: by_meaning.get(meanings[value], np.nan)).astype(
        float
    ), doubt


def _as_told(
    title: str, values: pd.Series, meanings: dict[str, Meaning], positive: list[str]
) -> tuple[pd.Series, str | None]:
    kinds = set().union(*(_KINDS_OF.get(value, ()) for value in positive))
    if is_yes_or_no(meanings):
        kinds |= set(map(meaning, positive)) & {Meaning.YES, Meaning.NO}
    has_zero = "0" in map(normalized, meanings)

    def label(value: str) -> float:
        kind = meanings[value]
        if usual_name(value) in positive or kind in kinds:
            return 1
        # Beside 0 and 1, -1 is the usual code for "not known".
        unknown = kind is Meaning.MISSING or (has_zero and normalized(value) == "-1")
        may_be = kind is Meaning.MALIGNANT or (
            kind is Meaning.UNRECOGNISED and mentions_melanoma(value)
        )
        return np.nan if unknown or (may_be and Meaning.MELANOMA in kinds) else 0

    labels = map_distinct(values, label).astype(float)
    # One file's code for melanoma must not turn another file's melanomas negative.
    alarming = (Meaning.MELANOMA, Meaning.MALIGNANT, Meaning.YES)
    suspects = [value for value, kind in meanings.items() if kind in alarming]
    other_question = set(map(meaning, positive)) <= {Meaning.OTHER_CANCER, Meaning.BENIGN}
    doubt = None
    if suspects and not labels.any() and (is_yes_or_no(meanings) or not other_question):
        doubt = (
            f"no value of {title} is one that {option('--positive')} names, so {suspects[0]!r} "
            f"would not count as positive. Its values are {_counted(values)}. Add theirs with "
            f"{option('--positive')}."
        )
    return labels, doubt


def read_ticks(sheet: Sheet, names: list[str], options: LabelOptions) -> Reading:
    positive, multiclass = options.positive, options.multiclass
    ticks = pd.DataFrame({name: map_distinct(sheet.rows[name], meaning) for name in names})
    ticked = ticks == Meaning.YES
    melanoma = [name for name in names if meaning(name) is Meaning.MELANOMA]
    torn = ticked[melanoma].any(axis=1) & ticked.drop(columns=melanoma).any(axis=1)
    if (torn := ticked.sum(axis=1) > 1 if multiclass else torn).any():
        marks = (sheet.titles[name] for name in names if ticked.at[torn.idxmax(), name])
        raise GpufeatError(
            f"Row {torn.idxmax()} of {sheet.name} is marked both as {' and as '.join(marks)}. "
            "Correct it, or keep only the right column."
        )
    # ISIC 2017 leaves its nevi unticked; a file with a column for unknowns ticks all it knows.
    ruled_out = (ticks[melanoma or names] == Meaning.NO).all(axis=1) & ("unk" not in names)
    unticked = ruled_out.map({True: "other" if multiclass else "not melanoma", False: ""})
    values = ticked.idxmax(axis=1).map(sheet.titles).where(ticked.any(axis=1), unticked)
    if all(meaning(value) is Meaning.YES for value in positive):
        positive = []
    title = f"ticks under {abridged((sheet.titles[name] for name in names), 9)}"
    return Reading(title, names, values, *_interpret(title, values, positive))


def read_hierarchy(sheet: Sheet, options: LabelOptions) -> Reading:
    """The ISIC Archive's diagnosis_1 (benign or malignant), diagnosis_2 (the kind), and finer."""
    names = [name for depth in range(1, 6) if (name := f"diagnosis {depth}") in sheet.rows]
    levels = pd.DataFrame({name: map_distinct(sheet.rows[name], usual_name) for name in names})
    positive = options.positive
    top, kind = levels["diagnosis 1"], levels["diagnosis 2"]
    melanoma = map_distinct(kind, lambda value: "melanoma" in value).astype(bool)
    if set(positive) - {"melanoma"}:
        hits = levels.isin(positive)
        if "melanoma" in positive:
            hits["diagnosis 2"] |= melanoma
        found, depth = hits.any(axis=1), hits.any(axis=0).idxmax()
        other_branch = ~top.isin(top[found].unique()) & top.isin(["benign", "malignant"])
        ruled_out = ~map_distinct(levels[depth], is_missing).astype(bool) | other_branch
    else:
        found, depth = melanoma, "diagnosis 2"
        ruled_out = (top == "benign") | ~map_distinct(kind, _may_be_melanoma).astype(bool)
    shown = sheet.rows[depth]
    if not options.multiclass:
        shown = shown.where(shown != "", sheet.rows["diagnosis 1"])
    labels = found.astype(float).where(found | ruled_out)
    return Reading(f"column {sheet.titles[depth]!r}", names, shown, labels)


def _may_be_melanoma(kind: str) -> bool:
    return is_missing(kind) or "indeterminate melanocytic" in kind or "collision" in kind
