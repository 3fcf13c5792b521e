"""Co-occurrence counts."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.cuda.transfers import fetch_as_runs
from gpufeat.backends.interface import PAIR_CELLS
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Planes


def channel_pairs(gpu: Launcher, rgb: Planes) -> Pending[NDArray[np.int32]]:
    layout = rgb.layout
    pairs = gpu.xp.zeros((len(layout), 3, 4, 8, 8), np.int32)
    grid = blocks(layout.heights, 4 * WARPS, 3)
    gpu.launch("channel_pairs", grid, rgb.data, layout.total, layout.table, pairs)
    return gpu.fetch(pairs)


def masked_pairs(gpu: Launcher, gray: Planes, mask: Planes) -> Pending[NDArray[np.int32]]:
    layout = gray.layout
    pairs = gpu.xp.zeros((len(layout), 4, PAIR_CELLS), np.int32)
    grid = blocks(layout.heights, 8 * WARPS, 4)
    gpu.launch("masked_pairs", grid, gray.data, mask.data, layout.table, pairs)
    return fetch_as_runs(gpu, pairs, np.arange(4 * len(layout) + 1) * PAIR_CELLS)
