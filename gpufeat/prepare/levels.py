"""Percentiles of histograms."""

from collections.abc import Sequence

import numpy as np

from gpufeat.backends.planes import Counts
from gpufeat.backends.stack import Array
from gpufeat.jit import compiled, inlined


def percentiles(histograms: Counts, percents: Sequence[int]) -> Counts:
    """For rising percents p, the lowest bin that at least p% of the counts do not exceed."""
    rows = np.ascontiguousarray(histograms).reshape(-1, histograms.shape[-1])
    return _percentiles(rows, np.array(percents)).reshape(*histograms.shape[:-1], -1)


@compiled
def _percentiles(histograms: Counts, percents: Counts) -> Counts:
    bins = np.empty((len(histograms), len(percents)), np.int64)
    for row in range(len(histograms)):
        counts = histograms[row]
        total, level, reached = counts.sum(), 0, counts[0]
        for k in range(len(percents)):
            level, reached = _climb(counts, level, reached, percents[k] * total)
            bins[row, k] = level
    return bins


@compiled
def percentile(counts: Array, percent: int) -> int:
    """One percentile of one histogram, of counts or weights, for compiled code."""
    return _climb(counts, 0, counts[0], percent * counts.sum())[0]


@inlined
def _climb(counts: Array, level: int, reached: float, hundredfold: float) -> tuple[int, float]:
    while 100 * reached < hundredfold:
        level += 1
        reached += counts[level]
    return level, reached
