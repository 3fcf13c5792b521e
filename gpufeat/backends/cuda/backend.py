"""The GPU's operations, gathered under the `Backend` interface."""

from contextlib import AbstractContextManager
from typing import Any

from gpufeat.backends import stack_planes
from gpufeat.backends.cuda import (
    cleaning,
    glcm,
    hair,
    ks,
    percolation,
    pointwise,
    regions,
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

LANES = 6  # while one batch waits for a decision on the host, others keep the card busy
BYTES_PER_PIXEL = 80  # a batch's peak, with room for the pool's fragments
MAX_BATCH_PIXELS = (
    110_000_000  # the host's cost is by the batch, but it holds a batch for each lane
)


class CudaBackend(Launcher):
    lanes: int | None = LANES
    batch_images = 1024

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.name = f"cuda ({device.name})"
        self.batch_pixels = min(MAX_BATCH_PIXELS, device.free_bytes() // (LANES * BYTES_PER_PIXEL))

    def lane(self) -> AbstractContextManager[Any]:
        return self.device.lane()

    upload = transfers.upload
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
    ring_distances = ks.ring_distances
    region_changes = subregion.region_changes
    largest_regions = regions.largest_regions
    fire_durations = percolation.fire_durations
    borders = sfta.borders
    channel_pairs = glcm.channel_pairs
    masked_pairs = glcm.masked_pairs
    lab = pointwise.lab
    local_patterns = pointwise.local_patterns
    zones = zones.zones
    histograms = statistics.histograms
    moments = statistics.moments
    erode = stack.erode
    dilate = stack.dilate
    median = stack.median
    blur = stack_planes.blur
    label = stack.label
    region_sums = stack.region_sums
    histogram = stack_planes.histogram
