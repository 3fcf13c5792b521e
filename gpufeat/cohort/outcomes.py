"""A cohort with a binary, ordinal or continuous outcome, and the columns to adjust for."""

import re
from dataclasses import dataclass, replace
from keyword import iskeyword
from typing import Literal

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import MAX_CATEGORIES
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import NONE, OutcomeColumn
from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    is_missing,
    meaning,
    normalized,
    spelled_in_full,
    usual_name,
)
from gpufeat.cohort.loading import read_cohort, required
from gpufeat.cohort.quantities import code_for_unknown, in_order, is_quantity
from gpufeat.cohort.questions import ask, one_stop
from gpufeat.cohort.splits import with_outside_split
from gpufeat.cohort.subsets import find_column, typed
from gpufeat.cohort.tables import Tables
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged, listed, tallied

MAX_LEVELS = 12  # more different numbers are continuous
MAX_NUMBERED = 20  # up to so many whole numbers are categories to adjust for
# Words whose order is certain, from low to high. Those between two commas are equal.
_SCALES = (
    "none|nil|absent|no, mild, moderate, severe, very severe",
    "none|nil|absent, very low, low, medium|intermediate|moderate, high, very high",
    "none|nil|absent, present",
    "small, medium, large",
    "0, i, ii, iii, iv, v, vi",
    "0|no|negative|, +, ++, +++, ++++",  # a bare minus has an empty plain name
)


@dataclass(frozen=True)
class Outcome:
    name: str
    values: pd.Series  # for each image; only their order counts
    texts: pd.Series  # the same as they are shown

    @property
    def levels(self) -> list[str]:
        """From low to high."""
        return self.texts.groupby(self.values).first().tolist()

    @property
    def kind(self) -> Literal["binary", "ordinal", "continuous"]:
        count = self.values.nunique()
        return "binary" if count == 2 else "ordinal" if count <= MAX_LEVELS else "continuous"

    def describe(self) -> str:
        levels = self.levels
        if self.kind == "continuous":
            return f"The outcome {self.name} is continuous, from {levels[0]} to {levels[-1]}."
        sizes = self.values.value_counts().sort_index()
        parts = [f"{level} ({size:,})" for level, size in zip(levels, sizes, strict=True)]
        if self.kind == "binary":
            return f"The outcome {self.name} is binary: {parts[1]} against {parts[0]}."
        return f"The outcome {self.name} is ordinal, from low to high: {', '.join(parts)}."


def read_outcome(
    tables: Tables,
    labels: Tables,
    column: OutcomeColumn,
    adjust: tuple[str, ...],
    options: LabelOptions,
    split: str | None = None,
) -> tuple[Cohort, Outcome, pd.DataFrame]:
    """The images that have all these columns; their outcome; and the columns of `adjust`, as
    floats or as categories' names."""
    _check_options(column, adjust, options)
    with one_stop():
        cohort = read_cohort(tables, required(labels), options, split=split, outcome=column)
        _ask_about_codes(cohort, column, adjust)
    if split:
        cohort = with_outside_split(cohort, split)
    cohort.require_features()
    if len(conflicts := cohort.images[cohort.counted].dropna(subset="conflict")):
        raise GpufeatError(
            f"The outcome is given twice, with different values, for {len(conflicts):,} of the "
            f"images: {conflicts['conflict'].iloc[0]}. Correct those rows, or leave the images out "
            f"with {option('--drop', 'conflicting_labels')}."
        )
    diagnosed = not cohort.multiclass
    added = cohort.added.rename(columns=lambda name: normalized(str(name)))
    known = cohort.attributes()
    known = known.join(added.drop(columns=known.columns, errors="ignore"))[cohort.counted]
    covariates = pd.DataFrame(
        {name: _covariate(name, known[find_column(known, name, "--adjust")]) for name in adjust},
        known.index,
    ).reindex(cohort.images.index)
    for name in adjust:
        cohort = cohort.dropping(covariates[name].isna(), f"{name} missing or unknown")
    covariates = covariates[cohort.counted].reset_index(drop=True)
    question = cohort.target
    cohort = replace(cohort, question=None, classes=[]).only_counted()
    texts = cohort.images["diagnosis"]
    if diagnosed:
        outcome = _two_classes(
            column.name, texts, cohort.images["label"] == 1, question["positive"]
        )
    else:
        outcome = _from_texts(column, texts, options.positive)
    if outcome.values.nunique() < 2:
        problem = f"The outcome {column.name} needs two different values, and has {tallied(texts)}."
        lines = [problem, *cohort.summary()]
        if diagnosed:
            lines.append(
                f"Name the diagnosis to compare with the others with {option('--positive')}."
            )
        raise GpufeatError("\n".join(lines))
    return cohort, outcome, covariates


