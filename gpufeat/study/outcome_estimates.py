"""How well an ordinal or continuous outcome is predicted, with every group's influence on that.

Each interval is Student's on a scale that has no end: Fisher's z, or the logarithm of an error.
"""

from dataclasses import replace

import numpy as np

from gpufeat.study.estimates import Groups
from gpufeat.study.intervals import LEAST_GROUPS, Estimate, effective_sample_size, margin_of_error


def mean_absolute_error(truth: np.ndarray, predicted: np.ndarray, groups: Groups) -> Estimate:
    return _ratio(abs(predicted - truth), np.ones(len(truth)), groups)


def r_squared(truth: np.ndarray, predicted: np.ndarray, groups: Groups) -> Estimate:
    spread = np.square(truth - truth.mean())
    return _one_minus(_ratio(np.square(predicted - truth), spread, groups), -np.inf)


def quadratic_kappa(truth: np.ndarray, predicted: np.ndarray, groups: Groups) -> Estimate:
    """Cohen's weighted kappa of two arrays of level numbers."""
    by_chance = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
    # A row changes the disagreement by chance twice: as a true level and as a predicted one.
    as_truth = np.square(truth - predicted.mean()) + predicted.var()
    as_prediction = np.square(predicted - truth.mean()) + truth.var()
    spread = as_truth + as_prediction - by_chance
    return _one_minus(_ratio(np.square(predicted - truth), spread, groups), -1)


def spearman(truth: np.ndarray, predicted: np.ndarray, groups: Groups) -> Estimate:
    """Spearman's correlation. A row also has influence by moving the ranks of those above it."""
    places = [np.unique(values, return_inverse=True)[1] for values in (truth, predicted)]
    ranks = [(np.cumsum(sizes := np.bincount(own)) - sizes / 2)[own] for own in places]
    standard = [(own - own.mean()) / own.std() for own in ranks]
    value = float(np.clip(np.mean(standard[0] * standard[1]), -1, 1))
    by_row = standard[0] * standard[1] - value * (standard[0] ** 2 + standard[1] ** 2) / 2
    for side in (0, 1):
        slopes = np.bincount(places[side], standard[1 - side] - value * standard[side])
        by_row -= (np.cumsum(slopes) - slopes / 2)[places[side]] / ranks[side].std()
    found = _estimate(value, by_row / len(truth), groups, (-1, 1))
    inside = np.clip(value, -1 + 1e-9, 1 - 1e-9)
    reach = margin_of_error(found.influence, found.groups) / (1 - inside**2)
    low, high = np.tanh(np.arctanh(inside) + np.array([-reach, reach])).tolist()
    return replace(found, low=min(low, value), high=max(high, value))


def _ratio(errors: np.ndarray, scale: np.ndarray, groups: Groups) -> Estimate:
    value = float(errors.sum() / scale.sum())
    found = _estimate(value, (errors - value * scale) / scale.sum(), groups, (0, np.inf))
    factor = float(np.exp(margin_of_error(found.influence, found.groups) / (value or 1)))
    return replace(found, low=value / factor, high=value * factor)


def _one_minus(ratio: Estimate, least: float) -> Estimate:
    value, low, high = 1 - ratio.value, max(1 - ratio.high, least), 1 - ratio.low
    influence = -ratio.influence
    return replace(ratio, value=value, low=low, high=high, influence=influence, limits=(least, 1))


def _estimate(
    value: float, by_row: np.ndarray, groups: Groups, limits: tuple[float, float]
) -> Estimate:
    """An estimate whose interval is its whole range, for the caller to narrow."""
    sizes, why = np.bincount(groups.of_row), None
    if (present := np.count_nonzero(sizes)) < 2 * LEAST_GROUPS:
        why = f"an interval needs {2 * LEAST_GROUPS} groups, and there are {present}"
    count = effective_sample_size(sizes)
    return Estimate(value, *limits, groups.sums(by_row), count, why_no_interval=why, limits=limits)
