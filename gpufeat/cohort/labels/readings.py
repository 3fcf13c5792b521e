"""Which values of a column, of a set of ticks or of a hierarchy are positive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    TICKS,
    Meaning,
    heads_the_negative_class,
    is_missing,
    is_yes_or_no,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    usual_name,
)
from gpufeat.cohort.target import heads_any_label, is_melanoma_itself
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

# What a cell can say besides 1 and 0. Of the cells of one row, the highest counts.
MAYBE, UNRECOGNISED = -1.0, -2.0

_LEGEND = re.compile(r"(\d)\s*[=:]\s*([^\W\d][^\d,;/)]*)")
_PH2_LEGEND = "0=Common Nevus, 1=Atypical Nevus, 2=Melanoma"
_CANCERS = {Meaning.MELANOMA, Meaning.OTHER_CANCER, Meaning.MALIGNANT}


@dataclass(frozen=True)
class Reading:
    title: str  # for messages
    columns: list[str]  # those that it was read from
    values: pd.Series
    labels: pd.Series  # 1, 0, MAYBE, UNRECOGNISED, or NaN where the value is missing
    doubt: str | None = None  # why this reading cannot be used

    @property
    def has_words(self) -> bool:
        return any(map(names_a_diagnosis, self.values.unique()[:100]))

    def values_of(self, label: float) -> list[str]:
        return self.values[self.labels == label].unique().tolist()

    def describe(self, multiclass: bool) -> str:
        """Continues a sentence about the file."""
        sides = {"positive values": self.labels == 1, "negative values": self.labels == 0}
        if multiclass:
            sides = {"classes": self.labels.notna()}
        sides["unknown values"] = self.labels.isna()
        found = (
            f"The {side} are {tallied(self.values[rows])}."
            for side, rows in sides.items()
            if rows.any()
        )
        return " ".join([f"the labels come from {self.title}.", *found])

    def as_classes(self) -> "Reading":
        """Each value is a class, whatever it means."""
        unknown = map_distinct(self.values, is_missing).astype(bool)
        return replace(self, labels=pd.Series(0.0, unknown.index).mask(unknown), doubt=None)


def tallied(values: pd.Series) -> str:
    counts = values.value_counts().items()
    return abridged((f"{value or 'blank'} ({count:,})" for value, count in counts), 8) or "none"


def kinds_asked(positive: Sequence[str]) -> set[Meaning]:
    """`melanoma` stands for all its kinds, and `malignant` for all cancers."""
    if Meaning.MALIGNANT in map(meaning, positive):
        return set(_CANCERS)
    return {Meaning.MELANOMA} if any(map(is_melanoma_itself, positive)) else set()


def marks_melanoma(name: str) -> bool:
    """Whether a yes under this plain name is, by custom, the positive class."""
    named = "malig" in name or "cancer" in name or mentions_melanoma(name.removeprefix("is"))
    return (named or heads_any_label(name)) and not heads_the_negative_class(name)


def spelled_out(
    sheet: Sheet, name: str, positive: Sequence[str] = (), alone: bool = True
) -> pd.Series:
    """The cells, with the codes that a header or legend explains, and a no for what ticks leave."""
    values = sheet.rows[name]
    about = (line for line in sheet.remarks if normalized(re.split(r"\d", line)[0]) == name)
    title = next(filter(_LEGEND.search, about), sheet.titles[name])
    if name == "clinical diagnosis" and sheet.ids.head(100).str.fullmatch(r"imd\d+").any():
        title = _PH2_LEGEND
    legend = {code: text.strip() for code, text in _LEGEND.findall(title)}
    if len(legend) > 1 and not legend.keys() & positive:
        return map_distinct(values, lambda value: legend.get(normalized(value), value))
    cells = set(values.unique()[:20])  # answers are few
    if {"O", "N"} <= cells <= {"O", "N", ""} or {"S", "N"} <= cells <= {"S", "N", ""}:  # oui, sí
        return values.mask(values.isin(["O", "S"]), "yes")
    marks = {cell for cell in cells if re.fullmatch(f"[+{TICKS}]\ufe0f?", cell)}
    noes = cells & {"x", "X", "×", "-", "−", "–"} if marks else set()
    if alone and cells - {""} and cells - {""} <= (marks or {"x", "X"}):
        noes = {""}
    return values.mask(values.isin(noes), "no") if noes else values


def is_answers(sheet: Sheet, name: str) -> bool:
    return is_yes_or_no(spelled_out(sheet, name).unique())


def read_column(sheet: Sheet, name: str, options: LabelOptions) -> Reading:
    values, title = spelled_out(sheet, name, options.positive), f"column {sheet.titles[name]!r}"
    labels, doubt = _interpret(title, values, options.positive)
    header = normalized(_LEGEND.sub("", sheet.titles[name]))
    told = options.label_column or marks_melanoma(header)
    unclear = heads_the_negative_class(header) or not told
    if unclear and not options.positive and is_yes_or_no(values.unique()):
        doubt = (
            f"a yes in {title} need not mean melanoma, nor need a no. If a no does, give "
            f"{option('--positive', 0)}. If the rows with a yes are the positive ones, give "
            f"{option('--positive', 1)}."
        )
    return Reading(title, [name], values, labels, doubt)


def _interpret(
    title: str, values: pd.Series, positive: Sequence[str]
) -> tuple[pd.Series, str | None]:
    meanings = {value: meaning(value) for value in values.unique()}
    present, answers = set(meanings.values()), is_yes_or_no(meanings)
    has_zero = "0" in map(normalized, meanings)
    kinds = kinds_asked(positive) if positive else {Meaning.MELANOMA}
    if answers:
        kinds = set(map(meaning, positive)) - {Meaning.MISSING} if positive else {Meaning.YES}
    elif not positive and not present & {Meaning.MELANOMA, Meaning.OTHER_CANCER}:
        kinds |= {Meaning.MALIGNANT}  # where cancers are named, it may be any of them

    def label(value: str) -> float:
        kind = meanings[value]
        if kind in kinds or (positive and usual_name(value) in positive):
            return 1
        # Beside 0 and 1, -1 is the usual code for "not known".
        if kind is Meaning.MISSING or (positive and has_zero and normalized(value) == "-1"):
            return np.nan
        if kind is Meaning.UNRECOGNISED or (kind in (Meaning.YES, Meaning.NO) and not answers):
            alarming = mentions_melanoma(value) or "malign" in value.casefold()
            return MAYBE if positive and alarming and Meaning.MELANOMA in kinds else UNRECOGNISED
        return MAYBE if kind is Meaning.MALIGNANT and Meaning.MELANOMA in kinds else 0

    labels = map_distinct(values, label).astype(float)
    # One file's code for melanoma must not turn another file's melanomas negative.
    alarming = (Meaning.MELANOMA, Meaning.MALIGNANT, Meaning.YES)
    suspects = [value for value, kind in meanings.items() if kind in alarming]
    other_question = set(map(meaning, positive)) <= {Meaning.OTHER_CANCER, Meaning.BENIGN}
    if positive and suspects and not (labels == 1).any() and (answers or not other_question):
        return labels, (
            f"no value of {title} is one that {option('--positive')} names, so {suspects[0]!r} "
            f"would not count as positive. Its values are {tallied(values)}. Add theirs with "
            f"{option('--positive')}."
        )
    return labels, None


def read_ticks(sheet: Sheet, names: list[str], options: LabelOptions) -> Reading:
    positive, multiclass = options.positive, options.multiclass
    melanoma = [name for name in names if meaning(name) is Meaning.MELANOMA]
    cells = {name: spelled_out(sheet, name, alone=len(names) == 1) for name in names}
    ticked, crossed = (
        pd.DataFrame(
            {n: c.isin([v for v in c.unique() if meaning(v) is kind]) for n, c in cells.items()}
        )
        for kind in (Meaning.YES, Meaning.NO)
    )
    torn = ticked[melanoma].any(axis=1) & ticked.drop(columns=melanoma).any(axis=1)
    if (torn := ticked.sum(axis=1) > 1 if multiclass else torn).any():
        marks = (sheet.titles[name] for name in names if ticked.at[torn.idxmax(), name])
        raise GpufeatError(
            f"Row {torn.idxmax()} of {sheet.name} is marked both as {' and as '.join(marks)}. "
            "Correct it, or keep only the right column."
        )
    # ISIC 2017 leaves its nevi unticked; a file with a column for unknowns ticks all it knows.
    ruled_out = crossed[melanoma or names].all(axis=1) & ("unk" not in names)
    rest = "other" if multiclass else "not melanoma" if melanoma else ""
    titles = np.array([*(sheet.titles[name] for name in names), rest, ""], dtype=object)
    first = np.column_stack([ticked, ruled_out, np.ones(len(ticked), bool)]).argmax(axis=1)
    values = pd.Series(titles[first], ticked.index, dtype=object)
    if all(meaning(value) is Meaning.YES for value in positive):
        positive = ()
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
