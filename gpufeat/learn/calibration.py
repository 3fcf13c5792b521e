"""From held-out margins to probabilities and a threshold, or to the values of an outcome."""

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import logsumexp

from gpufeat.learn.decision_functions import (
    Member,
    Numbers,
    OutcomePredictor,
    Predictor,
    combined,
    memberships,
    probabilities,
)
from gpufeat.learn.ranking import Ranking

_LEAST_SLOPE = 0.05  # calibration must not reverse a classifier


def calibrated(
    members: list[Member], margins: np.ndarray, targets: np.ndarray, sensitivity: float | None
) -> Predictor:
    """One predictor of all the members, weighted and scaled by their held-out `margins`."""
    graded = targets.dtype.kind == "f"
    slopes, intercept = (_least_squares if graded else platt)(margins, targets)
    whole, slope = members[0], float(slopes[0])
    if len(members) > 1:
        whole, slope = combined(members, slopes.tolist()), 1.0
    if graded:
        return OutcomePredictor(*whole.parts, slope, intercept, 0.0, [targets.min(), targets.max()])
    scores = probabilities(np.tensordot(slopes, margins, 1) + intercept)
    # Of several classes, dividing by their shares gives the best balanced accuracy.
    cut: Numbers = np.bincount(targets) / len(targets)
    if scores.ndim == 1:
        cut = Ranking(targets, scores).threshold(sensitivity)
    return Predictor(*whole.parts, slope, intercept, cut)


def margin_spread(margins: np.ndarray) -> float:
    """The SD of a classifier's margins about each class's mean margin. It is never 0."""
    return max(float(np.std(margins - margins.mean(axis=0))), 1e-6)


def _least_squares(margins: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Numbers]:
    centres, spreads = margins.mean(axis=1), np.array(list(map(margin_spread, margins)))
    standard, scale = (margins.T - centres) / spreads, values.std()
    found = lsq_linear(standard, (values - values.mean()) / scale, (_LEAST_SLOPE, np.inf))
    slopes = found.x * scale / spreads
    return slopes, float(values.mean() - slopes @ centres)


def platt(margins: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Numbers]:
    """Platt's method: a slope for each of several classifiers' margins, and the intercept.

    `margins` are (classifiers, rows), or (classifiers, rows, classes).
    """
    members, counts = memberships(labels), np.bincount(labels)
    # Laplace's rule: a class's rows stand for one more of each class.
    targets = ((members.T * counts[labels] + 1) / (counts[labels] + len(counts))).T
    centres = margins.mean(axis=1, keepdims=True)
    spreads = np.array(list(map(margin_spread, margins)))
    standard, count = ((margins - centres).T / spreads).T, len(margins)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(line[:count], standard, 1) + line[count:]
        totals = np.logaddexp(0, logits) if logits.ndim == 1 else logsumexp(logits, axis=1)
        errors = (probabilities(logits) - targets) / len(labels)
        gradient = np.append(np.tensordot(standard, errors, errors.ndim), errors.sum(axis=0))
        return (totals.sum() - np.vdot(targets, logits)) / len(labels), gradient

    start = np.append(np.ones(count), np.zeros(members.shape[1:]))
    bounds = [(_LEAST_SLOPE if n < count else None, None) for n in range(len(start))]
    line = minimize(loss, start, jac=True, bounds=bounds).x
    slopes = line[:count] / spreads
    return slopes, (line[count:].reshape(members.shape[1:]) - slopes @ centres[:, 0])[()]
