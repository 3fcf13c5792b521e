"""Hair removal after DullRazor: dark ridges that run long or alone are filled from their sides.

Lengths are in pixels of an image whose long side is 600. Larger images take longer strides.
Depths are in levels of `_LOG_GRAY`. docs/reference/cleaning.md gives the reasons and the figures.
"""

from typing import NamedTuple

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import Backend
from gpufeat.backends.planes import Counts, Layout, Planes


class Strand(NamedTuple):
    """One kind of evidence for hair: an unbroken straight ridge."""

    radius: int
    directions: int
    depth: int
    contrast: int  # over its flanks, in 16ths: pigment network has ridges beside its ridges
    flank: int  # their distance


STRANDS = (
    Strand(radius=12, directions=24, depth=5, contrast=160, flank=4),  # curved or faint, but alone
    Strand(radius=28, directions=32, depth=16, contrast=48, flank=6),  # in a crowd, but long
)
SIDE_SPACING = 4  # hair up to RIDGE_TAPS times as wide is found
TANGLE_DEPTH = 30
TANGLE_RADIUS, TANGLE_SPACING = 2, 3
INPAINT_REACH = 10

# Hair takes away a share of the light, so in logarithms it is as deep on a lesion as on skin.
# The offset keeps the noise of black pixels from counting.
_LOG_GRAY = np.rint(255 * np.log1p(np.arange(256) / 60) / np.log1p(255 / 60)).astype(np.int64)


def _lines(strand: Strand) -> Counts:
    along = np.arange(1, strand.radius + 1)
    along = np.concatenate([along[::-3], along[-2::-3], along[-3::-3]])  # spread: fail early
    along = np.column_stack([along, -along]).ravel()
    across = np.array([0, strand.flank, -strand.flank])[:, None]
    turns = np.exp(1j * np.pi * np.arange(strand.directions) / strand.directions)
    points = np.round(turns[:, None, None] * (along + 1j * across), 6)
    return np.rint(np.stack([points.imag, points.real], axis=-1)).astype(np.int64)


_LINES = {strand: _lines(strand) for strand in STRANDS}


def strides(layout: Layout) -> Counts:
    return np.maximum((layout.sizes.max(axis=1) + 300) // 600, 1)


def find_hair(backend: Backend, gray: Planes) -> Planes:
    steps = strides(gray.layout)
    # Glints, scales and a scanner's bright border are too thin to count as a side. A closing
    # would do much the same as `ridges`, but finds one wherever a vignette meets the edge.
    broad = backend.extreme(gray, 1, steps, False)
    ridges = backend.ridges(gray, broad, SIDE_SPACING * steps, _LOG_GRAY)
    strands = gray.holding(backend.xp.zeros(gray.data.shape, np.uint8))
    for strand, lines in _LINES.items():
        backend.trace_lines(ridges, lines, steps, strand.depth, strand.contrast, strands)
    # Crossings and curls are no straight lines, but they are deep, and next to one.
    nearby = backend.extreme(strands, TANGLE_RADIUS, TANGLE_SPACING * steps, True)
    hair = lazy(nearby.data) & (lazy(ridges.data) >= TANGLE_DEPTH) | strands.data
    return backend.extreme(gray.holding(backend.evaluate(hair)), 1, steps, True)


def remove_hair(backend: Backend, rgb: Planes) -> Planes:
    """Inpaint `rgb` in place, and return the mask of what was replaced."""
    hair = find_hair(backend, backend.gray(rgb))
    backend.inpaint(rgb, hair, strides(rgb.layout), INPAINT_REACH)
    return hair
