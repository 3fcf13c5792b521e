"""Ink marks and coloured stickers, which must pass neither for skin nor for lesion."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.stack import Array, StackOps
from gpufeat.prepare.field import Fields
from gpufeat.prepare.regions import EDGE, MEDIUM, RADIUS_SQUARED, SMALL, per_image
from gpufeat.prepare.skin import BRIGHTNESS

# In levels of colours that are scaled to make the skin a grey of BRIGHTNESS.
COLD = 30  # blue or green over red, or blue over green
VIVID_RED = 110
FLAT = 10  # grey levels across a small disc

# Lesions can be blue or orange too, so a region's central pixels vote for keeping it.
CENTRAL = (80 * np.maximum(1 - RADIUS_SQUARED / 0.04, 0) ** 2).astype(np.int32) - 1


def find_markers(ops: StackOps, planes: Array, fields: Fields, skins: Array) -> Array:
    """A bool stack, from smoothed R, G and B stacks and their (n, 3, 4) fitted skins."""
    balance = 64 * BRIGHTNESS / (np.maximum(skins[:, :, 0], 0) + 10)
    factors, seen = per_image(ops, balance.T, np.int32), [lazy(planes[k]) for k in range(3)]
    red, green, blue = (seen[k] * factors[k] >> 6 for k in range(3))
    central = lazy(ops.constant(CENTRAL))

    cold = (np.maximum(green, blue) - red > COLD) | (blue - green > COLD)
    cold = cold & (np.maximum(seen[1], seen[2]) > seen[0])
    cold = lazy(ops.region_sums(ops.label(cold), cold * central)) < 0

    # Red, orange and yellow are also a lesion's colours, so these must be flat and reach the edge.
    warm = (red > VIVID_RED) & (blue * 16 < red * 9)
    warm = warm & (lazy(ops.dilate(planes[1], SMALL)) - ops.erode(planes[1], SMALL) < FLAT)
    edge = ~fields.shrunk(2).stack(ops) | ops.constant(EDGE)
    votes = edge.astype(np.int32) - np.maximum(central, 0)
    warm = lazy(ops.region_sums(ops.label(warm), votes)) > 10
    return ops.dilate(cold | warm, MEDIUM)
