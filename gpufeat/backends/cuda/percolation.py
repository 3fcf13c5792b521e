"""Fires on bit planes."""

import numpy as np

from gpufeat.backends.cuda.bits import threshold
from gpufeat.backends.cuda.launcher import Launcher
from gpufeat.backends.cuda.regions import measure
from gpufeat.backends.expressions import lazy
from gpufeat.backends.pending import eager
from gpufeat.backends.planes import Counts, Planes


@eager
async def fire_durations(gpu: Launcher, gray: Planes, ranges: Counts) -> Counts:
    xp, planes = gpu.xp, threshold(gpu, gray, ranges)
    runs = await gpu.counts(planes.run_counts)
    burnt = xp.zeros(planes.bits.shape, np.uint32)
    areas = measure(gpu, planes, runs, gray.layout.total, burnt)
    durations = gpu.evaluate(lazy(areas) > 0, dtype=np.int32)  # the ignition
    scratch = xp.empty(burnt.shape, np.uint32), xp.empty(3 * int(planes.tiles.sum()), np.int32)
    gpu.launch("burn", (1, len(ranges), 1), planes.table, planes.bits, burnt, *scratch, durations)
    del planes, burnt, scratch  # other families go on meanwhile
    return await gpu.counts(durations)
