"""What the values of a label column mean: positive, negative, unknown, or still to be asked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.labels import vocabulary as terms
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import CANCERS, Meaning, meaning, normalized, usual_name
from gpufeat.cohort.quantities import code_for_unknown
from gpufeat.cohort.target import is_melanoma_itself

OPEN = -1.0  # the label of a value that must be asked about

_LEGEND = re.compile(r"(\d)\s*[=:]\s*([^\W\d][^\d,;/)]*)")
_PATH = r"[/\\]\S*[/\\]|\w\.[a-zA-Z]{3,4}$"
_ANSWERS = {Meaning.YES, Meaning.NO}


class Reading(NamedTuple):
    """A label column. Its series are indexed by the sheet's row numbers."""

    title: str  # for messages
    columns: list[str]  # the plain names of those that it was read from, the main one first
    written: pd.Series  # the cells, with their legend applied
    values: pd.Series  # the same, or their classes where `--classes` gives them
    labels: pd.Series  # 1, 0, OPEN, or NaN where the value is unknown

    def meanings(self, label: float) -> set[Meaning]:
        return set(map(meaning, self.values[self.labels == label].unique()))


@dataclass(frozen=True)
class Rules:
    """How values become labels, as the options and any model state it."""

    positive: tuple[str, ...] = ()
    multiclass: bool = False
    classes: Mapping[str, str] = field(default_factory=dict)  # by `normalized_value`
    of_model: bool = False  # `positive` is a model's, so a yes may stand for it

    def column(self, sheet: Sheet, name: str) -> Reading:
        written = spelled_out(sheet, name, self.positive)
        return self.read(f"column {sheet.titles[name]!r}", [name], written)

    def read(self, title: str, columns: list[str], written: pd.Series) -> Reading:
        classes = {v: self.classes.get(terms.normalized_value(v), v) for v in written.unique()}
        labels = written.map(self._labels(classes)).astype(float)
        return Reading(title, columns, written, written.map(classes).astype(object), labels)

    def _labels(self, classes: dict[str, str]) -> dict[str, float]:
        """For each value of one column, since a yes or a code means nothing without the others."""
        own, named = set(map(usual_name, self.classes.values())), {*map(usual_name, self.positive)}
        kinds, suspect = self._kinds(set(map(meaning, classes.values()))), code_for_unknown(classes)
        answers = terms.is_yes_or_no(name for name in classes.values() if name != "-1")
        # Whoever names a column's positive codes has said that its other codes are negative.
        codes = {usual_name(value) for value in self.positive if not terms.names_a_diagnosis(value)}
        coded = bool(codes) and not any(
            meaning(name) in kinds - _ANSWERS for name in classes.values()
        )
        coded &= not self.of_model or not codes.isdisjoint(map(usual_name, classes.values()))

        def label(value: str, name: str) -> float:
            kind, is_own = meaning(name), usual_name(name) in own
            if self.multiclass:
                return nan if terms.is_missing(name) else 0 if is_own or not own else OPEN
            if kind in _ANSWERS and (answers or is_own):
                return kind in kinds
            if named & {usual_name(value), usual_name(name)} or kind in kinds - _ANSWERS:
                return 1
            if kind is Meaning.MISSING or ((name == suspect == "-1" and self.positive) or answers):
                return nan
            if terms.names_a_diagnosis(name):  # "malignant" leaves open whether it is a melanoma
                return nan if kind is Meaning.MALIGNANT and Meaning.MELANOMA in kinds else 0
            if is_own and not coded:
                return OPEN if terms.mentions_melanoma(name) or Meaning.OTHER_CANCER in kinds else 0
            return 0 if coded and (is_own or value != suspect) else OPEN

        return {value: label(value, name) for value, name in classes.items()}

    def _kinds(self, present: set[Meaning]) -> set[Meaning]:
        """Those that are positive. By default "malignant" is, unless a cancer is named."""
        if not self.positive:
            exact = present & {Meaning.MELANOMA, Meaning.OTHER_CANCER}
            return {Meaning.YES, Meaning.MELANOMA, *([] if exact else [Meaning.MALIGNANT])}
        kinds = set(map(meaning, self.positive)) & _ANSWERS
        if any(meaning(value) is Meaning.MALIGNANT and value.isalpha() for value in self.positive):
            kinds |= {*CANCERS}
        if any(is_melanoma_itself(usual_name(value)) for value in self.positive):
            kinds |= {Meaning.MELANOMA, Meaning.YES}
        return kinds | {Meaning.YES} if self.of_model and Meaning.NO not in kinds else kinds


def spelled_out(sheet: Sheet, name: str, positive: Collection[str] = ()) -> pd.Series:
    """The cells, with the codes that a header or legend explains, and a no for what ticks leave."""
    values = sheet.rows[name]
    about = (line for line in sheet.remarks if normalized(_LEGEND.split(line)[0]) == name)
    title = next(filter(_LEGEND.search, about), sheet.titles[name])
    legend = {code: text.strip() for code, text in _LEGEND.findall(title)}
    if len(legend) > 1 and legend.keys().isdisjoint(positive):
        return map_distinct(values, lambda value: legend.get(normalized(value), value))
    cells = set(values.unique()[:20]) - {""}  # answers are few
    ticks = {cell for cell in cells if re.fullmatch(f"[+{terms.TICKS}]\ufe0f?", cell)}
    ticks = ticks or cells & {"x", "X"}
    noes = {"x", "X", "×", "-", "−", "–"} - ticks if cells - ticks else {""}
    return values.mask(values.isin(noes), "no") if ticks and cells <= ticks | noes else values


def holds_diagnoses(values: pd.Series) -> bool:
    """Whether a column names a melanoma, or speaks of a diagnosis in three of ten filled cells."""
    counts = {v: n for v, n in values.value_counts()[:100].items() if not terms.is_missing(v)}
    words = (v for v in counts if not terms.is_listed("vague", v) and not re.search(_PATH, v))
    telling = {value: counts[value] for value in words if terms.mentions_a_diagnosis(value)}
    is_common = sum(telling.values()) > 0.3 * sum(counts.values())
    return is_common or any(
        meaning(value) is Meaning.MELANOMA or terms.has_word("melanoma", value) for value in telling
    )
