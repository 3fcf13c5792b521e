"""The GPU's operations, gathered under the `Backend` interface."""

import weakref
from contextlib import AbstractContextManager
from typing import Any

from gpufeat.backends import stack_planes
from gpufeat.backends.cuda import hashing, intake, transfers
from gpufeat.backends.cuda.counters import Counters
from gpufeat.backends.cuda.device import Device
from gpufeat.backends.cuda.filters import Filters
from gpufeat.backends.cuda.stack import ThumbnailOps

# While some batches wait for decisions on the host, others keep the card busy.
MIN_LANES, MAX_LANES = 3, 8
BYTES_PER_PIXEL = 70  # skin needs 62 at its peak; noise needs 100, and then batches halve
MAX_BATCH_PIXELS = 160_000_000  # the host's cost is by the batch, but it holds one for each lane
# Pinned bytes for each pixel of a batch. Beside the lanes' batches, one waits and one is filled.
FILE_BYTES, COUNT_BYTES, WAITING_BATCHES = 2, 1, 2
READ_AHEAD_BYTES = 2**28


def plan_batches(device_bytes: int, pinned_bytes: int) -> tuple[int, int]:
    """The number of lanes and the pixels of a batch, which fit both kinds of memory."""

    def pixels(lanes: int) -> int:
        pinned = FILE_BYTES * (lanes + WAITING_BATCHES) + COUNT_BYTES * lanes
        for_batches = max(pinned_bytes - READ_AHEAD_BYTES, READ_AHEAD_BYTES)
        return min(device_bytes // (BYTES_PER_PIXEL * lanes), for_batches // pinned)

    roomy = [
        lanes for lanes in range(MIN_LANES, MAX_LANES + 1) if pixels(lanes) >= MAX_BATCH_PIXELS
    ]
    return (roomy[-1], MAX_BATCH_PIXELS) if roomy else (MIN_LANES, pixels(MIN_LANES))


class CudaBackend(Filters, Counters, ThumbnailOps):
    least_images, batch_images = 256, 1024

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.name = f"cuda ({device.name})"
        self.pinned, self.adopt = device.pinned, device.adopt
        weakref.finalize(self, device.release).atexit = False
        lanes, self.batch_pixels = plan_batches(device.free_bytes(), device.budget.limit)
        self.lanes: int | None = lanes

    def lane(self) -> AbstractContextManager[Any]:
        return self.device.lane()

    upload = intake.upload
    hashes = hashing.hashes
    pack = transfers.pack
    blur = stack_planes.blur
    histogram = stack_planes.histogram
