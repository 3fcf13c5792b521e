"""What a set of images is like: the quantiles of each column, which link to no single image."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gpufeat.learn.decision_functions import Predictor
from gpufeat.learn.scaling import KNOT_SHARES, ROWS_FOR_QUANTILES, quantiles

SHARES = np.linspace(0, 1, 21)

# A set is unlike another if, in a typical column, this much more than half of it lies on one side
# of the other's median, beyond so many standard errors.
_LEAST_SHIFT, _STANDARD_ERRORS = 0.06, 1.8


@dataclass(frozen=True)
class Population:
    """The quantiles of each column, overall and by class. An unknown column has NaN."""

    images: int
    quantiles: np.ndarray  # (columns, SHARES)
    by_class: np.ndarray  # (classes, columns, SHARES); format 1 has no classes

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray) -> Self:
        each = [_summary(values, labels == label) for label in range(labels.max() + 1)]
        return cls(len(values), _summary(values, labels >= 0), np.array(each))

    @classmethod
    def from_scaling(cls, predictor: Predictor, columns: int, images: int) -> Self:
        """Format 1 kept the selected columns' quantiles, or only their range and median."""
        knots, medians = predictor.scaling.knots, predictor.scaling.medians[:, None]
        found = np.full((columns, len(SHARES)), np.nan)
        if knots.shape[1] == len(KNOT_SHARES):
            found[predictor.selected] = [np.interp(SHARES, KNOT_SHARES, each) for each in knots]
        else:  # as if the ends were 3 SD from the median
            way = np.r_[-3, [NormalDist().inv_cdf(share) for share in SHARES[1:-1]], 3] / 3
            ends = np.where(way < 0, knots[:, :1], knots[:, 1:])
            found[predictor.selected] = medians + abs(way) * (ends - medians)
        found[predictor.selected, len(SHARES) // 2] = medians[:, 0]
        return cls(images, found, np.empty((0, *found.shape)))

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Interpolate each column's quantiles at `shares`, which broadcast to (rows, columns)."""
        places = np.atleast_2d(shares).T * (len(SHARES) - 1)
        below = np.minimum(places.astype(int), len(SHARES) - 2)
        low, high = (np.take_along_axis(self.quantiles, below + n, 1) for n in (0, 1))
        return np.asarray(low + (places - below) * (high - low)).T

    def shift(self, values: np.ndarray) -> float:
        """Over 1 if the rows as a whole are unlike these images, and unlike each class of them."""
        values = values[:: len(values) // ROWS_FOR_QUANTILES + 1]
        values = values[np.unique(np.nansum(values, axis=1), return_index=True)[1]]  # copies once
        counts = np.isfinite(values).sum(axis=0)
        known = np.isfinite(self.quantiles[: len(counts), 0]) & (2 * counts > len(values))
        if not known.any():
            return 0.0
        shifts = []
        for part in (self.quantiles, *self.by_class):
            medians = part[: len(counts), len(SHARES) // 2]
            # Ties with the median count for neither side, so no distribution shows a false shift.
            most = np.maximum((values > medians).sum(axis=0), (values < medians).sum(axis=0))
            excess = np.maximum(most[known] / counts[known] - 0.5, 0)
            shifts.append(np.sqrt(np.mean(excess**2)))
        error = np.sqrt(1 / len(values) + 1 / self.images) / 2
        return float(min(shifts) / (_LEAST_SHIFT + _STANDARD_ERRORS * error))


def share_below(value: float, points: np.ndarray) -> float:
    """The share of images below a value, from their quantiles. Those equal to it count half."""
    tied = SHARES[points == value]
    return float(tied.mean() if len(tied) else np.interp(value, points, SHARES))


def _summary(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    sample = values[rows[:: -(-len(rows) // ROWS_FOR_QUANTILES)]]
    return np.where(np.isfinite(sample).any(axis=0)[:, None], quantiles(sample, SHARES), np.nan)
