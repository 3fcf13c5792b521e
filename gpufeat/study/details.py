"""What lies behind an evaluation's figures, as plain values for metrics.json."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from gpufeat.cohort.cohort import FAILED, Cohort
from gpufeat.learn.scaling import fill_undefined
from gpufeat.learn.selectors import best_fisher_scores
from gpufeat.study.metrics import Scored
from gpufeat.study.pooling import NO_PART

_CURVE_POINTS = 500
_ERRORS_SHOWN = 6  # of each kind


def confusion(scored: Scored, classes: list[str]) -> list[list[float]] | None:
    """By label, then by call, as the mean of the repeats."""
    if not scored.has_calls:
        return None
    size = len(classes)
    counts = np.bincount((size * scored.labels + scored.predicted).ravel(), minlength=size**2)
    return (counts.reshape(size, size) / len(scored.predicted)).tolist()


def roc_curves(scored: Scored, classes: list[str], sites: list[str]) -> list[dict[str, Any]]:
    """One for each repeat, each class, or each part that is judged apart."""
    each: list[tuple[str | None, Scored]]
    if scored.multiclass:
        each = [(name, scored.against_rest(label)) for label, name in enumerate(classes)]
    elif scored.parts is not None:
        parts = scored.parts[0]
        each = [
            (sites[part] if sites else None, scored[parts == part])
            for part in np.unique(parts[parts != NO_PART])
        ]
    else:
        each = [(None, scored.repeat(number)) for number in range(len(scored.scores))]
    curves = []
    for name, one in each:
        if np.ptp(one.labels):
            points = np.array(roc_curve(one.labels, one.scores[0])[:2]).round(5)
            kept = np.unique(np.linspace(0, points.shape[1] - 1, _CURVE_POINTS).round().astype(int))
            false, true = points[:, kept].tolist()
            curves.append({"name": name, "false_positive_rate": false, "sensitivity": true})
    return curves


def calibration(scored: Scored) -> dict[str, list[float]] | None:
    """The mean `score` and `label` in bins of equal size; of several classes, the likeliest's."""
    if not scored.probabilities:
        return None
    scores, labels = scored.scores, np.broadcast_to(scored.labels, scored.predicted.shape)
    if scored.multiclass:
        scores, labels = scores.max(axis=2), scores.argmax(axis=2) == labels
    rows = pd.DataFrame({"score": scores.ravel(), "label": labels.ravel()})
    bins = pd.qcut(rows["score"].rank(method="first"), int(np.clip(scores.shape[1] // 25, 2, 10)))
    return rows.groupby(bins, observed=True).mean().to_dict("list")


def fisher(cohort: Cohort) -> dict[str, float]:
    """Each feature's Fisher score over all images, for display only. An infinite one is 999."""
    classes = np.unique(cohort.labels, return_inverse=True)[1]
    scores = best_fisher_scores(fill_undefined(cohort.features.to_numpy()), classes)
    return dict(zip(cohort.features, np.nan_to_num(scores, posinf=999).tolist(), strict=True))


def failures(cohort: Cohort) -> dict[str, dict[str, int]]:
    images, order = cohort.images, 1 if cohort.multiclass else -1
    failed = cohort.gone["label"][cohort.gone["dropped"] == FAILED]
    return {
        name: {
            "images": int((images["label"] == side).sum() + (failed == side).sum()),
            "failed": int((failed == side).sum()),
            "no_lesion": int(images["no_lesion"][images["label"] == side].sum()),
        }
        for side, name in list(enumerate(cohort.classes))[::order]
    }


def worst_errors(cohort: Cohort, scored: Scored) -> dict[str, list[Any]]:
    images = cohort.images[["id", "path", "hash"]]
    wrong = (scored.predicted != scored.labels).mean(axis=0) >= 0.5
    scores = scored.scores.mean(axis=0)
    if scored.multiclass:
        names, own = np.array(cohort.classes), scores[np.arange(len(scores)), scored.labels]
        calls = scored.predicted[
            (scored.predicted != scored.labels).argmax(axis=0), range(len(own))
        ]
        rows = images.assign(score=own, label=names[scored.labels], predicted=names[calls])[wrong]
        # Each class's worst comes before any class's second worst.
        rows = rows.sort_values("score")
        turns = rows.groupby("label").cumcount().argsort(kind="stable")
        return {"mistaken": rows.iloc[turns[: 2 * _ERRORS_SHOWN]].to_dict("records")}
    missed, alarms = (images.assign(score=scores)[wrong & (scored.labels == k)] for k in (1, 0))
    return {
        "missed": missed.nsmallest(_ERRORS_SHOWN, "score").to_dict("records"),
        "false_alarms": alarms.nlargest(_ERRORS_SHOWN, "score").to_dict("records"),
    }


def given_outlines(cohort: Cohort) -> int:
    return int((cohort.quality.filter(["qc_given_mask"]) == 1).sum().sum())
