"""Filling undefined values and bringing columns to one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

ScalingName = Literal["standard", "minmax", "rank"]

KNOT_SHARES = np.linspace(0.005, 0.995, 34)
ROWS_FOR_QUANTILES = 4000
_CACHED_VALUES = 12_000


def quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Quantiles of each column's defined values, as (columns, shares); 0 if it has none."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan).T, axis=1)
    places = np.maximum(np.isfinite(ordered).sum(axis=1, keepdims=True) - 1, 0) * shares
    low, high = (np.take_along_axis(ordered, f(places).astype(int), 1) for f in (np.floor, np.ceil))
    return np.nan_to_num((low + high) / 2)


def fill_undefined(values: np.ndarray) -> np.ndarray:
    defined = np.isfinite(values)
    return values if defined.all() else np.where(defined, values, quantiles(values, np.r_[0.5]).T)


@dataclass(frozen=True)
class Scaling:
    """A broken line for each column, level beyond the values that it was fitted to.

    So an image unlike any in training cannot outweigh the other columns with one wild value.
    On HAM10000, `QuantileTransformer` took 3.6 times as long and cost a line 0.009 of AUC.
    """

    medians: np.ndarray  # stand in for undefined values
    knots: np.ndarray  # (columns, points)
    levels: np.ndarray  # (columns, points)

    @classmethod
    def fit(cls, values: np.ndarray, name: ScalingName) -> Self:
        sample = values[:: -(-len(values) // ROWS_FOR_QUANTILES)]
        found = quantiles(sample, np.r_[0.5, KNOT_SHARES])
        medians, knots = found[:, 0], found[:, 1:]
        if name == "rank":
            normal = np.array([NormalDist().inv_cdf(share) for share in KNOT_SHARES])
            tied = knots[:, :, None] == knots[:, None, :]
            return cls(medians, knots, (tied * normal).sum(axis=2) / tied.sum(axis=2))
        filled = np.where(np.isfinite(values), values, medians)
        knots = np.column_stack([filled.min(axis=0), filled.max(axis=0)])
        varies = knots[:, 1:] > knots[:, :1]
        if name == "minmax":
            return cls(medians, knots, varies * np.r_[0.0, 1.0])
        spread = filled.std(axis=0)[:, None]
        spread = np.where(varies & (spread > 0), spread, np.inf)
        return cls(medians, knots, (knots - filled.mean(axis=0)[:, None]) / spread)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def of_columns(self, columns: np.ndarray) -> Self:
        return type(self)(self.medians[columns], self.knots[columns], self.levels[columns])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """As `np.interp` on each column, whose search for the segment is several times slower."""
        with np.errstate(all="ignore"):  # no value lies between tied knots
            slopes = np.nan_to_num(np.diff(self.levels) / np.diff(self.knots))
        knots, levels = self.knots.T.copy(), self.levels.T.copy()
        slopes = np.vstack([slopes.T, np.zeros(len(slopes))])
        scaled, columns = np.empty(values.shape, np.float32), np.arange(knots.shape[1])
        step = _CACHED_VALUES // max(len(columns), 1) + 1
        for start in range(0, len(values), step):
            block = np.ascontiguousarray(values[start : start + step])
            block = np.where(np.isfinite(block), block, self.medians).clip(knots[0], knots[-1])
            passed = (block >= knots[1:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
            at = passed * np.intp(len(columns)) + columns
            block -= knots.take(at)
            scaled[start : start + step] = block * slopes.take(at) + levels.take(at)
        return scaled
