"""When held-out scores may be pooled, and which folds or sites are averaged when they may not."""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtr

from gpufeat.errors import GpufeatError, option
from gpufeat.study.intervals import LEAST_GROUPS

NO_PART = -1
FOLDS_AVERAGED = (
    "The folds have very different shares of each class, as happens when a few patients have most "
    "of the images. Pooling their scores would distort the figures, so each figure is the mean of "
    "the folds' own."
)
_WEAK_SPREAD = 0.35  # the SD of a classifier's calibrated log odds at an AUC of 0.6
_TOLERATED_BIAS = 0.025  # of that classifier's pooled AUC


def parts_to_average(
    labels: np.ndarray, groups: np.ndarray, folds: np.ndarray, sites: bool
) -> np.ndarray | None:
    """For each repeat of `folds`, each row's part. None where the scores can be pooled."""
    pooled = not sites and can_pool(labels, folds)
    return None if pooled else large_parts(labels, groups, folds, sites)


def halves(values: np.ndarray) -> np.ndarray:
    """1 for the higher half of an outcome, else 0. Values at the median join the smaller half."""
    above, below = values > np.median(values), values < np.median(values)
    return (above if above.sum() >= below.sum() else ~below).astype(int)


def can_pool(labels: np.ndarray, folds: Iterable[np.ndarray]) -> bool:
    """Whether the folds' scores may be pooled. It reads no score, so it cannot flatter any."""
    return bool(np.mean([pooling_bias(labels, each) for each in folds]) <= _TOLERATED_BIAS)


def large_parts(
    labels: np.ndarray, groups: np.ndarray, folds: np.ndarray, sites: bool
) -> np.ndarray:
    enough = LEAST_GROUPS if sites else 1
    parts = np.array([_large_enough(labels, groups, each, enough) for each in folds])
    if (parts == NO_PART).all(axis=1).any():
        raise GpufeatError(
            f"No {'site' if sites else 'fold'} has images of two classes, so no AUC can be "
            "measured within one, and pooling them would distort it. Leave out "
            f"{option('--leave-out' if sites else '--split')} to get stratified folds."
        )
    return parts


def pooling_bias(labels: np.ndarray, folds: np.ndarray) -> float:
    """How far the folds' class shares alone would lower a weak classifier's pooled AUC.

    A fold with much of a class was scored by a model that saw little of it, and expects little.
    """
    counts, biases = _counts(folds, labels), []
    for own in counts.T[counts.any(axis=0)]:
        rest = counts.sum(axis=1) - own
        prior = np.log((own.sum() - own + 1) / (rest.sum() - rest + 1))
        wins = ndtr((prior[:, None] - prior) / (_WEAK_SPREAD * np.sqrt(2)))
        biases.append(0.5 - own @ wins @ rest / (own.sum() * rest.sum()))
    return float(np.mean(biases))


def _large_enough(
    labels: np.ndarray, groups: np.ndarray, folds: np.ndarray, enough: int
) -> np.ndarray:
    """Each row's fold, or NO_PART if that lacks `enough` groups in each of two classes. Where all
    folds are small, half as many as the largest has will do."""
    fold, label, _ = np.unique([folds, labels, groups], axis=1)
    second = np.sort(_counts(fold, label), axis=1)[:, -2]
    least = np.clip(second.max() / 2, 1, enough)
    return np.where(second[folds] >= least, folds, NO_PART)


def _counts(folds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts = np.zeros((folds.max() + 1, labels.max() + 1))
    np.add.at(counts, (folds, labels), 1)
    return counts
