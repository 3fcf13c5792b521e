"""The scores of a model that was trained elsewhere, taken as they are."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.labels.vocabulary import names_a_diagnosis, usual_name
from gpufeat.cohort.score_column import choose_score
from gpufeat.cohort.tables import Table, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.study.metrics import NO_CALL, Graded, Scored, are_probabilities
from gpufeat.wording import abridged

_SCORE = "scores?|p|prob|probs|proba|probability|pred|prediction|logits?|confidence"
_TITLE = re.compile(rf"((?:{_SCORE}) )?(.*?)( (?:{_SCORE}))?", re.DOTALL)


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
        cohort, columns = _class_columns(cells[test], cohort, name)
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
    subset = f"Add theirs, or name the test images with {option('--split')} or {option('--where')}."
    for rows, kind, advice in (
        (test, "images", subset),
        (validation, "validation images", "Add theirs."),
    ):
        if len(missing := ids[lacking & rows]):
            raise GpufeatError(
                f"{name} has no score for {len(missing):,} of the {rows.sum():,} {kind}, such as "
                f"{abridged(missing, 3)}. {advice}"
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


def as_scored(cohort: Cohort, scores: np.ndarray, threshold: float | None) -> Scored:
    if cohort.has_outcome:
        values, levels = cohort.images["outcome"].to_numpy(), cohort.target["levels"].values()
        return Graded.of_values(values, cohort.groups, scores[None], levels)
    calls = scores.argmax(axis=1) if cohort.multiclass else np.full(len(scores), NO_CALL)
    if threshold is not None:
        calls = (scores >= threshold).astype(int)
    return Scored.of(cohort.labels, cohort.groups, scores[None], calls[None])


def _numbers(column: pd.Series, name: str) -> pd.Series:
    if (numbers := as_numbers(column)) is None:
        texts = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
        raise GpufeatError(
            f"The column {column.name!r} of {name} must hold numbers, but it has "
            f"{abridged(map(repr, texts.unique()), 3)}. Correct those cells."
        )
    return numbers


def _holds_scores(column: pd.Series) -> bool:
    """True if most cells begin as numbers do, so that a spoilt cell is reported later."""
    return bool(column.dropna().astype(str).str.match(r"\W*\d").mean() > 0.5)


def _parts(title: str) -> tuple[str, str]:
    """The class that a header may name, and the words around it, such as `score` or `prob`."""
    found = _TITLE.fullmatch(title)
    assert found
    return found[2], (found[1] or "") + (found[3] or "")


def _shown(columns: list[str]) -> str:
    return abridged((column.replace(" ", "_") for column in columns), 20) or "none"


def _class_columns(cells: pd.DataFrame, cohort: Cohort, name: str) -> tuple[Cohort, list[str]]:
    """A class that only the model knows joins the cohort's, or its calls would not count as errors.
    The classes' columns are all headed alike, so that logits are not mixed with probabilities."""
    columns = [str(c) for c in cells if str(c).startswith("score") or _holds_scores(cells[c])]
    forms: dict[str, dict[str, str]] = {}
    for column in columns:
        of, form = _parts(column)
        forms.setdefault(form, {})[usual_name(of)] = column
    wanted = list(map(usual_name, cohort.classes))
    whole = [form for form in forms if set(wanted) <= set(forms[form])]
    if "score " not in whole and len(whole) != 1:
        titles = abridged((f"score_{one}" for one in cohort.classes), 20)
        raise GpufeatError(
            f"{name} needs one column of numbers for each class, called {titles}. It has: "
            f"{_shown(columns)}."
        )
    form = "score " if "score " in whole else whole[0]
    own = [forms[form].pop(one) for one in wanted]
    if further := [column for of, column in forms[form].items() if form or names_a_diagnosis(of)]:
        classes = [*cohort.classes, *(_parts(column)[0] for column in further)]
        note = (
            f"No image is of the classes in these columns of {name}: {_shown(further)}. An image "
            "whose top score is in one of them counts as an error."
        )
        cohort = replace(cohort, classes=classes, notes=[*cohort.notes, note])
    return cohort, own + further
