"""The number of regions at all 256 thresholds."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, WARPS, Launcher, blocks, by_rows
from gpufeat.backends.pending import eager
from gpufeat.backends.planes import Counts, Planes, starts_of


@eager
async def region_changes(gpu: Launcher, gray: Planes) -> Counts:
    layout, xp = gray.layout, gpu.xp
    images = layout.total, layout.table
    comparisons, parents = xp.empty(layout.total, np.uint8), xp.empty((2, layout.total), np.int32)
    counts = xp.zeros((len(layout), 2, 2, 256), np.int32)
    grid = blocks(layout.heights, 4 * WARPS)
    gpu.launch("point_uphill", grid, gray.data, *images, comparisons, parents, counts)
    peaks, link_counts = np.moveaxis(await gpu.fetch(counts), 1, 0)

    first_links = starts_of(link_counts.ravel())
    starts, links = gpu.ints(first_links), xp.empty((int(first_links[-1]) + 1, 2), np.int32)
    cursors = xp.copy(starts)
    gpu.launch("list_links", by_rows(layout), gray.data, layout.table, comparisons, cursors, links)
    grid = blocks(link_counts.sum(axis=2).max(axis=1), THREADS, 2)
    gpu.launch("climb_to_peaks", grid, *images, starts, parents, links)
    merges = xp.empty((len(layout), 2, 256), np.int32)
    gpu.launch("merge_levels", (1, len(layout), 2), *images, starts, parents, links, merges)
    del comparisons, parents, links  # other families go on meanwhile
    return np.subtract(peaks, await gpu.fetch(merges), dtype=np.int64)
