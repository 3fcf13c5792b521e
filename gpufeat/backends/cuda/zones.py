"""Rings that follow a mask's border, cut into sectors."""

import numpy as np

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks, by_rows
from gpufeat.backends.planes import Counts, Planes


def zones(gpu: Launcher, mask: Planes, excluded: Planes, edges: Counts, axes: Counts) -> Planes:
    layout, out = mask.layout, gpu.planes(mask.layout)
    gaps = gpu.xp.empty(layout.total, np.int16)
    gpu.launch("column_gaps", blocks(layout.widths, THREADS), mask.data, layout.table, gaps)
    plan = layout.table, *gpu.tables(edges.astype(np.int32), axes)
    gpu.launch("number_zones", by_rows(layout), mask.data, gaps, excluded.data, *plan, out.data)
    return out
