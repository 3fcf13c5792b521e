"""A model's answer for each row of a table: a score and a class, or the reason for none."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.learn.decision_functions import by_class
from gpufeat.models.outliers import NO_LESION, has_no_lesion


def score_columns(scores: np.ndarray, calls: pd.Series, classes: list[str]) -> dict[str, Any]:
    """`score` and `predicted`; or with named classes, the called one and each one's score."""
    if not classes:
        return {"score": scores, "predicted": calls}
    each = {f"score_{name}": own for name, own in zip(classes, by_class(scores).T, strict=True)}
    return {"predicted": calls.map(dict(enumerate(classes))), **each}


class Answers(NamedTuple):
    rows: pd.DataFrame  # what `predict` gives
    table: pd.DataFrame
    values: np.ndarray  # what the predictor took
    advice: str | None


def answer_rows(
    table: pd.DataFrame,
    scores: np.ndarray,
    calls: np.ndarray,
    classes: list[str],
    refusals: np.ndarray,
    unusual_size: pd.Series,
) -> pd.DataFrame:
    """A row that failed, or that has a reason in `refusals`, loses its score."""
    described = (table["status"] == "ok").to_numpy()
    refusals = np.where(described, refusals, "")
    ok, scores = described & (refusals == ""), scores.copy()
    scores[~ok] = np.nan
    rows = {
        "id": table["id"],
        "status": np.where(ok, "ok", "failed"),
        **score_columns(scores, pd.Series(calls, table.index, "Int64").where(ok), classes),
        "unusual_size": unusual_size,
        "no_lesion": has_no_lesion(table),
        "path": table["path"],
        "error": table["error"].mask(refusals != "", refusals),
        "outlier": (refusals != "") & (refusals != NO_LESION),
    }
    return pd.DataFrame(rows)
