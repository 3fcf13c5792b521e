"""The paired difference between two evaluations of the same images."""

import json
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import components
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.paths import user_path
from gpufeat.study.metrics import NO_CALL, Scored
from gpufeat.study.pooling import FOLDS_AVERAGED, can_pool, large_parts
from gpufeat.study.provenance import are_counters
from gpufeat.study.result import Evaluation
from gpufeat.wording import abridged, counted

_COLUMNS = {"id", "label", "group", "repeat", "fold", "predicted"}
_SITES_AVERAGED = "Each figure is the mean of the sites that have enough cases of two classes."


def compare(
    first: Evaluation | str | PathLike[str],
    second: Evaluation | str | PathLike[str],
    *,
    same_images: bool = False,
) -> pd.DataFrame:
    """Subtract the first evaluation's figures from the second's, on the images that both scored.

    Parameters
    ----------
    first : Evaluation or path
        What `gpufeat.evaluate` gave, or the folder of its report.
    second : Evaluation or path
        Another, with the same labels.
    same_images : bool
        Pair names such as 17 or IMG_0017 although their files differ, as resized copies do.

    Returns
    -------
    pandas.DataFrame
        `figure`, `difference`, its 95% interval from `low` to `high`, and `p`. The last three are
        NaN with too few cases. `attrs` counts the common `images` and `groups`, and the `others`,
        and its `notes` say if folds or sites were averaged.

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
    read, metrics = zip(*map(_read, (first, second)), strict=True)
    tables, columns = _with_common_classes(*_by_image(*read))
    images = [table[table["repeat"] == 0] for table in tables]
    common = images[0].index.intersection(images[1].index)
    one, other = (rows.loc[common] for rows in images)
    if not same_images:
        _require_same_files(common[are_counters(one["id"]).to_numpy()], *metrics)
    if (differing := one["label"] != other["label"]).any():
        raise GpufeatError(
            f"The reports label {counted(differing.sum(), 'image')} differently, such as "
            f"{abridged(one['id'][differing], 3)}. Compare studies of one archive that "
            "define their classes alike."
        )
    if one["label"].nunique() < 2:
        raise GpufeatError(
            f"The reports have {counted(len(common), 'image')} in common, and those do not "
            "include two classes. Compare studies of the same images."
        )
    # Images that either study linked are not independent.
    groups = components(*(pd.factorize(rows["group"])[0] for rows in (one, other)))
    by_site = [bool(each["arguments"].get("leave-out")) for each in metrics]
    own = [
        _parts(table, common, groups, sites) for table, sites in zip(tables, by_site, strict=True)
    ]
    # A study whose scores can be pooled is judged in the other's parts, to compare like with like.
    parts = [own[n] if own[n] is not None else own[1 - n] for n in (0, 1)]
    before, after = (_scored(tables[n], common, columns, groups, parts[n]) for n in (0, 1))
    crossed = any(table["fold"].any() for table in tables)
    found = (
        pd.DataFrame(after.less(before, crossed), dtype=float).T.rename_axis("figure").reset_index()
    )
    others = [len(rows) - len(common) for rows in images]
    found.attrs = {"images": len(common), "groups": len(np.unique(groups)), "others": others}
    if parts[0] is not None:
        found.attrs["notes"] = [_SITES_AVERAGED if any(by_site) else FOLDS_AVERAGED]
    return found


def _by_image(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    """Indexed by id, or by path where an id may stand for several images."""
    keys = [rows["id"].map(canonical_id) for rows in tables]
    doubtful = [
        pd.concat([key, rows["repeat"]], axis=1).duplicated(keep=False)
        for key, rows in zip(keys, tables, strict=True)
    ]
    paths = [set(rows.get("path", ())) - {""} for rows in tables]
    if set.intersection(*paths):
        shared = pd.concat([key[own] for key, own in zip(keys, doubtful, strict=True)])
        doubtful = [key.isin(shared) | are_counters(key) for key in keys]
    return [
        rows.set_axis((key.mask(own, rows["path"]) if "path" in rows else key).rename(None))
        for rows, key, own in zip(tables, keys, doubtful, strict=True)
    ]


def _with_common_classes(*tables: pd.DataFrame) -> tuple[list[pd.DataFrame], list[str]]:
    """With classes as numbers; and the columns of scores. One model may spell a class differently
    from the other, or know a class that no image has."""
    if sum("score" in table for table in tables) == 1:
        raise GpufeatError(
            f"Only one of the reports was made with {option('--multiclass')}, so their figures do "
            "not pair. Compare studies that define their classes alike."
        )
    places: dict[str, int] = {}

    def place(name: str) -> int:
        return places.setdefault(usual_name(name.lstrip("'")), len(places))  # a CSV's guard

    numbered = []
    for rows in tables:
        if own := {c: place(c.removeprefix("score_")) for c in rows if c.startswith("score_")}:
            rows = rows.rename(columns={name: f"score_{n}" for name, n in own.items()})
            rows = rows.assign(**{c: map_distinct(rows[c], place) for c in ("label", "predicted")})
        rows = rows.assign(predicted=pd.to_numeric(rows["predicted"]).fillna(NO_CALL))
        numbered.append(rows.astype({"label": int, "predicted": int}))
    columns = [f"score_{n}" for n in places.values()] or ["score"]
    return [rows.assign(**{c: 0.0 for c in columns if c not in rows}) for rows in numbered], columns


def _require_same_files(counters: pd.Index, first: dict[str, Any], second: dict[str, Any]) -> None:
    """Two archives that both number their files from 1 have only the names in common."""
    one, other = _known_hashes(first), _known_hashes(second)
    known = [name for name in counters if name in one and name in other]
    advice = (
        "Compare studies of one archive. If these are copies of the same photographs, add "
        f"{option('--same-images')}."
    )
    if differing := [name for name in known if one[name] != other[name]]:
        raise GpufeatError(
            f"The reports have different files of one name, such as {abridged(differing, 3)}, "
            f"so they may be of unrelated archives. {advice}"
        )
    if len(counters) and not known and not _origins(first) & _origins(second):
        raise GpufeatError(
            f"Any archive may have images named {abridged(counters, 3)}, and the reports have no "
            f"table, label file or folder in common. {advice}"
        )


def _known_hashes(metrics: dict[str, Any]) -> dict[str, str]:
    """Reports of earlier releases have only those of their worst errors."""
    shown = (row for rows in metrics["worst_errors"].values() for row in rows)
    return metrics.get("numbered_files") or {canonical_id(row["id"]): row["hash"] for row in shown}


def _origins(metrics: dict[str, Any]) -> set[str]:
    files = ([file["sha256"], *file.get("images", ())] for file in metrics["files"])
    return {metrics["data_sha256"], *filter(None, chain(*files))}


def _parts(
    rows: pd.DataFrame, images: pd.Index, groups: np.ndarray, sites: bool
) -> np.ndarray | None:
    """Whether to pool follows from the whole study, and which parts count from these images."""
    repeats = [repeat for _, repeat in rows.groupby("repeat")]
    folds = np.array([repeat["fold"].loc[images] for repeat in repeats])
    if not sites and can_pool(
        repeats[0]["label"].to_numpy(), [r["fold"].to_numpy() for r in repeats]
    ):
        return None
    return large_parts(repeats[0]["label"].loc[images].to_numpy(), groups, folds, sites)


def _read(report: Evaluation | str | PathLike[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Its predictions and its metrics."""
    if isinstance(report, Evaluation):
        return report.predictions, report.metrics
    folder = user_path(report)
    folder = folder.parent if folder.is_file() else folder
    try:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        rows = pd.read_csv(folder / "predictions.csv", dtype=str, keep_default_na=False)
        repeats = metrics["arguments"].get("repeats") or 1
        if len(rows) != repeats * metrics["counts"]["images"] or _COLUMNS - set(rows):
            raise ValueError("its predictions.csv has been changed")
        scores = {name: float for name in rows if name.startswith("score")}
        return rows.astype({"repeat": int, "fold": int, **scores}), metrics
    except (OSError, ValueError, KeyError) as error:
        raise GpufeatError(
            f"{folder} lacks a complete report ({error}). Name a folder of `gpufeat evaluate`."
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
