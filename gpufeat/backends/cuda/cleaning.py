"""Grey, median, and the steps of hair and frame removal."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_quads, by_rows
from gpufeat.backends.planes import Counts, Planes


def gray(gpu: Launcher, rgb: Planes) -> Planes:
    out = gpu.planes(rgb.layout)
    grid, quads = by_quads(rgb.layout)
    gpu.launch("to_gray", grid, rgb.data, quads, out.data)
    return out


def median3(gpu: Launcher, planes: Planes) -> Planes:
    layout, out = planes.layout, gpu.planes(planes.layout, planes.channels)
    grid = by_rows(layout, planes.channels)
    gpu.launch("median3", grid, planes.data, layout.total, layout.table, out.data)
    return out


def extreme(gpu: Launcher, plane: Planes, taps: Counts, steps: Counts, largest: bool) -> Planes:
    layout, out = plane.layout, gpu.planes(plane.layout)
    footprint = gpu.ints(taps), len(taps), gpu.ints(steps)
    flip = 0 if largest else 255
    gpu.launch("extreme", by_rows(layout), plane.data, layout.table, *footprint, flip, out.data)
    return out


def trace_lines(
    gpu: Launcher,
    ridges: Planes,
    lines: Counts,
    steps: Counts,
    floor: int,
    misses: int,
    contrast: int,
) -> Planes:
    layout, marks = ridges.layout, gpu.xp.zeros(ridges.data.shape, np.uint8)
    shapes = gpu.ints(lines), len(lines), lines.shape[2], gpu.ints(steps)
    rule = floor, misses, contrast
    gpu.launch("trace_lines", by_rows(layout), ridges.data, layout.table, *shapes, *rule, marks)
    return ridges.holding(marks)


def inpaint(gpu: Launcher, rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
    layout = rgb.layout
    images = rgb.data, layout.total, holes.data, layout.table
    gpu.launch("inpaint", by_rows(layout), *images, gpu.ints(steps), reach)


def paint(gpu: Launcher, rgb: Planes, where: Planes, colours: Counts) -> None:
    layout = rgb.layout
    images = rgb.data, layout.total, where.data, layout.table
    gpu.launch("paint", blocks(layout.pixels, 8 * THREADS), *images, gpu.ints(colours))
