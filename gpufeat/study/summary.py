"""A study's held-out scores as the contents of metrics.json and predictions.csv."""

from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.dataset import Dataset
from gpufeat.io.ids import canonical_id
from gpufeat.learn.libraries import versions
from gpufeat.learn.method import Method
from gpufeat.models.model import NOTICE, score_columns
from gpufeat.study import details
from gpufeat.study.methods_text import methods_paragraph
from gpufeat.study.metrics import Scored
from gpufeat.study.provenance import data_hash, input_files
from gpufeat.study.shortcuts import shortcut_aucs
from gpufeat.study.splits import Splits

FORMAT = 1  # of metrics.json


def summarise(
    dataset: Dataset,
    method: Method,
    scored: Scored,
    splits: Splits,
    arguments: dict[str, Any],
    particular: dict[str, Any],
) -> tuple[dict[str, Any], pd.DataFrame]:
    tested, classes = dataset.without(~splits.scored, "trained on"), dataset.classes
    metrics = {
        "format": FORMAT,
        "notice": NOTICE,
        "kind": splits.kind,
        "question": dataset.question,
        "figures": scored.figures(),
        "counts": tested.counts(),
        "grouping": dataset.grouping(),
        "method": method.to_dict(),
        "classes": details.by_class(scored, classes) if scored.multiclass else [],
        "folds": details.by_fold(scored, splits),
        "shortcuts": shortcut_aucs(dataset, arguments["seed"]),
        "failures": details.failures(dataset),
        "subgroups": {by: details.by_subgroup(tested, scored, by) for by in arguments["by"]},
        "confusion": details.confusion(scored, len(classes)),
        "roc": details.roc_curves(scored, classes, splits.names),
        "calibration": details.calibration(scored),
        "fisher": details.fisher(dataset),
        "worst_errors": details.worst_errors(tested, scored),
        "labels": dataset.notes,
        "summary": dataset.summary(),
        "settings": dataset.settings.to_dict(),
        "values_version": dataset.description.values_version,
        "arguments": arguments,
        "files": input_files(dataset),
        "data_sha256": data_hash(dataset),
        "versions": versions("scikit-learn" if "model" in particular else method.library),
        **particular,
    }
    metrics["methods"] = methods_paragraph(metrics)
    return metrics, _predictions(tested, scored, splits.folds[:, splits.scored])


def _predictions(dataset: Dataset, scored: Scored, folds: np.ndarray) -> pd.DataFrame:
    images, names = dataset.images, dataset.classes if dataset.multiclass else []
    labels = images["label"].map(dict(enumerate(names))) if names else images["label"]
    each_repeat = images[["id"]].assign(label=labels, group=dataset.group_names())
    predictions = pd.concat([each_repeat] * len(folds), ignore_index=True).assign(
        repeat=np.repeat(np.arange(len(folds)), len(images)),
        fold=folds.ravel(),
        **score_columns(np.concatenate(scored.scores), pd.Series(scored.predicted.ravel()), names),
    )
    if images["id"].map(canonical_id).duplicated().any():
        predictions["path"] = np.tile(images["path"], len(folds))
    return predictions
