"""Borders of bit planes, and the boxes that they meet."""

import numpy as np

from gpufeat.backends.cuda.bits import threshold
from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.interface import BOX_LEVELS
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Planes


def borders(gpu: Launcher, gray: Planes, ranges: Counts) -> Pending[Counts]:
    planes = threshold(gpu, gray, ranges)
    flags = gpu.xp.zeros(int(planes.tiles.sum()), np.uint32)
    counts = gpu.xp.zeros((len(ranges), BOX_LEVELS + 1), np.int64)
    grid = blocks(planes.tiles, 4 * WARPS)
    gpu.launch("count_borders", grid, gray.data, planes.table, planes.bits, flags, counts)
    return gpu.fetch(counts)
