"""What lies behind an evaluation's figures, as plain values for metrics.json."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from gpufeat.dataset.dataset import Dataset
from gpufeat.learn.scaling import fill_undefined
from gpufeat.learn.selectors import fisher_scores

_CURVE_POINTS = 500
_ERRORS_SHOWN = 6  # of each class


def confusion(predictions: pd.DataFrame) -> list[list[float]]:
    """By label, then by call, as the mean of the repeats."""
    counts = np.bincount(2 * predictions["label"] + predictions["predicted"], minlength=4)
    return (counts.reshape(2, 2) / predictions["repeat"].nunique()).tolist()


def roc_curves(predictions: pd.DataFrame) -> list[dict[str, list[float]]]:
    curves = []
    for _, rows in predictions.groupby("repeat"):
        points = np.array(roc_curve(rows["label"], rows["score"])[:2]).round(5)
        kept = np.unique(np.linspace(0, points.shape[1] - 1, _CURVE_POINTS).round().astype(int))
        false, true = points[:, kept].tolist()
        curves.append({"false_positive_rate": false, "sensitivity": true})
    return curves


def calibration(predictions: pd.DataFrame, images: int) -> dict[str, list[float]]:
    """The mean `score` and `label` in bins of equal size."""
    bins = pd.qcut(predictions["score"].rank(method="first"), int(np.clip(images // 25, 2, 10)))
    return predictions.groupby(bins, observed=True)[["score", "label"]].mean().to_dict("list")


def fisher(dataset: Dataset) -> dict[str, float]:
    """Over all images, so it must choose nothing. JSON has no infinity, so that is 999."""
    scores = fisher_scores(fill_undefined(dataset.features.to_numpy()), dataset.labels == 1)
    return dict(zip(dataset.features, np.nan_to_num(scores, posinf=999).tolist(), strict=True))


def worst_errors(images: pd.DataFrame, predictions: pd.DataFrame) -> dict[str, list[Any]]:
    means = predictions.groupby(predictions.index % len(images))[["score", "predicted"]].mean()
    wrong = images.join(means)[(means["predicted"] - images["label"]).abs() >= 0.5]
    missed, alarms = (wrong[wrong["label"] == side] for side in (1, 0))
    shown = ["id", "path", "hash", "score"]
    return {
        "missed": missed.nsmallest(_ERRORS_SHOWN, "score")[shown].to_dict("records"),
        "false_alarms": alarms.nlargest(_ERRORS_SHOWN, "score")[shown].to_dict("records"),
    }
