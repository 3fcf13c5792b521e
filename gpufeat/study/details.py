"""What lies behind an evaluation's figures, as plain values for metrics.json."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits
from gpufeat.cohort.subsets import subgroups
from gpufeat.learn.scaling import fill_undefined
from gpufeat.learn.selectors import best_fisher_scores
from gpufeat.study.metrics import Scored
from gpufeat.study.pooling import FOLDS_AVERAGED, NO_PART
from gpufeat.wording import abridged, counted

_CURVE_POINTS = 500
_ERRORS_SHOWN = 6  # of each kind


def confusion(scored: Scored, classes: int) -> list[list[float]]:
    """By label, then by call, as the mean of the repeats."""
    counts = np.bincount((classes * scored.labels + scored.predicted).ravel(), minlength=classes**2)
    return (counts.reshape(classes, classes) / len(scored.predicted)).tolist()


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


def calibration(scored: Scored) -> dict[str, list[float]]:
    """The mean `score` and `label` in bins of equal size; of several classes, the likeliest's."""
    scores, labels = scored.scores, np.broadcast_to(scored.labels, scored.predicted.shape)
    if scored.multiclass:
        scores, labels = scores.max(axis=2), scores.argmax(axis=2) == labels
    rows = pd.DataFrame({"score": scores.ravel(), "label": labels.ravel()})
    bins = pd.qcut(rows["score"].rank(method="first"), int(np.clip(scores.shape[1] // 25, 2, 10)))
    return rows.groupby(bins, observed=True).mean().to_dict("list")


def fisher(cohort: Cohort) -> dict[str, float]:
    """Over all images, so it must choose nothing. JSON has no infinity, so that is 999."""
    classes = np.unique(cohort.labels, return_inverse=True)[1]
    scores = best_fisher_scores(fill_undefined(cohort.features.to_numpy()), classes)
    return dict(zip(cohort.features, np.nan_to_num(scores, posinf=999).tolist(), strict=True))


def failures(cohort: Cohort) -> dict[str, dict[str, int]]:
    images, order = cohort.images, 1 if cohort.multiclass else -1
    return {
        name: {
            "images": int((images["label"] == side).sum() + (cohort.failed == side).sum()),
            "failed": int((cohort.failed == side).sum()),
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


def by_class(scored: Scored, classes: list[str]) -> list[dict[str, Any]]:
    """Each of several classes against the rest."""
    return [_row(name, scored.against_rest(label)) for label, name in enumerate(classes)]


def by_subgroup(cohort: Cohort, scored: Scored, column: str) -> list[dict[str, Any]]:
    names = subgroups(cohort.attributes(), column)
    return [_row(name, scored[(names == name).to_numpy()]) for name in names.cat.categories]


def by_fold(scored: Scored, splits: Splits) -> list[dict[str, Any]]:
    """Each fold's own figures. Pooling them would mix scores that are on different scales."""
    rows = []
    for repeat, fold in splits.fits:
        held, name = splits.test(repeat, fold), splits.names[fold] if splits.names else None
        trained = int(splits.train(repeat, fold).sum())
        place = {"repeat": repeat, "fold": fold, "trained_on": trained}
        place["linked"] = int((~held).sum()) - trained  # to the scored images, so kept from the fit
        own = held[splits.scored]
        place["too_small"] = scored.parts is not None and NO_PART in scored.parts[repeat, own]
        rows.append(_row(name, scored.repeat(repeat)[own]) | place)
    return rows


def averaging(scored: Scored, folds: list[dict[str, Any]]) -> list[str]:
    """Sentences on why the folds' figures are averaged, and on the parts that are not."""
    if scored.parts is None:
        return []
    small = [
        f"{row['name'] or 'fold ' + str(row['fold'])} ({counted(row['images'], 'image')})"
        for row in folds
        if row["too_small"]
    ]
    left_out = (
        f"These have too few cases of two classes, and are not in the mean: {abridged(small, 50)}."
    )
    return [FOLDS_AVERAGED] * (folds[0]["name"] is None) + [left_out] * bool(small)


def _row(name: str | None, scored: Scored) -> dict[str, Any]:
    groups = scored.groups.of_row
    counts = {"images": len(groups), "groups": len(np.unique(groups))}
    if not scored.multiclass:
        positive = groups[scored.labels == 1]
        counts |= {"positive": len(positive), "positive_groups": len(np.unique(positive))}
    return {"name": name, **counts, "figures": scored.figures()}
