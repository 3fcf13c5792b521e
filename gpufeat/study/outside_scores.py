"""The scores of a model that was trained elsewhere, taken as they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.cohort.tables import Table, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.study.metrics import NO_CALL, Scored, are_chances

_PREFIX = "score "
_EVEN_CHANCE = 0.5


def read_scores(
    source: Table, cohort: Cohort, threshold: float | None
) -> tuple[Cohort, Scored, float | None]:
    """The cohort with this file among its inputs, a score for each image, and the threshold."""
    (given,) = as_list(source)
    name = given.name if isinstance(given, Path) else "The table of scores"
    cells = read_keyed(given, cohort.images, cohort.details)
    scores = np.column_stack([_numbers(cells[c], name) for c in _columns(cells, cohort, name)])
    if (lacking := ~np.isfinite(scores).all(axis=1)).any():
        raise GpufeatError(
            f"{name} has no score for {lacking.sum():,} of the {len(scores):,} images, such as "
            f"{abridged(cohort.images['id'][lacking], 3)}. Add theirs, or name the test images "
            f"with {option('--split')} or {option('--where')}."
        )
    if cohort.multiclass:
        if threshold is not None:
            raise GpufeatError(
                f"Of several classes the top score is called. Leave out {option('--threshold')}."
            )
        calls = scores.argmax(axis=1)
    else:
        scores = scores[:, 0]
        if threshold is None:
            threshold = _EVEN_CHANCE if are_chances(scores) else None
        elif not np.isfinite(threshold := float(threshold)):
            raise GpufeatError(f"{option('--threshold')} must be a number; got {threshold}.")
        calls = np.full(len(scores), NO_CALL) if threshold is None else 1 * (scores >= threshold)
    files = [given] if isinstance(given, Path) else []
    cohort = replace(
        cohort,
        arguments=cohort.arguments | {"scores": [*map(str, files)] or ["SCORES"]},
        files=[*cohort.files, *files],
    )
    return cohort, Scored.of(cohort.labels, cohort.groups, scores[None], calls[None]), threshold


def _numbers(column: pd.Series, name: str) -> pd.Series:
    if (numbers := as_numbers(column)) is None:
        texts = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
        raise GpufeatError(
            f"The column {column.name!r} of {name} must hold numbers, but it has "
            f"{abridged(map(repr, texts.unique()), 3)}. Correct those cells."
        )
    return numbers


def _holds_scores(column: pd.Series, labels: np.ndarray) -> bool:
    """A column with a spoilt cell still does. One that repeats the labels does not."""
    numbers = pd.to_numeric(column, errors="coerce")
    numeric = column.dropna().astype(str).str.match(r"\W*\d").mean() > 0.5
    return bool(numeric and not (numbers == labels).all())


def _columns(cells: pd.DataFrame, cohort: Cohort, name: str) -> list[str]:
    columns = [
        str(title)
        for title, column in cells.items()
        if str(title).startswith("score") or _holds_scores(column, cohort.labels)
    ]
    by_class = {usual_name(c.removeprefix(_PREFIX)): c for c in columns if c.startswith(_PREFIX)}
    found = abridged((column.replace(" ", "_") for column in columns), 20) or "none"
    if cohort.multiclass:
        if lacking := [one for one in cohort.classes if usual_name(one) not in by_class]:
            raise GpufeatError(
                f"{name} needs a column of numbers for each class, and lacks "
                f"{abridged((f'score_{one}' for one in lacking), 20)}. It has: {found}."
            )
        return [by_class[usual_name(one)] for one in cohort.classes]
    positive = [*map(usual_name, cohort.target["positive"])]
    if "score" in columns:
        return ["score"]
    if len(positive) == 1 and positive[0] in by_class:
        return [by_class[positive[0]]]
    if len(columns) != 1:
        raise GpufeatError(
            f"{name} needs one column of numbers, or one that is called score. It has: {found}. "
            f"For a score_<class> of each class, add {option('--multiclass')}."
        )
    return columns
