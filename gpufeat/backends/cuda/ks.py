"""Kolmogorov–Smirnov numerators between the rings about each centre."""

import numpy as np

from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Planes

CENTRES_PER_WARP = 16


def ring_distances(gpu: Launcher, gray: Planes, rings: Counts) -> Pending[Counts]:
    layout = gray.layout
    sums = gpu.xp.zeros((len(layout), 6), np.int64)
    grid = blocks(layout.pixels // 100, WARPS * CENTRES_PER_WARP)
    offsets = gpu.constant(rings.astype(np.int32))
    gpu.launch("ring_distances", grid, gray.data, layout.table, offsets, sums)
    return gpu.fetch(sums)
