"""The scores of a model that was trained elsewhere, taken as they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.labels.vocabulary import names_a_diagnosis, usual_name
from gpufeat.cohort.score_column import choose_score, class_in
from gpufeat.cohort.tables import Table, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.study.metrics import NO_CALL, Scored, are_probabilities, as_scored
from gpufeat.wording import abridged


def read_scores(
    source: Table, cohort: Cohort, test: np.ndarray, validation: np.ndarray, chosen: str | None
) -> tuple[Cohort, np.ndarray]:
    """The cohort with this file among its inputs, and each image's score or class scores.

    The rows of `test` and `validation` must have them. Other rows may get NaN.
    """
    (given,) = as_list(source)
    name = given.name if isinstance(given, Path) else "The table of scores"
    cells = read_keyed(given, cohort.images, cohort.details)
    if cohort.multiclass:
        cohort, columns = _class_columns(cells, cohort, name)
    else:
        columns = [choose_score(cells[test].dropna(how="all"), cohort, name, chosen)]
    scores = np.column_stack([_numbers(cells[column], name) for column in columns])
    lacking, ids = np.isnan(scores).any(axis=1), cohort.images["id"]
    plain = cells[columns][lacking & (test | validation)].apply(pd.to_numeric, errors="coerce")
    if len(infinite := plain.index[np.isinf(plain.astype(float)).any(axis=1)]):
        raise GpufeatError(
            f"In {name}, the score of {abridged(ids[infinite], 3)} is infinite. Save "
            "probabilities, or limit the scores to a large number such as 1000."
        )
    for rows, kind in ((test, "images"), (validation, "validation images")):
        if len(missing := ids[lacking & rows]):
            raise GpufeatError(
                f"{name} has no score for {len(missing):,} of the {rows.sum():,} {kind}, such as "
                f"{abridged(missing, 3)}. Add theirs, or choose the images with "
                f"{option('--split')} or {option('--where')}."
            )
    if isinstance(given, Path):
        cohort = replace(cohort, files=[*cohort.files, given])
    return cohort, scores if cohort.multiclass else scores[:, 0]


def checked_threshold(threshold: float | None, cohort: Cohort, scores: np.ndarray) -> float | None:
    """The given one, or else 0.5 for the probabilities of one class."""
    if threshold is None:
        binary = not (cohort.multiclass or cohort.has_outcome)
        return 0.5 if binary and are_probabilities(scores) else None
    if not np.isfinite(threshold := float(threshold)):
        raise GpufeatError(f"{option('--threshold')} must be a number; got {threshold}.")
    return threshold


def at_threshold(cohort: Cohort, scores: np.ndarray, threshold: float | None) -> Scored:
    calls = scores.argmax(axis=1) if cohort.multiclass else np.full(len(scores), NO_CALL)
    if threshold is not None:
        calls = (scores >= threshold).astype(int)
    return as_scored(cohort, scores[None], calls[None])


def _numbers(column: pd.Series, name: str) -> pd.Series:
    if (numbers := as_numbers(column)) is None:
        texts = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
        raise GpufeatError(
            f"The column {column.name!r} of {name} must hold numbers, but it has "
            f"{abridged(map(repr, texts.unique()), 3)}. Correct those cells."
        )
    return numbers


def _class_columns(cells: pd.DataFrame, cohort: Cohort, name: str) -> tuple[Cohort, list[str]]:
    """The columns `score_<class>`, or else those whose headers name a class beside a word such as
    `prob`. A class that only the model knows joins the cohort's, so that its calls are errors."""
    named = {c: c.removeprefix("score ") for c in cells if c.startswith("score ")}
    wanted = list(map(usual_name, cohort.classes))
    named = named or {
        column: of
        for column in cells
        if usual_name(of := class_in(column)) in wanted or names_a_diagnosis(of)
    }
    by_class = {usual_name(of): column for column, of in named.items()}
    if len(by_class) < len(named) or not set(wanted) <= set(by_class):
        titles = abridged((f"score_{one}" for one in cohort.classes), 20)
        shown = abridged((column.replace(" ", "_") for column in cells), 20) or "none"
        raise GpufeatError(
            f"{name} needs one column of numbers for each class, called {titles}. It has: {shown}."
        )
    own = [by_class.pop(one) for one in wanted]
    if further := [named[column] for column in by_class.values()]:
        note = (
            f"{name} also scores {abridged(further, 20)}, which no image is of. An image whose top "
            "score is for such a class counts as an error."
        )
        cohort = replace(cohort, classes=[*cohort.classes, *further], notes=[*cohort.notes, note])
    return cohort, [*own, *by_class.values()]
