"""Images into planes, and masks out as bits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.device import STAGING_BYTES
from gpufeat.backends.cuda.launcher import Launcher, by_quads, by_rows
from gpufeat.backends.gather import gather
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Layout, Planes, groups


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
    return gpu.fetch(words)
