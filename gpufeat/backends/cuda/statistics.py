"""Histograms and moments, by zone."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_column_pieces, by_type
from gpufeat.backends.interface import MOMENTS, RINGS, zone_arguments
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Counts, Planes

BAND = 64  # rows that a thread of `moments` walks


def histograms(
    gpu: Launcher, planes: Planes, numbers: Planes | None = None, zones: range = range(1)
) -> Pending[Counts]:
    assert len(zones) <= RINGS, "the kernel's shared memory holds no more"
    layout = planes.layout
    out = gpu.xp.zeros((len(layout), planes.channels, len(zones), 256), np.int32)
    # Without numbers, one zone spans all 256 levels of the first plane.
    zoning = (numbers or planes).data, *zone_arguments(zones if numbers else range(0, 256, 256))
    grid = blocks(layout.pixels, 64 * THREADS, planes.channels)
    gpu.launch("histograms", grid, planes.data, layout.total, layout.table, *zoning, out)
    return gpu.counts(out)


def moments(
    gpu: Launcher, planes: Planes, numbers: Planes, zones: range, terms: int = MOMENTS
) -> Pending[Counts]:
    layout, zoning = planes.layout, (numbers.data, *zone_arguments(zones))
    out = gpu.xp.zeros((len(layout), len(zones), terms), np.int64)
    images, grid = (planes.data, layout.total, layout.table), by_column_pieces(layout, BAND)
    gpu.launch(by_type("moments", planes), grid, *images, *zoning, terms, out)
    return gpu.fetch(out)
