"""The paired difference between two evaluations of the same images."""

import json
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import components
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.paths import user_path
from gpufeat.study.findings import aim_of
from gpufeat.study.metrics import NO_CALL, Graded, Scored
from gpufeat.study.pooling import FOLDS_AVERAGED, halves, large_parts
from gpufeat.study.provenance import are_counters
from gpufeat.study.result import Evaluation
from gpufeat.wording import abridged, counted

_COLUMNS = {"id", "label", "group", "repeat", "fold", "predicted"}
_SITES_AVERAGED = "Each figure is the mean of the sites that have enough cases of two classes."


class _Report(NamedTuple):
    """What a comparison needs of an evaluation, whichever release wrote it."""

    rows: pd.DataFrame  # its predictions
    task: str
    levels: list[float]  # of an ordinal outcome
    pooled: bool
    by_site: bool
    rule: str  # how its threshold was chosen
    hashes: dict[str, str]  # of the files whose ids do not identify them
    origins: set[str]  # its data's and files' hashes, and its images' folders

    @classmethod
    def of(cls, rows: pd.DataFrame, metrics: dict[str, Any]) -> Self:
        question, method, arguments = metrics["question"], metrics["method"], metrics["arguments"]
        task = "two classes" if "score" in rows else "several classes"
        aim, cut = (method or arguments).get("sensitivity"), metrics.get("threshold")
        fixed = "takes the top score" if cut is None else f"is fixed at {cut:g}"
        # Reports of earlier releases have only the hashes of their worst errors.
        shown = {canonical_id(e["id"]): e["hash"] for e in chain(*metrics["worst_errors"].values())}
        files = ([file["sha256"], *file.get("images", ())] for file in metrics["files"])
        return cls(
            rows,
            "an outcome" if "outcome" in question else task,
            list(question.get("levels", {}).values()),
            metrics.get("pooled", not arguments.get("leave-out")),
            bool(arguments.get("leave-out")),
            f"is for {aim_of(aim)}" if method or aim else fixed,
            metrics.get("numbered_files") or shown,
            {metrics["data_sha256"], *filter(None, chain(*files))},
        )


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
        and its `notes` say if folds or sites were averaged, or thresholds chosen differently.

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
    reports = _read(first), _read(second)
    if reports[0].task != reports[1].task:
        raise GpufeatError(
            f"The first report is of {reports[0].task} and the second of {reports[1].task}. Give "
            f"both the same {option('--multiclass')} and {option('--outcome')}."
        )
    graded = reports[0].task == "an outcome"
    tables, columns = _with_common_classes(*_by_image(*(one.rows for one in reports)))
    images = [table[table["repeat"] == 0] for table in tables]
    common = images[0].index.intersection(images[1].index)
    one, other = (rows.loc[common] for rows in images)
    if not same_images:
        _require_same_files(common[are_counters(one["id"]).to_numpy()], *reports)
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
    own = [_parts(reports[n], tables[n], common, groups, graded) for n in (0, 1)]
    # A study whose scores can be pooled is judged in the other's parts, to compare like with like.
    parts = [own[n] if own[n] is not None else own[1 - n] for n in (0, 1)]
    levels = {*reports[0].levels, *reports[1].levels} if all(r.levels for r in reports) else set()
    before, after = (
        _scored(tables[n], common, columns, groups, parts[n], levels if graded else None)
        for n in (0, 1)
    )
    differences = after.less(before, crossed=any(table["fold"].nunique() > 1 for table in tables))
    found = pd.DataFrame(differences, dtype=float).T.rename_axis("figure").reset_index()
    others, notes = [len(rows) - len(common) for rows in images], []
    found.attrs = {"images": len(common), "groups": len(np.unique(groups)), "others": others}
    if parts[0] is not None:
        notes.append(_SITES_AVERAGED if any(one.by_site for one in reports) else FOLDS_AVERAGED)
    if "accuracy" in differences and reports[0].rule != reports[1].rule:
        notes.append(
            f"The thresholds were chosen differently: the first {reports[0].rule}, and the second "
            f"{reports[1].rule}. So the figures at the threshold are not on equal terms. Judge by "
            f"the AUC, or give both studies the same {option('--sensitivity')}."
        )
    if notes:
        found.attrs["notes"] = notes
    return found


def _by_image(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    """Index the predictions by id, or by path where an id may stand for several images."""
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
    """Number both tables' classes alike, and name their columns of scores. One model may spell a
    class differently from the other, or know a class that no image has."""
    places: dict[str, int] = {}

    def place(name: str) -> int:
        return places.setdefault(usual_name(name.lstrip("'")), len(places))  # a CSV's guard

    numbered = []
    for rows in tables:
        if own := {c: place(c.removeprefix("score_")) for c in rows if c.startswith("score_")}:
            rows = rows.rename(columns={name: f"score_{n}" for name, n in own.items()})
            rows = rows.assign(**{c: map_distinct(rows[c], place) for c in ("label", "predicted")})
        rows = rows.assign(predicted=pd.to_numeric(rows["predicted"]).fillna(NO_CALL))
        numbered.append(rows.astype({"label": float}))
    columns = [f"score_{n}" for n in places.values()] or ["score"]
    return [rows.assign(**{c: 0.0 for c in columns if c not in rows}) for rows in numbered], columns


def _require_same_files(counters: pd.Index, first: _Report, second: _Report) -> None:
    """Stop unless names such as 17 mean the same files, since any archive may number from 1."""
    one, other = first.hashes, second.hashes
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
    if len(counters) and not known and not first.origins & second.origins:
        raise GpufeatError(
            f"Any archive may have images named {abridged(counters, 3)}, and the reports have no "
            f"table, label file or folder in common. {advice}"
        )


def _parts(
    report: _Report, rows: pd.DataFrame, images: pd.Index, groups: np.ndarray, graded: bool
) -> np.ndarray | None:
    """The folds or sites to average over these images, or None if the study was pooled."""
    if report.pooled:
        return None
    repeats = [repeat for _, repeat in rows.groupby("repeat")]
    folds = np.array([repeat["fold"].loc[images].factorize()[0] for repeat in repeats])
    labels = repeats[0]["label"]
    strata = pd.Series(halves(labels.to_numpy()), labels.index) if graded else labels
    return large_parts(strata.loc[images].to_numpy(int), groups, folds, report.by_site)


def _read(report: Evaluation | str | PathLike[str]) -> _Report:
    if isinstance(report, Evaluation):
        return _Report.of(report.predictions, report.metrics)
    folder = user_path(report)
    folder = folder.parent if folder.is_file() else folder
    try:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        rows = pd.read_csv(folder / "predictions.csv", dtype=str, keep_default_na=False)
        repeats = metrics["arguments"].get("repeats") or 1
        if len(rows) != repeats * metrics["counts"]["images"] or _COLUMNS - set(rows):
            raise ValueError("its predictions.csv has been changed")
        scores = {name: float for name in rows if name.startswith("score")}
        return _Report.of(rows.astype({"repeat": int, "fold": int, **scores}), metrics)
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
    levels: set[float] | None,
) -> Scored:
    repeats = [repeat.loc[images] for _, repeat in rows.groupby("repeat")]
    scores = np.array([repeat[columns if columns[1:] else "score"] for repeat in repeats])
    if levels is not None:
        return Graded.of_values(repeats[0]["label"].to_numpy(float), groups, scores, levels, parts)
    calls = np.array([repeat["predicted"] for repeat in repeats], int)
    return Scored.of(repeats[0]["label"].to_numpy(int), groups, scores, calls, parts=parts)
