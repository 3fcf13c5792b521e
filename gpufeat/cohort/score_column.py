"""Which column of a file of scores is the score of the positive class, or of an outcome."""

import re

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    is_yes_or_no,
    meaning,
    names_a_diagnosis,
    normalized,
    usual_name,
)
from gpufeat.cohort.questions import ask
from gpufeat.cohort.target import in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

# Beside `score`: those of a report's predictions.csv, and of the file that `predict` writes.
_OWN_COLUMNS = ({"label", "group"}, {"status", "predicted"})
_SCORE_WORDS = re.compile(r"\b(scores?|p|prob\w*|pred\w*|logits?|conf\w*|risk|output|y hat)\b")


def choose_score(cells: pd.DataFrame, cohort: Cohort, name: str, chosen: str | None) -> str:
    """The score's column among `cells`, which `read_keyed` read from the file called `name`."""
    shown = abridged((column.replace(" ", "_") for column in cells), 20) or "none"
    numeric = [column for column in cells if _numbers(cells[column]).notna().mean() > 0]
    if (chosen and normalized(chosen) not in cells) or not (chosen or numeric):
        wanted = f"column {chosen!r} for {option('--score-column')}" if chosen else "numbers"
        raise GpufeatError(f"{name} has no {wanted}. Beside the ids, its columns are: {shown}.")
    if "score" in cells and not chosen and any(own <= set(cells) for own in _OWN_COLUMNS):
        return "score"
    column = normalized(chosen or "") or max(numeric, key=lambda c: _likelihood(cells[c], cohort))
    _refuse_top_class(cells, column, cohort, name)
    written = column.replace(" ", "_")
    scores = _numbers(cells[column]).dropna()
    are_high = scores.nunique() >= 10 and scores.between(0.5, 1).all()
    if are_high and not chosen and not cohort.has_outcome:
        raise GpufeatError(
            f"No value of {written!r} in {name} is below 0.5, so it may be the confidence in "
            "whichever class was predicted. Save the probability of the positive class instead. "
            f"If it already is that, name the column with {option('--score-column')}."
        )
    if not chosen and _scores_another_class(column, cohort):
        raise GpufeatError(
            f"The column {written!r} of {name} seems to score another class than "
            f"{in_words(cohort.target)}. Change that class with {option('--positive')}, or name a "
            f"column that is high for it with {option('--score-column')}. It has: {shown}."
        )
    if not chosen and cells.shape[1] > 1:
        ask(
            f"Which column of {name} is the score? It has {shown}. We suggest {written!r}.",
            ("--score-column", written),
        )
    return column


def _numbers(column: pd.Series) -> pd.Series:
    """The number that each cell begins with, which is enough to judge a column by."""
    texts = column.head(2000).astype(str).str.normalize("NFKC")
    digits = texts.str.extract(r"^\W?(\d*[.,]?\d+(?:e-\d+)?)")[0]
    return pd.to_numeric(digits.str.replace(",", "."), errors="coerce")


def class_in(column: str) -> str:
    """The class that a header such as `prob melanoma` names."""
    return _SCORE_WORDS.sub("", column).strip()


def _scores_another_class(column: str, cohort: Cohort) -> bool:
    if not (positive := cohort.question and cohort.question.get("positive")):
        return False
    named = class_in(column)
    fitting = {Meaning.MALIGNANT, *map(meaning, positive)}
    return names_a_diagnosis(named) and meaning(named) not in fitting


def _likelihood(column: pd.Series, cohort: Cohort) -> tuple[bool, ...]:
    """For the suggestion. The headers decide, and never how well a column fits the labels."""
    name, numbers = str(column.name), _numbers(column).dropna()
    positive = [*cohort.target.get("positive", ()), "1", "positive", "pos"]
    return (
        numbers.nunique() > 2,
        not _scores_another_class(name, cohort),
        usual_name(re.sub(r"^class |^\D+(?=\d$)", "", class_in(name))) in map(usual_name, positive),
        bool(_SCORE_WORDS.search(name)),
        bool((numbers % 1 != 0).any()),
    )


def _refuse_top_class(cells: pd.DataFrame, column: str, cohort: Cohort, name: str) -> None:
    """A confidence in the predicted class is high whichever class that is."""
    scores = _numbers(cells[column])
    scores /= 100 if scores.min() > 10 else 1
    if not cohort.question or cohort.has_outcome or scores.nunique() <= 2 or scores.max() > 1:
        return
    for other, calls in cells.head(len(scores)).drop(columns=column).items():
        values = calls.dropna().astype(str).unique()
        are_classes = is_yes_or_no(values) or all(map(names_a_diagnosis, values))
        if not (are_classes and 1 < len(values) < 50):
            continue
        is_truth = cohort.images["label"].groupby(calls).nunique().max() == 1
        if not is_truth and scores.groupby(calls).median().min() > 0.5:
            raise GpufeatError(
                f"In {name}, the column {other!r} seems to hold the predicted class, and "
                f"{column!r} the confidence in that class, since it is high for every class. Save "
                "the probability of the positive class instead. With two classes, that is 1 minus "
                f"the confidence where {other!r} is the negative class. If {column!r} already is "
                f"that probability, give a file without {other!r}."
            )
