"""The paired difference between two evaluations of the same images."""

import json
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import components
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.errors import GpufeatError
from gpufeat.io.ids import canonical_id
from gpufeat.io.paths import user_path
from gpufeat.study.evaluation import Evaluation
from gpufeat.study.metrics import NO_CALL, Scored

_COLUMNS = {"id", "label", "group", "repeat", "fold", "predicted"}


def compare(
    first: Evaluation | str | PathLike[str], second: Evaluation | str | PathLike[str]
) -> pd.DataFrame:
    """The second less the first, on the images that both scored, paired and by group.

    Parameters
    ----------
    first : Evaluation or path
        What `gpufeat.evaluate` gave, or the folder of its report.
    second : Evaluation or path
        Another, with the same labels.

    Returns
    -------
    pandas.DataFrame
        `figure`, `difference`, its 95% interval from `low` to `high`, and `p`. The last three are
        NaN with too few cases. `attrs` counts the common `images` and `groups`, and the `others`.

    Examples
    --------
    >>> import gpufeat
    >>> line, forest = (
    ...     gpufeat.evaluate("features.parquet", "labels.csv", classifier=name, folds=3)
    ...     for name in ("logistic", "rf")
    ... )
    >>> list(gpufeat.compare(line, forest))
    ['figure', 'difference', 'low', 'high', 'p']
    """
    tables, apart = zip(*map(_read, (first, second)), strict=True)
    columns = [[name for name in table if name.startswith("score")] for table in tables]
    if columns[0] != columns[1]:
        raise GpufeatError("The two reports have different classes, so their figures do not pair.")
    images = [table[table["repeat"] == 0] for table in tables]
    common = images[0].index.intersection(images[1].index)
    one, other = (rows.loc[common] for rows in images)
    if (differing := one["label"] != other["label"]).any():
        raise GpufeatError(
            f"The reports label {differing.sum():,} images differently, such as "
            f"{abridged(one['id'][differing], 3)}. Compare studies of one question on one archive."
        )
    if one["label"].nunique() < 2:
        raise GpufeatError(
            f"The reports have {len(common):,} images in common, and not of two classes. "
            "Compare studies of the same images."
        )
    # Images that either study linked are not independent.
    groups = components(*(pd.factorize(rows["group"])[0] for rows in (one, other)))
    parts = next(
        (rows["fold"].to_numpy() for rows, a in zip((one, other), apart, strict=True) if a), None
    )
    before, after = (_scored(table, common, columns[0], groups, parts) for table in tables)
    crossed = any(table["fold"].any() for table in tables)
    found = (
        pd.DataFrame(after.less(before, crossed), dtype=float).T.rename_axis("figure").reset_index()
    )
    others = [len(rows) - len(common) for rows in images]
    found.attrs = {"images": len(common), "groups": len(np.unique(groups)), "others": others}
    return found


def _read(report: Evaluation | str | PathLike[str]) -> tuple[pd.DataFrame, bool]:
    """Its predictions by image, with classes as numbers; and whether it judges its folds apart."""
    if isinstance(report, Evaluation):
        rows, metrics = report.predictions, report.metrics
    else:
        rows, metrics = _files(report)
    if classes := [name.removeprefix("score_") for name in rows if name.startswith("score_")]:
        places = {name.lstrip("'"): place for place, name in enumerate(classes)}  # a CSV's guard
        rows = rows.assign(
            **{n: rows[n].str.lstrip("'").map(places) for n in ("label", "predicted")}
        )
    rows = rows.assign(predicted=pd.to_numeric(rows["predicted"]).fillna(NO_CALL))
    rows = rows.astype(dict.fromkeys(("label", "predicted", "repeat", "fold"), int))
    key = rows["id"].map(canonical_id)
    if "path" in rows:
        namesakes = pd.concat([key, rows["repeat"]], axis=1).duplicated(keep=False)
        key = key.mask(namesakes, rows["path"])
    return rows.set_axis(key.rename(None)), bool(metrics["arguments"].get("leave-out"))


def _files(report: str | PathLike[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    folder = user_path(report)
    folder = folder.parent if folder.is_file() else folder
    try:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        rows = pd.read_csv(folder / "predictions.csv", dtype=str, keep_default_na=False)
        repeats = metrics["arguments"].get("repeats") or 1
        if len(rows) != repeats * metrics["counts"]["images"] or _COLUMNS - set(rows):
            raise ValueError("its predictions.csv has been changed")
        return rows.astype({name: float for name in rows if name.startswith("score")}), metrics
    except (OSError, ValueError, KeyError) as error:
        raise GpufeatError(
            f"{folder} holds no whole report ({error}). Name a folder of `gpufeat evaluate`."
        ) from error


def _scored(
    rows: pd.DataFrame,
    images: pd.Index,
    columns: list[str],
    groups: np.ndarray,
    parts: np.ndarray | None,
) -> Scored:
    repeats = [repeat.loc[images] for _, repeat in rows.groupby("repeat")]
    scores = np.array([repeat[columns if columns[1:] else "score"] for repeat in repeats])
    calls = np.array([repeat["predicted"] for repeat in repeats])
    return Scored.of(repeats[0]["label"].to_numpy(), groups, scores, calls, parts=parts)