def _ask_about_codes(cohort: Cohort, column: OutcomeColumn, adjust: tuple[str, ...]) -> None:
    """A 9 beside 0 and 1 may mean unknown. As a category to adjust for, it does no harm."""
    details = cohort.details[cohort.counted]
    named = details.columns.intersection(list(map(normalized, adjust)))
    columns = {name: details[name].dropna() for name in named if not _are_categories(details[name])}
    if not column.order and not cohort.options.classes:
        columns[normalized(column.name)] = cohort.images["diagnosis"][cohort.counted]
    codes = {name: code_for_unknown(values.unique()) for name, values in columns.items()}
    codes = {name: c for name, c in codes.items() if c and c not in cohort.options.positive}
    if codes:
        tests = [f"({cohort.options.where})"] if cohort.options.where else []
        for name, code in codes.items():
            plain = typed(cohort.details[name]).dtype.kind in "fi"
            if not (variable := name.replace(" ", "_")).isidentifier() or iskeyword(variable):
                variable = f"`{name}`"
            tests.append(f"{variable} != {normalized(str(code)) if plain else repr(code)}")
        found = listed(f"{code} in {name}" for name, code in codes.items())
        ask(
            f"Is {found} a code for an unknown value? We suggest that, and leave those images out. "
            f"If it is a real value, list an outcome's values with {option('--order')}, or write "
            "it with a small decimal part.",
            ("--where", " and ".join(tests)),
        )


def _are_categories(column: pd.Series) -> bool:
    """Numbered clinics are. A grade loses little as a category, so all few whole numbers count."""
    numbers = typed(column).dropna()
    is_whole = numbers.dtype.kind in "fi" and bool((numbers % 1 == 0).all())
    return is_whole and numbers.nunique() <= MAX_NUMBERED


def _check_options(column: OutcomeColumn, adjust: tuple[str, ...], options: LabelOptions) -> None:
    if options.multiclass or options.label_column:
        flag = "--multiclass" if options.multiclass else "--label-column"
        raise GpufeatError(
            f"{option(flag)} has no use here. {option('--outcome')} names the column, and "
            f"{option('--positive')} the class that is compared with the others."
        )
    if column.order and options.positive:
        raise GpufeatError(f"Give either {option('--order')} or {option('--positive')}.")
    if len(set(map(usual_name, column.order))) < len(column.order):
        raise GpufeatError(f"{option('--order')} names a value twice. Name each once.")
    if normalized(column.name) in map(normalized, adjust):
        raise GpufeatError(f"{column.name} is the outcome. Leave it out of {option('--adjust')}.")


def _two_classes(name: str, texts: pd.Series, positive: pd.Series, asked: list[str]) -> Outcome:
    """A side with one value goes by that value."""

    def title(side: pd.Series, of_several: str) -> str:
        values = texts[side].unique()
        return spelled_in_full(values[0]) if len({*map(usual_name, values)}) == 1 else of_several

    titles = {True: title(positive, " or ".join(asked)), False: title(~positive, "the others")}
    return Outcome(name, positive.astype(float), positive.map(titles))


def _from_texts(column: OutcomeColumn, texts: pd.Series, positive: tuple[str, ...]) -> Outcome:
    distinct = sorted(texts.unique())
    if positive:
        present = set(map(_answer_or_name, distinct))
        if absent := [value for value in positive if _answer_or_name(value) not in present]:
            raise GpufeatError(
                f"{option('--positive')} names {absent[0]!r}, which no image has as its "
                f"{column.name}. The values are {tallied(texts)}."
            )
        chosen = map_distinct(texts, _answer_or_name).isin(set(map(_answer_or_name, positive)))
        return _two_classes(column.name, texts, chosen, list(positive))
    places = _stated_order(distinct, column) if column.order else _evident_order(distinct, column)
    return Outcome(column.name, texts.map(places).astype(float), texts)


