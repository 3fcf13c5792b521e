"""Lab and local binary patterns."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_rows
from gpufeat.backends.planes import Counts, Planes


def lab(gpu: Launcher, rgb: Planes, linear: Counts, matrix: Counts, roots: Counts) -> Planes:
    layout, out = rgb.layout, gpu.planes(rgb.layout, 3, np.int16)
    constants = (gpu.constant(table.astype(np.int32)) for table in (matrix, roots))
    tables = gpu.to_device(linear), *constants, len(roots) - 1
    grid = blocks(layout.pixels, 8 * THREADS)
    gpu.launch("to_lab", grid, rgb.data, layout.total, layout.table, *tables, out.data)
    return out


def local_patterns(gpu: Launcher, plane: Planes) -> Planes:
    layout, out = plane.layout, gpu.planes(plane.layout)
    gpu.launch("local_patterns", by_rows(layout), plane.data, layout.table, out.data)
    return out
