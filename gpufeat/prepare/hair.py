"""Hair removal after DullRazor: dark ridges that run long or alone are filled from their sides.

Lengths are in pixels of an image whose long side is 600. Larger images take longer strides.
Depths are in levels of `_LOG_GRAY`. docs/cleaning.md gives the reasons and the figures.
"""

from typing import NamedTuple

import numpy as np

from gpufeat.backends.interface import Backend
from gpufeat.backends.planes import Counts, Layout, Planes


class Strand(NamedTuple):
    """One kind of evidence for hair: an unbroken straight ridge."""

    radius: int
    directions: int
    depth: int
    contrast: int  # over its flanks, in 16ths: pigment network has ridges beside its ridges


STRANDS = (
    Strand(radius=12, directions=24, depth=10, contrast=128),  # curved or cut short, but alone
    Strand(radius=28, directions=32, depth=12, contrast=24),  # in a crowd, but longer than pigment
)
FLANK_DISTANCE = 4
SIDE_DISTANCES = (0, 4, 8, 12)  # hair as wide as the last is found
TANGLE_DEPTH = 30
TANGLE_TAPS = 3 * np.mgrid[-2:3, -2:3].reshape(2, -1).T.copy()
INPAINT_REACH = 10

# Hair takes away a share of the light, so in logarithms it is as deep on a lesion as on skin.
# The offset keeps the noise of black pixels from counting.
_LOG_GRAY = np.rint(255 * np.log1p(np.arange(256) / 60) / np.log1p(255 / 60)).astype(np.uint8)
_SIDES = [np.outer(SIDE_DISTANCES, way) for way in ((0, 1), (1, 0), (1, 1), (1, -1))]
_SQUARE = np.mgrid[-1:2, -1:2].reshape(2, -1).T.copy()


def _lines(strand: Strand) -> Counts:
    along = np.arange(1, strand.radius + 1)
    along = np.concatenate([along[::-3], along[-2::-3], along[-3::-3]])  # spread: fail early
    along = np.column_stack([along, -along]).ravel()
    across = np.array([0, FLANK_DISTANCE, -FLANK_DISTANCE])[:, None]
    turns = np.exp(1j * np.pi * np.arange(strand.directions) / strand.directions)
    points = np.round(turns[:, None, None] * (along + 1j * across), 6)
    return np.rint(np.stack([points.imag, points.real], axis=-1)).astype(np.int64)


_LINES = {strand: _lines(strand) for strand in STRANDS}


def strides(layout: Layout) -> Counts:
    return np.maximum((layout.sizes.max(axis=1) + 300) // 600, 1)


def _ridges(backend: Backend, gray: Planes, steps: Counts) -> Planes:
    """How much darker each pixel is than both its sides, in the direction where that is most.

    A closing would do much the same, but it finds a ridge wherever a vignette meets the edge.
    """
    xp = backend.xp
    light = gray.holding(xp.take(backend.to_device(_LOG_GRAY), gray.data))
    # Glints, scales and a scanner's bright border are too thin to count as a side.
    broad = backend.extreme(light, _SQUARE, steps, False)
    bridged = light.data
    for taps in _SIDES:
        sides = (backend.extreme(broad, side, steps, True).data for side in (taps, -taps))
        bridged = xp.maximum(bridged, xp.minimum(*sides))
    return gray.holding(bridged - light.data)


def find_hair(backend: Backend, gray: Planes) -> Planes:
    steps = strides(gray.layout)
    ridges = _ridges(backend, gray, steps)
    alone, long = (
        backend.trace_lines(ridges, lines, steps, strand.depth, 0, strand.contrast).data
        for strand, lines in _LINES.items()
    )
    strands = gray.holding(alone | long)
    # Crossings and curls are no straight lines, but they are deep, and next to one.
    nearby = backend.extreme(strands, TANGLE_TAPS, steps, True)
    hair = gray.holding(strands.data | (nearby.data & (ridges.data >= TANGLE_DEPTH)))
    return backend.extreme(hair, _SQUARE, steps, True)


def remove_hair(backend: Backend, rgb: Planes) -> Planes:
    """Inpaint `rgb` in place, and return the mask of what was replaced."""
    hair = find_hair(backend, backend.gray(rgb))
    backend.inpaint(rgb, hair, strides(rgb.layout), INPAINT_REACH)
    return hair