def _answer_or_name(text: str) -> str:
    kind = meaning(text)
    answers = kind in (Meaning.YES, Meaning.NO) and "++" not in text  # plus signs are grades
    return kind.value if answers else usual_name(text)


def _stated_order(texts: list[str], column: OutcomeColumn) -> dict[str, float]:
    places = {usual_name(value): place for place, value in enumerate(column.order)}
    if unplaced := [text for text in texts if usual_name(text) not in places]:
        raise GpufeatError(
            f"{option('--order')} lacks {abridged(map(repr, unplaced))}, which {column.name} also "
            f"holds. List every value, or leave those images out with {option('--where')}."
        )
    return {text: places[usual_name(text)] for text in texts}


def _evident_order(texts: list[str], column: OutcomeColumn) -> dict[str, float]:
    """Of two words that have no order, the later in the alphabet is compared with the earlier."""
    bare = _without_shared_word(texts)
    if all(map(is_quantity, bare.values())):
        numbers = in_order(sorted(set(bare.values())), column.name)
        return {text: numbers[bare[text]] for text in texts}
    answers = {text: "no" if usual_name(text) in NONE else _answer_or_name(text) for text in texts}
    if set(answers.values()) <= {"yes", "no"}:
        return {text: float(answer == "yes") for text, answer in answers.items()}
    plain = {text: usual_name(bare[text]) for text in texts}
    for scale in _SCALES:
        places = {w: n for n, words in enumerate(scale.split(", ")) for w in words.split("|")}
        if set(plain.values()) <= set(places):
            return {text: places[name] for text, name in plain.items()}
    if len(names := sorted(set(plain.values()))) <= 2:
        return {text: names.index(name) for text, name in plain.items()}
    _refuse_words_among_numbers(texts, column.name)
    raise GpufeatError(
        f"The values of {column.name} have no certain order: {abridged(map(repr, texts), 8)}. "
        f"List them from low to high with {option('--order')}, or name those to compare with the "
        f"others with {option('--positive')}."
    )


def _without_shared_word(texts: list[str]) -> dict[str, str]:
    """`Grade 1` and `grade 2` are 1 and 2."""
    parts = [re.fullmatch(r"([^\W\d]+(?=\d)|[^\W\d]+ )(.+)", text) for text in texts]
    if all(parts) and len({part[1].casefold().strip() for part in parts if part}) == 1:
        return {part[0]: part[2] for part in parts if part}
    return {text: text for text in texts}


def _refuse_words_among_numbers(texts: list[str], name: str) -> None:
    words = [text for text in texts if not is_quantity(text)]
    if 2 * len(words) < len(texts):
        raise GpufeatError(
            f"The column {name!r} holds numbers, but also {abridged(map(repr, words), 3)}. Write "
            "those as plain numbers, or leave them blank if they are unknown."
        )


def _covariate(name: str, column: pd.Series) -> pd.Series:
    if _are_categories(column):
        return typed(column).dropna().map("{:.0f}".format).astype(object)
    if column.dtype.kind == "f":
        return column.where(column.abs() < float("inf"))
    stated = column.dropna().astype(str)
    unknown = map_distinct(stated, lambda text: is_missing(text) and usual_name(text) not in NONE)
    stated = stated[~unknown.astype(bool)]
    texts = sorted(stated.unique())
    if all(map(is_quantity, texts)):
        return stated.map(in_order(texts, name)).astype(float)
    _refuse_words_among_numbers(texts, name)
    categories = map_distinct(stated, _answer_or_name)
    if categories.nunique() > MAX_CATEGORIES:
        raise GpufeatError(
            f"{option('--adjust')} {name} has {categories.nunique():,} different texts. Give "
            f"numbers, or at most {MAX_CATEGORIES} categories. A column of patient or lesion ids "
            f"belongs in {option('--group')}."
        )
    return categories
