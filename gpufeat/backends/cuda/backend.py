"""The GPU's operations, gathered under the `Backend` interface."""

import weakref
from contextlib import AbstractContextManager
from typing import Any

from gpufeat.backends import stack_planes
from gpufeat.backends.cuda import (
    cleaning,
    convolution,
    glcm,
    hair,
    hashing,
    intake,
    ks,
    patches,
    percolation,
    pointwise,
    regions,
    relief,
    scales,
    sfta,
    stack,
    statistics,
    subregion,
    transfers,
    zones,
)
from gpufeat.backends.cuda.device import Device
from gpufeat.backends.cuda.launcher import Launcher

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


class CudaBackend(Launcher):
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
    gray = cleaning.gray
    median3 = cleaning.median3
    extreme = cleaning.extreme
    ridges = hair.ridges
    trace_lines = hair.trace_lines
    inpaint = hair.inpaint
    paint = cleaning.paint
    binomial = scales.binomial
    decimate = scales.decimate
    thumbnails = scales.thumbnails
    enlarge = scales.enlarge
    field_gray = patches.field_gray
    settle_ellipses = patches.settle_ellipses
    sample_ellipses = patches.sample_ellipses
    ring_distances = ks.ring_distances
    region_changes = subregion.region_changes
    largest_regions = regions.largest_regions
    fire_durations = percolation.fire_durations
    borders = sfta.borders
    channel_pairs = glcm.channel_pairs
    masked_pairs = glcm.masked_pairs
    lab = pointwise.lab
    local_patterns = pointwise.local_patterns
    bearings = relief.bearings
    relief = relief.relief
    zones = zones.zones
    histograms = statistics.histograms
    moments = statistics.moments
    erode = stack.erode
    dilate = stack.dilate
    median = stack.median
    blur = stack_planes.blur
    convolve = convolution.convolve
    label = stack.label
    region_sums = stack.region_sums
    histogram = stack_planes.histogram
