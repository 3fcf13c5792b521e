"""The figures of one class against the rest, each with every group's influence on it.

Scores and calls are (repeats, rows), and a figure is the mean of the repeats.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import bdtr, expit, logit

from gpufeat.learn.ranking import Ranking
from gpufeat.study.intervals import (
    LEAST_GROUPS,
    TAIL,
    Estimate,
    bounds,
    clopper_pearson,
    effective_sample_size,
    margin_of_error,
)

HIGH_SENSITIVITY = 0.95
_SUREST = 1e-6  # a probability of 0 or 1 has no log odds
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Groups:
    of_row: np.ndarray
    count: int  # in the whole study, so that the influences of its parts line up

    @classmethod
    def of(cls, groups: np.ndarray) -> "Groups":
        names, of_row = np.unique(groups, return_inverse=True)
        return cls(of_row, len(names))

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count)

    def __getitem__(self, rows: np.ndarray) -> "Groups":
        return Groups(self.of_row[rows], self.count)


def share(hits: np.ndarray, among: np.ndarray, groups: Groups) -> Estimate:
    """The mean of `hits`, which lie between 0 and 1, over the rows that `among` marks."""
    each = hits.mean(axis=0)
    value, count = float(each[among].mean()), effective_sample_size(groups.sums(among))
    influence = groups.sums(among * (each - value)) / among.sum()
    low, high = bounds(value, influence, count, count, count)
    return Estimate(value, low, high, influence, count, 1 / count)


def ranking_figures(
    positive: np.ndarray, scores: np.ndarray, groups: Groups
) -> dict[str, Estimate]:
    """The figures that need no threshold; none where a class is absent."""
    if positive.all() or not positive.any():
        return {}
    sizes = groups.sums(positive), groups.sums(~positive)
    positives, negatives = map(effective_sample_size, sizes)
    fewest, least = min(positives, negatives), 1 / (1 / positives + 1 / negatives)
    why = None
    if (present := min(map(np.count_nonzero, sizes))) < LEAST_GROUPS:
        why = f"an interval needs {LEAST_GROUPS} groups of each class, and one has {present}"
    rankings = [Ranking(positive, each) for each in scores]

    def averaged(found: list[tuple[float, np.ndarray]], assumed: float, floor: float) -> Estimate:
        values, influences = zip(*found, strict=True)
        value, influence = float(np.mean(values)), groups.sums(np.mean(influences, axis=0))
        low, high = bounds(value, influence, fewest, assumed, floor)
        return Estimate(value, low, high, influence, fewest, why_no_interval=why)

    value, low, high = np.mean([_specificity(r, positives, negatives) for r in rankings], axis=0)
    # With few positives, even the lowest of them may lie above the true cut.
    bounded = HIGH_SENSITIVITY ** round(positives) < TAIL
    return {
        # Places among the other class vary less than calls do: a third as much, at chance.
        "auc": averaged([_auc(r) for r in rankings], 3 * least, least),
        "pr_auc": averaged([_precision(r) for r in rankings], 2 * positives, positives),
        "specificity_at_95_sensitivity": Estimate(
            float(value),
            float(low),
            float(high),
            np.zeros(groups.count),
            0,
            why_no_interval=why,
            has_lower_bound=bounded,
        ),
    }


def calibration(
    positive: np.ndarray, probabilities: np.ndarray, groups: Groups
) -> dict[str, Estimate]:
    """One repeat's Brier score, and the slope of a logistic regression on its log odds. The
    intercept is fitted with that slope held at 1, which is calibration in the large."""
    brier = share(np.square(probabilities - positive)[None], np.ones_like(positive), groups)
    found = {"brier": replace(brier, grain=0)}
    sizes = groups.sums(positive), groups.sums(~positive)
    if min(map(np.count_nonzero, sizes)) < LEAST_GROUPS or not (probabilities % 1).any():
        return found
    log_odds = logit(np.clip(probabilities, _SUREST, 1 - _SUREST))
    design = np.array([log_odds - log_odds.mean(), np.ones(len(log_odds))])

    def coefficient(value: float, fitted: np.ndarray, columns: np.ndarray) -> Estimate:
        information = (columns * fitted * (1 - fitted)) @ columns.T
        influence = groups.sums(np.linalg.inv(information)[0] @ columns * (positive - fitted))
        reach = margin_of_error(influence, min(map(effective_sample_size, sizes)))
        return Estimate(value, value - reach, value + reach, influence, 0, limits=(-np.inf, np.inf))

    shift = brentq(lambda shift: expit(log_odds + shift).sum() - positive.sum(), -50, 50)
    found["calibration_intercept"] = coefficient(shift, expit(log_odds + shift), design[1:])
    ours, theirs = log_odds[positive], log_odds[~positive]
    if ours.min() < theirs.max() and theirs.min() < ours.max():  # else the slope is infinite
        line = np.zeros(2)
        for _ in range(_NEWTON_STEPS):
            fitted = expit(line @ design)
            information = (design * fitted * (1 - fitted)) @ design.T
            line += (step := np.linalg.lstsq(information, design @ (positive - fitted))[0])
            if abs(step).max() < 1e-8:
                return found | {"calibration_slope": coefficient(float(line[0]), fitted, design)}
    return found


def auc_error_by_chance(positive: np.ndarray, groups: Groups) -> float:
    """The SD of the AUC of scores that know nothing, as in the Mann-Whitney test."""
    positives, negatives = (
        effective_sample_size(groups.sums(side)) for side in (positive, ~positive)
    )
    return float(np.sqrt((positives + negatives + 1) / (12 * positives * negatives)))


def _auc(ranking: Ranking) -> tuple[float, np.ndarray]:
    """The AUC, and each row's influence on it from DeLong's placements."""
    true, false, value = ranking.true, ranking.false, ranking.auc()
    beats = 1 - (false - np.diff(false, prepend=0) / 2) / false[-1]
    beaten = (true - np.diff(true, prepend=0) / 2) / true[-1]
    return value, ranking.by_row((beats - value) / true[-1], (beaten - value) / false[-1])


def _precision(ranking: Ranking) -> tuple[float, np.ndarray]:
    """Average precision, with its derivative by each row's weight."""
    true, called = ranking.true, ranking.true + ranking.false
    gained, precision = np.diff(true, prepend=0) / true[-1], true / called
    value = float(gained @ precision)
    raised, lowered = (
        np.cumsum((gained * change / called)[::-1])[::-1] for change in (1 - precision, -precision)
    )
    return value, ranking.by_row((precision - value) / true[-1] + raised, lowered)


def _specificity(ranking: Ranking, positives: float, negatives: float) -> tuple[float, ...]:
    """The specificity at HIGH_SENSITIVITY, and bounds that allow for the uncertain threshold."""
    count = max(round(positives), 1)
    cumulative = bdtr(np.arange(count + 1), count, 1 - HIGH_SENSITIVITY)
    fewest, most = np.searchsorted(cumulative, [TAIL, 1 - TAIL])  # positives below the true cut

    def at(sensitivity: float) -> float:
        return 1 - ranking.false[ranking.first_reaching(sensitivity)] / ranking.false[-1]

    value = at(HIGH_SENSITIVITY)
    lowest = at(1 - (fewest - 0.5) / count) if fewest else 0.0
    low, high = clopper_pearson(value, negatives)
    return (
        value,
        max(value - np.hypot(value - lowest, value - low), 0),
        min(value + np.hypot(at(1 - (most + 0.5) / count) - value, high - value), 1),
    )
