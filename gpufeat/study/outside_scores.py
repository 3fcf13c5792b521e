"""The scores of a model that was trained elsewhere, taken as they are."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.labels.vocabulary import Meaning, meaning, names_a_diagnosis, usual_name
from gpufeat.cohort.tables import Table, as_list
from gpufeat.cohort.target import in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.study.metrics import NO_CALL, Scored, are_probabilities
from gpufeat.wording import abridged

_SCORE = "scores?|p|prob|probs|proba|probability|pred|prediction|logits?|confidence"
_TITLE = re.compile(rf"((?:{_SCORE}) )?(.*?)( (?:{_SCORE}))?", re.DOTALL)
_EVEN_CHANCE = 0.5


def read_scores(
    source: Table, cohort: Cohort, threshold: float | None
) -> tuple[Cohort, Scored, float | None]:
    """The cohort with this file among its inputs, a score for each image, and the threshold."""
    (given,) = as_list(source)
    name = given.name if isinstance(given, Path) else "The table of scores"
    cells = read_keyed(given, cohort.images, cohort.details)
    columns = [
        str(title)
        for title, column in cells.items()
        if str(title).startswith("score") or _holds_scores(column, cohort.labels)
    ]
    if cohort.multiclass:
        cohort, columns = _class_columns(columns, cohort, name)
    else:
        columns = [_positive_column(columns, cohort, name)]
    scores = np.column_stack([_numbers(cells[column], name) for column in columns])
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
            threshold = _EVEN_CHANCE if are_probabilities(scores) else None
        elif not np.isfinite(threshold := float(threshold)):
            raise GpufeatError(f"{option('--threshold')} must be a number; got {threshold}.")
        calls = np.full(len(scores), NO_CALL) if threshold is None else 1 * (scores >= threshold)
    if isinstance(given, Path):
        cohort = replace(cohort, files=[*cohort.files, given])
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


def _parts(title: str) -> tuple[str, str]:
    """The class that a header may name, and the words around it, such as `score` or `prob`."""
    found = _TITLE.fullmatch(title)
    assert found
    return found[2], (found[1] or "") + (found[3] or "")


def _shown(columns: list[str]) -> str:
    return abridged((column.replace(" ", "_") for column in columns), 20) or "none"


def _class_columns(columns: list[str], cohort: Cohort, name: str) -> tuple[Cohort, list[str]]:
    """A class that only the model knows joins the cohort's, or its calls would not count as errors.
    The classes' columns are all headed alike, so that logits are not mixed with probabilities."""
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


def _positive_column(columns: list[str], cohort: Cohort, name: str) -> str:
    if "score" in columns:
        return "score"
    positive = [*map(usual_name, cohort.target["positive"])]
    named = [column for column in columns if [usual_name(_parts(column)[0])] == positive]
    if len(chosen := named or columns) != 1:
        raise GpufeatError(
            f"{name} needs one column of numbers, or one that is called score. It has: "
            f"{_shown(columns)}. For a score_<class> of each class, add {option('--multiclass')}."
        )
    of = _parts(chosen[0])[0]
    if names_a_diagnosis(of) and meaning(of) not in (Meaning.MALIGNANT, *map(meaning, positive)):
        raise GpufeatError(
            f"The column {_shown(chosen)} of {name} seems to score another class than "
            f"{in_words(cohort.target)}. Give scores that are high for the positive class, in a "
            f"column called score, or change that class with {option('--positive')}."
        )
    return chosen[0]
