"""Percentiles of histograms."""

from collections.abc import Sequence

import numpy as np

from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled


def percentiles(histograms: Counts, percents: Sequence[int]) -> Counts:
    """For rising percents p, the lowest bin that at least p% of the counts do not exceed."""
    rows = np.ascontiguousarray(histograms).reshape(-1, histograms.shape[-1])
    return _percentiles(rows, np.array(percents)).reshape(*histograms.shape[:-1], -1)


@compiled
def _percentiles(histograms: Counts, percents: Counts) -> Counts:
    bins = np.empty((len(histograms), len(percents)), np.int64)
    for row in range(len(histograms)):
        total, level, reached = histograms[row].sum(), 0, histograms[row, 0]
        for k in range(len(percents)):
            while 100 * reached < percents[k] * total:
                level += 1
                reached += histograms[row, level]
            bins[row, k] = level
    return bins
