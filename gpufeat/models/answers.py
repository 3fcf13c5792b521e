"""A model's answer for each row of a table: a score and a class, or the reason for none."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.refusals import NO_LESION, has_no_lesion
from gpufeat.learn.decision_functions import by_class

if TYPE_CHECKING:
    from gpufeat.models.model import Model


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
    model: "Model", table: pd.DataFrame, scores: np.ndarray, refusals: np.ndarray
) -> pd.DataFrame:
    """A row that failed, or that has a reason in `refusals`, loses its score."""
    described = (table["status"] == "ok").to_numpy()
    refusals = np.where(described, refusals, "")
    ok, scores = described & (refusals == ""), scores.copy()
    calls = pd.Series(model.predictor.calls(scores), table.index, "Int64").where(ok)
    scores[~ok] = np.nan
    own = {"score": scores} if model.outcome else score_columns(scores, calls, model.classes)
    if steps := list(model.levels.values()):
        nearest = np.abs(scores[:, None] - steps).argmin(axis=1)
        own["predicted"] = pd.Series(np.array(list(model.levels))[nearest], table.index).where(ok)
    rows = {
        "id": table["id"],
        "status": np.where(ok, "ok", "failed"),
        **own,
        "unusual_size": model.unusual_size(table),
        "no_lesion": has_no_lesion(table),
        "path": table["path"],
        "error": table["error"].mask(refusals != "", refusals),
        "outlier": (refusals != "") & (refusals != NO_LESION),
    }
    return pd.DataFrame(rows)
