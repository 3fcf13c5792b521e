"""Steps on stacks of masks that the frame finder and the segmenters share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps


def disc(radius: int) -> NDArray[np.bool_]:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return x * x + y * y <= radius * (radius + 1)


SMALL, MEDIUM, LARGE = disc(2), disc(4), disc(5)

# Pixel centres, from -1 at one edge to 1 at the other.
AXIS = (2 * np.arange(THUMBNAIL) + 1) / THUMBNAIL - 1
RADIUS_SQUARED = AXIS[:, None] ** 2 + AXIS**2
CENTRALITY = (1 + 255 * np.maximum(1 - RADIUS_SQUARED / 1.2, 0) ** 4).astype(np.int32)
EDGE = np.pad(np.zeros((THUMBNAIL - 2, THUMBNAIL - 2), np.bool_), 1, constant_values=True)
RASTER_ORDER = np.arange(1, EDGE.size + 1, dtype=np.int16).reshape(EDGE.shape)


def per_image(ops: StackOps, values: NDArray[Any], dtype: type) -> Array:
    """One host value for each image, or for each channel of each, as an operand for a stack."""
    return ops.to_device(values.astype(dtype)[..., None, None])


def opened(ops: StackOps, stack: Array, footprint: NDArray[np.bool_]) -> Array:
    return ops.dilate(ops.erode(stack, footprint), footprint)


def reaching(ops: StackOps, mask: Array, seeds: Array) -> Array:
    """An expression for the 4-connected regions of a mask that hold a seed."""
    return lazy(ops.region_sums(ops.label(mask), (lazy(mask) & seeds).astype(np.int32))) > 0


def filled(ops: StackOps, mask: Array) -> Array:
    return ~reaching(ops, ~lazy(mask), ops.constant(EDGE))


def most_central(ops: StackOps, mask: Array) -> Array:
    """The region with the most pixels near the centre; of equals, the last in raster order."""
    labels, mask, order = ops.label(mask), lazy(mask), lazy(ops.constant(RASTER_ORDER))
    sums = ops.region_sums(labels, mask * ops.constant(CENTRALITY))
    best = mask & (lazy(sums) == ops.xp.max(sums, axis=(1, 2))[:, None, None])
    last = order == ops.xp.max(ops.evaluate(best * order), axis=(1, 2))[:, None, None]
    return lazy(ops.region_sums(labels, last.astype(np.int32))) > 0


def soft_outline(ops: StackOps, mask: Array) -> Array:
    """One smooth region without holes, as uint8 levels that cross 128 at its outline."""
    # Blurring can cut a neck or close a bay, so the region is chosen after it.
    return one_region(ops, ops.blur(ops.blur(lazy(mask).astype(np.uint8) * 255)))


def one_region(ops: StackOps, soft: Array) -> Array:
    """The uint8 levels of the most central region that reaches 128, with its holes filled."""
    inside = lazy(soft) >= 128
    region = filled(ops, most_central(ops, inside))
    soft = np.where(region == inside, lazy(soft), region.astype(np.uint8) * 255)
    return ops.evaluate(soft * ops.dilate(region, SMALL))
