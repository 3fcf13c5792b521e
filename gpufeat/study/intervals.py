"""95% intervals for figures between 0 and 1, which hold with few groups and near either end.

Resampling cannot imagine an error that it has not seen. So a figure is treated as a share of so
many independent trials, and gets Clopper and Pearson's interval; its spread between groups only
decides how many trials it is worth. `bench/simulations.py` measures the coverage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

from gpufeat.learn.figures import Figure

TAIL = 0.025
LEAST_GROUPS = 5  # of each class that a figure ranks; the coverage is measured from here
_ERRORS_TO_TRUST = 3  # with so many seen, the measured spread counts as much as the assumed one
# Two images that train each other's classifiers err together, which multiplies the variance of a
# difference by 1 to 2. Without this, 8 to 16% of cross-validated equals differ at p < 0.05.
_CROSSING = 1.6


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    influence: np.ndarray  # how far each group pulls the value; the squares sum to its variance
    groups: float  # the independent groups that its scarcest class is worth; 0 without influence
    grain: float = 0  # how far one group's calls can move it; 0 if it does not count calls
    why_no_interval: str | None = None
    has_lower_bound: bool = True  # if not, `low` is 0 for want of cases
    limits: tuple[float, float] = (0, 1)  # of the values that the figure can take

    def figure(self) -> Figure:
        if self.why_no_interval:
            return {"value": self.value, "low": None, "high": None, "why": self.why_no_interval}
        why = {} if self.has_lower_bound else {"why": "too few cases for a lower bound"}
        return {"value": self.value, "low": self.low, "high": self.high, **why}


def effective_sample_size(sizes: np.ndarray) -> float:
    """Kish's formula: groups of unequal sizes are worth fewer than their number."""
    return float(sizes.sum() ** 2 / np.square(sizes).sum())


def bounds(
    value: float, influence: np.ndarray, groups: float, assumed: float, least: float
) -> tuple[float, float]:
    """The interval of a share. Its number of trials moves from `assumed` to the one that the
    variance between groups implies as more errors are seen, and is never below `least`."""
    spread = value * (1 - value)
    errors = assumed * min(value, 1 - value)
    measured = np.square(influence).sum() / spread if spread > 1e-12 else 0
    measured *= (stdtrit(max(groups - 1, 1), TAIL) / ndtri(TAIL)) ** 2
    weighed = (errors * measured + _ERRORS_TO_TRUST / assumed) / (errors + _ERRORS_TO_TRUST)
    return clopper_pearson(value, max(1 / weighed, least))


def margin_of_error(influence: np.ndarray, groups: float) -> float:
    """Half the width of Student's interval, from the cluster-robust variance."""
    freedom = max(groups - 1, 1)
    return float(-stdtrit(freedom, TAIL) * np.sqrt(np.square(influence).sum() * groups / freedom))


def clopper_pearson(value: float, trials: float) -> tuple[float, float]:
    hits, misses = value * trials, (1 - value) * trials
    return (
        float(betaincinv(hits, misses + 1, TAIL)) if hits > 1e-9 else 0.0,
        float(betaincinv(hits + 1, misses, 1 - TAIL)) if misses > 1e-9 else 1.0,
    )


def mean_of(parts: Sequence[Estimate]) -> Estimate:
    """Zou and Donner's interval of a mean, from the parts' own intervals and correlations."""
    values, lows, highs = np.array([(part.value, part.low, part.high) for part in parts]).T
    influences = np.array([part.influence for part in parts])
    products = influences @ influences.T
    lengths = np.sqrt(products.diagonal()) + 1e-12
    correlations = np.clip(products / np.outer(lengths, lengths), 0, 1)
    np.fill_diagonal(correlations, 1)
    # A part's interval is short towards the nearer end. A mean of many is less skewed.
    gaps = np.maximum([values - lows, highs - values], -ndtri(TAIL) * lengths)
    down, up = (np.sqrt(gap @ correlations @ gap) for gap in gaps)
    # Welch and Satterthwaite's degrees of freedom.
    freedom = np.sum(lengths**2) ** 2 / np.sum(lengths**4 / [max(p.groups - 1, 1) for p in parts])
    reasons = [part.why_no_interval for part in parts]
    bounded = any(part.has_lower_bound for part in parts)
    least, most = limits = parts[0].limits
    return Estimate(
        float(values.mean()),
        float(max((values.sum() - down) / len(parts), least) if bounded else least),
        float(min((values.sum() + up) / len(parts), most)),
        influences.mean(axis=0),
        float(freedom + 1) if parts[0].groups else 0,
        max(part.grain for part in parts) / len(parts),
        reasons[0] if all(reasons) else None,
        bounded,
        limits,
    )


def mean_of_repeats(repeats: Sequence[Estimate]) -> Estimate:
    """The mean over repeats. They are of the same images, so its interval is no narrower."""
    names = "value", "low", "high", "groups", "grain"
    means: Any = {name: float(np.mean([getattr(one, name) for one in repeats])) for name in names}
    influence = np.mean([one.influence for one in repeats], axis=0)
    return replace(repeats[0], influence=influence, **means)


def difference(first: Estimate, second: Estimate, crossed: bool) -> Figure:
    """The second less the first, of the same images: DeLong's test, by group, with Student's t.

    `crossed` scores are from folds that trained on each other's images.
    """
    gap, groups = second.value - first.value, min(first.groups, second.groups)
    if first.why_no_interval or groups < 2:
        return {"difference": gap, "low": None, "high": None, "p": None}
    # Calls that never differed still might: half a group's worth is added for that.
    variance = np.square(second.influence - first.influence).sum() + first.grain**2 / 2
    error = float(np.sqrt(variance * (_CROSSING if crossed else 1)))
    reach = -float(stdtrit(groups - 1, TAIL)) * error
    widest = float(first.limits[1] - first.limits[0])
    return {
        "difference": gap,
        "low": max(gap - reach, -widest),
        "high": min(gap + reach, widest),
        "p": 2 * float(stdtr(groups - 1, -abs(gap) / max(error, 1e-12))),
    }
