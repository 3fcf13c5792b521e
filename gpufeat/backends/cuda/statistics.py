"""Histograms and moments, by zone."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_column_pieces
from gpufeat.backends.interface import MOMENTS, RINGS
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Planes

BAND = 64  # rows that a thread of `moments` walks


def histograms(
    gpu: Launcher, planes: Planes, zones: Planes | None = None, count: int = 1
) -> Pending[Counts]:
    assert count <= RINGS, "the kernel's shared memory holds no more"
    layout = planes.layout
    out = gpu.xp.zeros((len(layout), planes.channels, count, 256), np.int32)
    numbers = (planes.data, 0) if zones is None else (zones.data, 255)
    grid = blocks(layout.pixels, 64 * THREADS, planes.channels)
    gpu.launch("histograms", grid, planes.data, layout.total, *numbers, layout.table, count, out)
    return gpu.counts(out)


def moments(gpu: Launcher, planes: Planes, zones: Planes, count: int) -> Pending[Counts]:
    layout = planes.layout
    out = gpu.xp.zeros((len(layout), count, MOMENTS), np.int64)
    grid = by_column_pieces(layout, BAND)
    gpu.launch("moments", grid, planes.data, layout.total, zones.data, layout.table, count, out)
    return gpu.fetch(out)
