"""The steps of hair removal."""

import numpy as np

from gpufeat.backends.cuda.bits import threshold
from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks, by_rows
from gpufeat.backends.planes import Counts, Planes


def ridges(gpu: Launcher, gray: Planes, sides: Planes, steps: Counts, scale: Counts) -> Planes:
    layout, out = gray.layout, gpu.planes(gray.layout)
    tables = layout.table, gpu.ints(steps), gpu.constant(scale.astype(np.int32))
    gpu.launch("ridges", by_rows(layout), gray.data, sides.data, *tables, out.data)
    return out


def trace_lines(
    gpu: Launcher,
    ridges: Planes,
    lines: Counts,
    steps: Counts,
    depth: int,
    contrast: int,
    marks: Planes,
) -> None:
    deep = threshold(gpu, ridges, np.array([(image, depth, 255) for image in range(len(steps))]))
    taps = gpu.constant(lines.astype(np.int32))
    shapes = taps, len(lines), lines.shape[2], gpu.ints(steps), contrast
    grid = blocks(deep.tiles, WARPS)
    gpu.launch("trace_lines", grid, ridges.data, deep.table, deep.bits, *shapes, marks.data)


def inpaint(gpu: Launcher, rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
    layout = rgb.layout
    images = rgb.data, layout.total, holes.data, layout.table
    gpu.launch("inpaint", by_rows(layout), *images, gpu.ints(steps), reach)
