"""Judging a method by nested cross-validation, or a frozen model on another archive."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.dataset.dataset import Dataset
from gpufeat.dataset.loading import Names, as_dataset, as_names, require_both_classes
from gpufeat.dataset.subsets import subgroups
from gpufeat.dataset.tables import Tables
from gpufeat.errors import GpufeatError, whole_number
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.learn.model import NOTICE, Model, link_hashes, load_model
from gpufeat.study import details
from gpufeat.study.crossvalidation import Progress, Scores, cross_validate
from gpufeat.study.metrics import as_text
from gpufeat.study.shortcuts import shortcut_aucs
from gpufeat.study.splits import outer_folds

FORMAT = 1  # of metrics.json


@dataclass(frozen=True)
class Evaluation:
    """What `gpufeat.evaluate` gives.

    Attributes
    ----------
    metrics : dict
        As in metrics.json: the figures, and all else that the report shows.
    predictions : pandas.DataFrame
        As in predictions.csv: each image's held-out score, once for each repeat.
    """

    metrics: dict[str, Any]
    predictions: pd.DataFrame
    dataset: Dataset
    method: Method

    def __repr__(self) -> str:
        auc = as_text(self.metrics["figures"]["auc"])
        return f"<Evaluation: {self.metrics['kind']}, AUC {auc}>"


def evaluate(
    tables: Tables | Dataset,
    labels: Tables | None = None,
    *,
    select: str | None = None,
    classifier: str | None = None,
    sensitivity: float | None = None,
    seed: int = 0,
    folds: int = 10,
    repeats: int = 1,
    compare: bool = False,
    by: Names = (),
    model: Model | str | PathLike[str] | None = None,
    backend: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> Evaluation:
    """Cross-validate, keeping linked images in one fold, or with `model` validate that model.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    select : {"none", "fisher", "cfs", "fcbf"}, optional
        The feature selector; by default the recipe's.
    classifier : {"blend", "svm", "rf", "oneclass", "logistic"}, optional
        By default the recipe's.
    sensitivity : float, optional
        Aim the threshold at this sensitivity, not at the best balanced accuracy.
    seed : int
        Decides the folds and all sampling.
    folds : int
        The folds of the cross-validation.
    repeats : int
        Average over so many different sets of folds.
    compare : bool
        Add every selector with the SVM and the forest, on the same folds.
    by : str or list of str, optional
        Columns of the labels whose subgroups get figures of their own.
    model : Model or path, optional
        Test this model as it was trained, and fit nothing.
    backend : {"auto", "cuda", "cpu"}
        "auto" fits SVMs and forests with cuML where it works.
    workers : int, optional
        The cores to use; by default all. No score depends on it.
    progress : callable, optional
        Called with the number of fits done and the total.
    id_column : str, optional
        The column of the images' names; by default it is found.
    label_column : str, optional
        The column of diagnoses; by default it is found.
    positive : str, int or list of them, optional
        The values that count as positive; by default melanoma.
    group : str or list of str, optional
        Further columns of the labels whose equal values stay in one fold.
    not_group : str or list of str, optional
        Columns that speak of a patient or lesion, but do not identify one.
    where : str, optional
        A subset by the labels' columns, such as "age < 50".

    Returns
    -------
    Evaluation
        With `metrics` and `predictions`. `gpufeat.write_report` writes its files.

    Examples
    --------
    >>> import gpufeat
    >>> result = gpufeat.evaluate("features.parquet", "labels.csv", classifier="logistic", folds=3)
    >>> result.metrics["figures"]["auc"]["value"] > 0.7
    True
    """
    seed = whole_number(seed, "--seed", 0, 2**31 - 1)
    folds, repeats = whole_number(folds, "--folds", 2), whole_number(repeats, "--repeats", 1)
    dataset = as_dataset(
        tables,
        labels,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    arguments: dict[str, Any] = dataset.arguments | {"by": as_names(by), "seed": seed}
    if model is not None:
        if select or classifier or sensitivity or compare or (folds, repeats) != (10, 1):
            raise GpufeatError(
                "--model is tested as it was trained. Leave out --select, --classifier, "
                "--sensitivity, --folds, --repeats and --compare."
            )
        arguments["model"] = "MODEL" if isinstance(model, Model) else str(model)
        frozen = model if isinstance(model, Model) else load_model(model)
        return _validate(frozen, dataset, arguments)

    dataset.require_features()
    recipe, rows = dataset.settings.recipe, len(dataset.labels)
    method = Method.of(recipe, select, classifier, sensitivity, seed, backend, rows)
    splits = outer_folds(dataset.labels, dataset.groups, folds, repeats, seed)
    for column in arguments["by"]:
        subgroups(dataset.details, column)  # a wrong name is said before the fitting
    rivals = [
        Method.of(recipe, selection, rival, sensitivity, seed, backend, rows)
        for selection in (SELECTIONS if compare else ())
        for rival in ("svm", "rf")
    ]
    methods = list(dict.fromkeys([method, *rivals]))
    fitted = cross_validate(dataset, methods, splits, workers, progress)
    results = dict(zip(methods, fitted, strict=True))
    arguments |= {
        "select": method.select,
        "classifier": method.classifier,
        "sensitivity": method.sensitivity,
        "folds": folds,
        "repeats": repeats,
        "compare": bool(compare),
        "backend": "cuda" if method.library == "cuML" else "cpu",
    }
    particular = {
        "kind": "cross-validation",
        "tuned": results[method].tuned,
        "selected": dict(zip(dataset.features, fitted[0].selected.round(6).tolist(), strict=True)),
        "comparison": [
            {
                "select": rival.select,
                "classifier": rival.classifier,
                "engine": rival.library,
                "features": float(results[rival].selected.sum()),
                "figures": results[rival].figures(dataset, seed),
            }
            for rival in rivals
        ],
    }
    return _summarise(dataset, method, results[method], splits, arguments, particular)


def _validate(model: Model, dataset: Dataset, arguments: dict[str, Any]) -> Evaluation:
    seen = dataset.links["group"][np.isin(link_hashes(dataset.links), model.seen)]
    overlapping = np.isin(dataset.groups, seen)
    scores = model.score(dataset.features.join(dataset.added), dataset.settings)[None, ~overlapping]
    reason = "sharing an id, file, lesion or patient with the model's training images"
    dataset = dataset.without(overlapping, reason) if overlapping.any() else dataset
    require_both_classes(dataset, "Validate on images that the model has not been trained on.")
    particular = {
        "kind": "external validation",
        "model": model.about | {"threshold": model.threshold, "long_sides": model.long_sides},
        "overlapping": int(overlapping.sum()),
        "unusual_size": int(model.unusual_size(dataset.images).sum()),
        "selected": {model.columns[column]: 1.0 for column in model.predictor.selected},
    }
    result = Scores(scores, (scores >= model.threshold).astype(int))
    method = Method.from_dict(model.about["method"])
    return _summarise(dataset, method, result, np.zeros(scores.shape, int), arguments, particular)


def _summarise(
    dataset: Dataset,
    method: Method,
    result: Scores,
    splits: np.ndarray,
    arguments: dict[str, Any],
    particular: dict[str, Any],
) -> Evaluation:
    seed, images = arguments["seed"], dataset.images
    each_repeat = images[["id", "label"]].assign(group=dataset.group_names())
    predictions = pd.concat([each_repeat] * len(splits), ignore_index=True).assign(
        repeat=np.repeat(np.arange(len(splits)), len(images)),
        fold=splits.ravel(),
        score=result.scores.ravel(),
        predicted=result.predicted.ravel(),
    )
    if images["id"].duplicated().any():
        predictions["path"] = np.tile(images["path"], len(splits))
    metrics = {
        "format": FORMAT,
        "notice": NOTICE,
        "figures": result.figures(dataset, seed),
        "counts": dataset.counts(),
        "method": method.to_dict(),
        "shortcuts": shortcut_aucs(dataset, seed),
        "failures": {
            name: {
                "images": int((images["label"] == side).sum() + (dataset.failed == side).sum()),
                "failed": int((dataset.failed == side).sum()),
                "no_lesion": int(images["no_lesion"][images["label"] == side].sum()),
            }
            for name, side in (("positive", 1), ("negative", 0))
        },
        "subgroups": {by: _by_subgroup(dataset, result, by, seed) for by in arguments["by"]},
        "confusion": details.confusion(predictions),
        "roc": details.roc_curves(predictions),
        "calibration": details.calibration(predictions, len(images)),
        "fisher": details.fisher(dataset),
        "worst_errors": details.worst_errors(images, predictions),
        "labels": dataset.notes,
        "summary": dataset.summary(),
        "settings": dataset.settings.to_dict(),
        "values_version": dataset.description.values_version,
        "arguments": arguments,
        "versions": versions("scikit-learn" if "model" in particular else method.library),
    }
    return Evaluation(metrics | particular, predictions, dataset, method)


def _by_subgroup(dataset: Dataset, result: Scores, column: str, seed: int) -> list[dict[str, Any]]:
    names = subgroups(dataset.details, column)
    members = {name: (names == name).to_numpy() for name in names.cat.categories}
    return [
        {
            "name": name,
            "images": int(rows.sum()),
            "positive": int(dataset.labels[rows].sum()),
            "figures": result.figures(dataset, seed, rows),
        }
        for name, rows in members.items()
    ]
