"""Judging a method by nested cross-validation, or a frozen model on another archive."""

from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.learn.crossvalidation import Progress, Scores, cross_validate
from gpufeat.learn.dataset import Dataset, Names, as_dataset, as_names, require_both_classes
from gpufeat.learn.engines import versions
from gpufeat.learn.folds import outer_folds
from gpufeat.learn.method import SELECTIONS, Method
from gpufeat.learn.metrics import as_text
from gpufeat.learn.model import NOTICE, Model, fingerprints, load_model
from gpufeat.learn.shortcuts import shortcut_aucs
from gpufeat.learn.subsets import subgroups
from gpufeat.learn.tables import Sources

FORMAT = 1  # of metrics.json


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]  # as in metrics.json
    predictions: pd.DataFrame  # as in predictions.csv: the dataset's images, once for each repeat
    dataset: Dataset
    method: Method

    def __repr__(self) -> str:
        auc = as_text(self.metrics["figures"]["auc"])
        return f"<Evaluation: {self.metrics['kind']}, AUC {auc}>"


def evaluate(
    tables: Sources | Dataset,
    labels: Sources | None = None,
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
    **label_options: Any,
) -> Evaluation:
    """Cross-validate, keeping linked images in one fold, or with `model` validate that model.

    `tables` and `labels` are paths or DataFrames, or lists of them; `label_options` are those of
    `gpufeat.load_dataset`. `gpufeat.write_report` writes the result's files.
    """
    dataset = as_dataset(tables, labels, **label_options)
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

    dataset = dataset.without_added_columns()
    method = Method.of(dataset.settings.recipe, select, classifier, sensitivity, seed, backend)
    splits = outer_folds(dataset.labels, dataset.groups, folds, repeats, seed)
    for column in arguments["by"]:
        subgroups(dataset.details, column)  # a wrong name is said before the fitting
    rivals = [
        Method.of(dataset.settings.recipe, selection, rival, sensitivity, seed, backend)
        for selection in (SELECTIONS if compare else ())
        for rival in ("svm", "rf")
    ]
    methods = list(dict.fromkeys([method, *rivals]))
    fitted = cross_validate(dataset, methods, splits, workers, progress)
    results = dict(zip(methods, fitted, strict=True))
    arguments |= {
        "select": method.select,
        "classifier": method.classifier,
        "sensitivity": sensitivity,
        "folds": folds,
        "repeats": repeats,
        "compare": compare,
        "backend": "cuda" if method.engine == "cuML" else "cpu",
    }
    particular = {
        "kind": "cross-validation",
        "tuned": results[method].tuned,
        "selected": dict(zip(dataset.features, fitted[0].selected.round(6).tolist(), strict=True)),
        "comparison": [
            {
                "select": rival.select,
                "classifier": rival.classifier,
                "engine": rival.engine,
                "features": float(results[rival].selected.sum()),
                "figures": results[rival].figures(dataset, seed),
            }
            for rival in rivals
        ],
    }
    return _summarise(dataset, method, results[method], splits, arguments, particular)


def _validate(model: Model, dataset: Dataset, arguments: dict[str, Any]) -> Evaluation:
    seen = dataset.links["group"][np.isin(fingerprints(dataset.links), model.seen)]
    overlapping = np.isin(dataset.groups, seen)
    scores = model.score(dataset.features, dataset.settings)[None, ~overlapping]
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
    method = Method(**model.about["method"])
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
        "method": asdict(method),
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
        "labels": dataset.notes,
        "settings": dataset.settings.to_dict(),
        "arguments": arguments,
        "versions": versions("scikit-learn" if "model" in particular else method.engine),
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
