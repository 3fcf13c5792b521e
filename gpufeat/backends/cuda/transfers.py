"""Images into planes, and masks out as bits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.device import STAGING_BYTES
from gpufeat.backends.cuda.launcher import WARPS, Launcher, by_quads, by_rows
from gpufeat.backends.gather import gather
from gpufeat.backends.pending import Pending, eager
from gpufeat.backends.planes import Counts, Layout, Planes, groups, starts_of
from gpufeat.backends.stack import Array
from gpufeat.jit import compiled


def upload(gpu: Launcher, images: Sequence[NDArray[np.uint8]]) -> Planes:
    layout = Layout(np.array([image.shape[:2] for image in images]), gpu.table)
    starts, interleaved = 3 * layout.offsets, gpu.xp.empty(3 * layout.total, np.uint8)
    for part in groups(starts, STAGING_BYTES):
        first, stop = int(starts[part.start]), int(starts[part.stop])
        with gpu.device.staged(interleaved[first:stop]) as pinned:
            gather(images[part], starts[part] - first, pinned)
    rgb = gpu.planes(layout, 3)
    grid, quads = by_quads(layout)
    gpu.launch("split_channels", grid, interleaved, quads, rgb.data)
    return rgb


def pack(gpu: Launcher, mask: Planes) -> Pending[NDArray[np.uint32]]:
    layout, starts = mask.layout, mask.layout.word_starts()
    words = gpu.xp.empty(int(starts[-1]), np.uint32)
    gpu.launch("pack_rows", by_rows(layout), mask.data, layout.table, gpu.table(starts), words)
    return fetch_as_runs(gpu, words, starts)


@eager
async def fetch_as_runs(gpu: Launcher, array: Array, starts: Counts) -> NDArray[Any]:
    """`fetch` for 32-bit values that mostly repeat the one before, at the cost of a second wait.

    A warp takes each of the pieces that begin at `starts`.
    """
    count = len(starts) - 1
    grid, pieces = (-(-count // WARPS), 1, 1), (array.view(np.uint32), gpu.table(starts), count)
    gpu.launch("count_runs", grid, *pieces, counts := gpu.xp.empty(count, np.int32))
    firsts = starts_of(await gpu.counts(counts))
    runs = gpu.xp.empty((int(firsts[-1]), 2), np.uint32)
    gpu.launch("list_runs", grid, *pieces, gpu.table(firsts), runs)
    return _expanded(await gpu.fetch(runs), firsts, starts).view(array.dtype).reshape(array.shape)


@compiled
def _expanded(runs: NDArray[np.uint32], firsts: Counts, starts: Counts) -> NDArray[np.uint32]:
    """A run is its place in its piece, and its word."""
    words = np.empty(starts[-1], np.uint32)
    for piece in range(len(starts) - 1):
        stop = starts[piece + 1]
        for run in range(firsts[piece + 1] - 1, firsts[piece] - 1, -1):
            start, word = min(starts[piece] + runs[run, 0], stop), runs[run, 1]
            for at in range(start, stop):
                words[np.uint64(at)] = word
            stop = start
    return words
