"""What lies behind an evaluation's figures, as plain values for metrics.json."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from gpufeat.cohort.cohort import FAILED, Cohort
from gpufeat.learn.scaling import fill_undefined
from gpufeat.learn.selectors import best_fisher_scores
from gpufeat.models.model import score_columns
from gpufeat.study.metrics import Graded, Scored
from gpufeat.study.pooling import NO_PART

_CURVE_POINTS = 500
_ERRORS_SHOWN = 6  # of each kind


def answers(scored: Scored, cohort: Cohort) -> pd.DataFrame:
    """The columns of scores and `predicted` in a report's files, repeat after repeat."""
    calls = pd.Series(scored.predicted.ravel())
    if not scored.has_calls:
        calls = pd.Series(None, calls.index, object)
    elif isinstance(scored, Graded):
        calls = pd.Series(scored.levels[calls])
    names = cohort.classes if cohort.multiclass else []
    return pd.DataFrame(score_columns(np.concatenate(scored.scores), calls, names))


def class_names(cohort: Cohort) -> list[str]:
    """The names of the confusion matrix's rows, which for an ordinal outcome are its levels."""
    if cohort.has_outcome:
        return list(cohort.target["levels"])
    return cohort.classes if cohort.multiclass else ["Negative", "Positive"]


def confusion(scored: Scored, cohort: Cohort) -> list[list[float]] | None:
    """The confusion matrix, by label and then by call, as the mean of the repeats."""
    if not scored.has_calls:
        return None
    size = len(class_names(cohort))
    labels = scored.nearest_level(scored.labels) if isinstance(scored, Graded) else scored.labels
    counts = np.bincount((size * labels + scored.predicted).ravel(), minlength=size**2)
    return (counts.reshape(size, size) / len(scored.predicted)).tolist()


def prevalence(scored: Scored) -> float | None:
    """The share of positive images, which PPV and NPV assume; or its mean over averaged parts."""
    if not scored.binary:
        return None
    parts = np.zeros(scored.predicted.shape) if scored.parts is None else scored.parts
    each = (pd.Series(scored.labels).groupby(own).mean() for own in parts)
    return float(np.mean([own.drop(NO_PART, errors="ignore").mean() for own in each]))


def decision_curve(scored: Scored) -> dict[str, list[float]] | None:
    """Vickers and Elkin's net benefit of acting from each score on, and of acting on all images."""
    if not (scored.binary and scored.probabilities):
        return None
    cuts, share = np.arange(1, 100) / 100, scored.labels.mean()
    sides = (np.sort(scored.scores[:, scored.labels == k], axis=None) for k in (0, 1))
    false, true = ((len(own) - np.searchsorted(own, cuts)) / scored.scores.size for own in sides)
    odds = cuts / (1 - cuts)
    curve = {"threshold": cuts, "model": true - false * odds, "all": share - (1 - share) * odds}
    return {name: values.round(6).tolist() for name, values in curve.items()}


def roc_curves(scored: Scored, classes: list[str], sites: list[str]) -> list[dict[str, Any]]:
    """An ROC curve for each repeat, each class, or each fold or site that is judged apart."""
    each: list[tuple[str | None, Scored]]
    if isinstance(scored, Graded):
        return []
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
    """By class, the images that failed in extraction, and those in which no lesion was found."""
    failed = cohort.gone[cohort.gone["dropped"] == FAILED]
    images = pd.concat([cohort.images, failed]) if len(failed) else cohort.images
    sides = {name: images["label"] == label for label, name in enumerate(cohort.classes)}
    return {
        name: {
            "images": len(own := images[side]),
            "failed": int((own["dropped"] == FAILED).sum()),
            "no_lesion": int(own["no_lesion"][own["dropped"] == ""].sum()),
        }
        for name, side in ({"all": slice(None)} if cohort.has_outcome else sides).items()
    }


def worst_errors(cohort: Cohort, scored: Scored) -> dict[str, list[Any]]:
    images, scores = cohort.images[["id", "path", "hash"]], scored.scores.mean(axis=0)
    if isinstance(scored, Graded):
        rows = images.assign(score=scores, label=scored.labels, error=scores - scored.labels)
        return {
            "too_low": rows[rows["error"] < 0].nsmallest(_ERRORS_SHOWN, "error").to_dict("records"),
            "too_high": rows[rows["error"] > 0].nlargest(_ERRORS_SHOWN, "error").to_dict("records"),
        }
    wrong = (scored.predicted != scored.labels).mean(axis=0) >= 0.5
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
