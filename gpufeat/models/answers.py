"""A model's answer for each row of a table: a score and a class, or the reason for none."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.tables import Tables, open_table
from gpufeat.learn.decision_functions import by_class
from gpufeat.models.outliers import NO_LESION, has_no_lesion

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


def answers_of(model: "Model", source: Path | pd.DataFrame, extra: Tables) -> Answers:
    table, description = open_table(source)
    further = model.further_inputs(table, extra)
    values = model.values(table, description.settings, further)
    reasons = model.why_refused(values, table)
    reasons[table["status"] != "ok"] = ""
    ok = (table["status"] == "ok").to_numpy() & (reasons == "")
    scores = model.predictor(values)
    calls = pd.Series(model.predictor.calls(scores), table.index, "Int64").where(ok)
    scores[~ok] = np.nan
    rows = {
        "id": table["id"],
        "status": np.where(ok, "ok", "failed"),
        **score_columns(scores, calls, model.classes),
        "unusual_size": model.unusual_size(table),
        "no_lesion": has_no_lesion(table),
        "path": table["path"],
        "error": table["error"].mask(reasons != "", reasons),
        "outlier": (reasons != "") & (reasons != NO_LESION),
        **({"blank_input": further.isna().any(axis=1)} if model.extra else {}),
    }
    return Answers(pd.DataFrame(rows), table, values, model.advice(values[ok]))
