"""The GPU's operations, gathered under the `Backend` interface."""

import weakref
from contextlib import AbstractContextManager
from typing import Any

from gpufeat.backends import stack_planes
from gpufeat.backends.cuda import hashing, intake, transfers
from gpufeat.backends.cuda.counters import Counters
from gpufeat.backends.cuda.device import Device
from gpufeat.backends.cuda.filters import Filters
from gpufeat.backends.cuda.pinned import BUDGET_BYTES
from gpufeat.backends.cuda.stack import ThumbnailOps

LANE_PINNED_BYTES = 146 * 2**20  # for the tables, counts and staging of `batch_images` images
# While some batches wait for decisions on the host, others keep the card busy.
MIN_LANES, MAX_LANES = 3, BUDGET_BYTES // LANE_PINNED_BYTES
BYTES_PER_PIXEL = 70  # skin needs 62 at its peak; noise needs 100, and then batches halve
MAX_BATCH_PIXELS = 160_000_000  # the host's cost is by the batch, but it holds one for each lane


class CudaBackend(Filters, Counters, ThumbnailOps):
    least_images, batch_images = 256, 640

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.name = f"cuda ({device.name})"
        self.pinned, self.adopt = device.file_budget.empty, device.adopt
        weakref.finalize(self, device.release).atexit = False
        room = device.free_bytes() // BYTES_PER_PIXEL
        lanes = min(max(room // MAX_BATCH_PIXELS, MIN_LANES), MAX_LANES)
        self.lanes: int | None = lanes
        self.batch_pixels = min(room // lanes, MAX_BATCH_PIXELS)
        device.file_budget.limit = (MAX_LANES - lanes) * LANE_PINNED_BYTES
        device.budget.limit = BUDGET_BYTES - device.file_budget.limit

    def lane(self) -> AbstractContextManager[Any]:
        return self.device.lane()

    upload = intake.upload
    hashes = hashing.hashes
    pack = transfers.pack
    blur = stack_planes.blur
    histogram = stack_planes.histogram
