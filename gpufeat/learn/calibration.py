"""From held-out margins to probabilities, and from probabilities to calls."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from gpufeat.learn.decision_functions import Numbers, memberships, probabilities
from gpufeat.learn.ranking import Ranking

_LEAST_SLOPE = 0.05  # calibration must not reverse a classifier


def calibrate(margins: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Numbers]:
    """Platt's method: a slope for each of several classifiers' margins, and the intercept.

    `margins` are (classifiers, rows), or (classifiers, rows, classes).
    """
    members, counts = memberships(labels), np.bincount(labels)
    # Laplace's rule: a class's rows stand for one more of each class.
    targets = ((members.T * counts[labels] + 1) / (counts[labels] + len(counts))).T
    centres = margins.mean(axis=1, keepdims=True)
    spreads = np.maximum([np.std(each) for each in margins - centres], 1e-6)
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


def threshold(scores: np.ndarray, labels: np.ndarray, sensitivity: float | None) -> Numbers:
    """Of several classes, dividing by their shares gives the best balanced accuracy."""
    if scores.ndim == 1:
        return Ranking(labels, scores).threshold(sensitivity)
    return np.bincount(labels) / len(labels)
