"""Lines, dots and their bearings."""

import numpy as np

from gpufeat.backends.cuda.launcher import Launcher, by_rows
from gpufeat.backends.planes import Planes


def relief(gpu: Launcher, plane: Planes, cap: int) -> Planes:
    layout, out = plane.layout, gpu.planes(plane.layout, 6, np.int16)
    gpu.launch("relief", by_rows(layout), plane.data, layout.table, cap, out.data, layout.total)
    return out


def bearings(gpu: Launcher, plane: Planes) -> Planes:
    layout, out = plane.layout, gpu.planes(plane.layout, 2, np.int16)
    gpu.launch("bearings", by_rows(layout), plane.data, layout.table, out.data, layout.total)
    return out
