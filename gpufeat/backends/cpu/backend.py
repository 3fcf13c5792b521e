"""The CPU's operations, gathered under the `Backend` interface."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpufeat.backends import stack_planes
from gpufeat.backends.cpu import (
    cleaning,
    convolution,
    glcm,
    hair,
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
from gpufeat.backends.pending import at_once


def _on_gray(counter: Any) -> Any:
    """A compiled counter of one plane's pixels and layout, as an operation on `Planes`."""
    return staticmethod(
        at_once(lambda gray, *rest: counter(gray.data[0], gray.layout.table, *rest))
    )


class CpuBackend:
    name = "cpu"
    xp: Any = np
    lanes: int | None = None
    least_images = 1
    # Enough to spread the cost of NumPy's calls, and little enough to stay in the cache.
    batch_images = 64
    batch_pixels = 2_200_000

    def lane(self) -> AbstractContextManager[Any]:
        return nullcontext()

    to_device = to_host = constant = table = staticmethod(np.ascontiguousarray)
    fetch = staticmethod(at_once(np.ascontiguousarray))
    evaluate = staticmethod(stack.evaluate)
    upload = staticmethod(transfers.upload)
    pack = staticmethod(at_once(transfers.pack))
    gray = staticmethod(cleaning.gray)
    median3 = staticmethod(cleaning.median3)
    extreme = staticmethod(cleaning.extreme)
    ridges = staticmethod(hair.ridges)
    trace_lines = staticmethod(hair.trace_lines)
    inpaint = staticmethod(hair.inpaint)
    paint = staticmethod(cleaning.paint)
    binomial = staticmethod(scales.binomial)
    decimate = staticmethod(scales.decimate)
    thumbnails = staticmethod(scales.thumbnails)
    enlarge = staticmethod(scales.enlarge)
    field_gray = staticmethod(patches.field_gray)
    settle_ellipses = staticmethod(patches.settle_ellipses)
    sample_ellipses = staticmethod(patches.sample_ellipses)
    ring_distances = _on_gray(ks.ring_distances)
    region_changes = _on_gray(subregion.region_changes)
    largest_regions = _on_gray(regions.largest_regions)
    fire_durations = _on_gray(percolation.fire_durations)
    borders = _on_gray(sfta.borders)
    channel_pairs = staticmethod(at_once(glcm.channel_pairs))
    masked_pairs = staticmethod(at_once(glcm.masked_pairs))
    lab = staticmethod(pointwise.lab)
    local_patterns = staticmethod(pointwise.local_patterns)
    bearings = staticmethod(relief.bearings)
    relief = staticmethod(relief.relief)
    zones = staticmethod(zones.zones)
    histograms = staticmethod(at_once(statistics.histograms))
    moments = staticmethod(at_once(statistics.moments))
    erode = staticmethod(stack.erode)
    dilate = staticmethod(stack.dilate)
    median = staticmethod(stack.median)
    convolve = staticmethod(convolution.convolve)
    label = staticmethod(stack.label)
    region_sums = staticmethod(stack.region_sums)
    blur = stack_planes.blur
    histogram = stack_planes.histogram
