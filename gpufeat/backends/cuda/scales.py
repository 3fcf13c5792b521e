"""The binomial pyramid, and the way to thumbnails and back."""

import numpy as np

from gpufeat.backends.cuda.launcher import (
    THREADS,
    Launcher,
    blocks,
    by_column_pieces,
    by_rows,
    by_type,
)
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL, Array

BAND = 16  # rows that a thread of `binomial` walks


def binomial(gpu: Launcher, planes: Planes, halve: bool = False) -> Planes:
    source = planes.layout
    target = source.halved() if halve else source
    out = gpu.planes(target, planes.channels, planes.data.dtype)
    gpu.launch(
        by_type("binomial", planes),
        by_column_pieces(target, BAND, planes.channels),
        *(planes.data, source.total, source.table, 2 if halve else 1),
        *(out.data, target.total, target.table),
    )
    return out


def decimate(gpu: Launcher, plane: Planes) -> Planes:
    target = plane.layout.halved()
    out = gpu.planes(target)
    gpu.launch("decimate", by_rows(target), plane.data, plane.layout.table, out.data, target.table)
    return out


def thumbnails(gpu: Launcher, rgb: Planes, windows: Counts) -> Array:
    layout = rgb.layout
    out = gpu.xp.empty((3, len(layout), THUMBNAIL, THUMBNAIL), np.uint8)
    grid = blocks(np.full(len(layout), THUMBNAIL**2), THREADS, 3)
    images = rgb.data, layout.total, layout.table, gpu.ints(windows)
    gpu.launch("thumbnails", grid, *images, THUMBNAIL, out)
    return out


def enlarge(gpu: Launcher, stack: Array, layout: Layout, windows: Counts) -> Planes:
    out = gpu.planes(layout)
    places = layout.table, gpu.ints(windows)
    gpu.launch("enlarge", by_rows(layout), stack, THUMBNAIL, *places, out.data)
    return out
