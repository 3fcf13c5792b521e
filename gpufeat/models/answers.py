"""A model's answer for each image or table row: a score and a class, or the reason for none."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.alterations import with_telling_families
from gpufeat.cohort.refusals import NO_LESION, as_the_model_needs, has_no_lesion
from gpufeat.cohort.tables import Table, Tables, as_list, open_table
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names
from gpufeat.learn.decision_functions import by_class
from gpufeat.wording import abridged

if TYPE_CHECKING:
    from distributed import Client

    from gpufeat.models.model import Model
    from gpufeat.run.arguments import Images
    from gpufeat.run.rows import Item
    from gpufeat.run.work import Progress


class Answers(NamedTuple):
    rows: pd.DataFrame  # what `predict` gives
    table: pd.DataFrame
    values: np.ndarray  # what the predictor took
    advice: str | None
    source: Path | pd.DataFrame  # what `table` was opened from
    items: "list[Item]"  # each row's files, if images were given


def answers_of(
    model: "Model",
    inputs: "Table | Images",
    masks: "Images | None",
    extra: Tables,
    backend: str,
    workers: int | None,
    client: "Client | None" = None,
    progress: "Progress | None" = None,
) -> Answers:
    """Score a table, or describe images and score them. See `Model.predict`."""
    files = as_list(extra)
    source = _table_among(model, inputs, masks is not None)
    if (files and not model.extra) or (model.extra and not files and source is None):
        raise GpufeatError(
            f"The model also takes {abridged(model.extra)}. Give {option('--with')} a file of "
            "them by image id."
            if model.extra
            else f"The model takes nothing beside the images. Leave out {option('--with')}."
        )
    items: list[Item] = []
    if source is None:
        from gpufeat.run.arguments import Inputs as ImageInputs
        from gpufeat.run.fallback import warn
        from gpufeat.run.runner import Job
        from gpufeat.run.work import describe_found

        found = ImageInputs.of(inputs, masks).find(model.settings, each_named=True)
        if not model.settings.given_masks:  # a list may name some
            found = replace(found, items=[item._replace(mask=None) for item in found.items])
        if found.notice:
            warn(found.notice)
        job = Job(with_telling_families(model.settings), backend, workers)
        described = describe_found(found, job, client, progress)
        source, items = as_the_model_needs(described, model.settings), found.items
    table, description = open_table(source)
    further = table[[]]
    if model.extra:
        from gpufeat.cohort.extra import read_inputs  # the label reader is slow to import

        further = read_inputs(model.extra, table, extra)
    values = model.values(table, description.settings, further)
    rows = _rows(model, table, model.predictor(values), model.why_refused(values, table))
    if model.extra:
        rows["blank_input"] = further.isna().any(axis=1)
    advice = model.advice(values[rows["status"] == "ok"])
    return Answers(rows, table, values, advice, source, items)


def score_columns(scores: np.ndarray, calls: pd.Series, classes: list[str]) -> dict[str, Any]:
    """`score` and `predicted`; or with named classes, the called one and each one's score."""
    if not classes:
        return {"score": scores, "predicted": calls}
    each = {f"score_{name}": own for name, own in zip(classes, by_class(scores).T, strict=True)}
    return {"predicted": calls.map(dict(enumerate(classes))), **each}


def _rows(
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


def _table_among(model: "Model", inputs: Any, masked: bool) -> Path | pd.DataFrame | None:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if tables := [one for one in given if _is_table(one)]:
        if len(given) > 1 or masked:
            raise GpufeatError(f"Give either one table, or images and their {option('--masks')}.")
        return as_list(tables)[0]
    if masked and not model.settings.given_masks:
        raise GpufeatError(
            "The model was trained on the outlines that gpufeat finds. Leave out "
            f"{option('--masks')}. To score outlines that you corrected, extract a table with "
            f"{option('--masks')} and {option('--segment-missing')}, and give that table."
        )
    if model.settings.needs_masks and not masked:
        from gpufeat.io.find import lists_masks

        if not lists_masks(given):
            raise GpufeatError(
                "The model was trained on given lesion masks. Name the masks of these images "
                f"with {option('--masks')}."
            )
    return None


def _is_table(given: Any) -> bool:
    """True for a table of features. A CSV file may instead be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = user_path(given)
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
