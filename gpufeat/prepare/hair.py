"""Hair removal after DullRazor: dark ridges that run long and alone are filled from their sides.

Lengths are in pixels of an image whose long side is 600. Larger images take longer strides.
"""

from functools import reduce

import numpy as np

from gpufeat.backends.interface import Backend
from gpufeat.backends.planes import Counts, Layout, Planes

CLOSING_RADIUS = 5  # hair up to twice as wide is found
RIDGE_FLOOR = 8  # grey levels
LINE_RADIUS = 12
LINE_DIRECTIONS = 16
LINE_MISSES = 1
FLANK_DISTANCE = 5
FLANK_CONTRAST = 48  # in 16ths: pigment network has ridges beside its ridges, hair does not
INPAINT_REACH = 10


def _lines() -> Counts:
    along = np.arange(1, LINE_RADIUS + 1)
    along = np.concatenate([along[::-3], along[-2::-3], along[-3::-3]])  # spread: fail early
    along = np.column_stack([along, -along]).ravel()
    across = np.array([0, FLANK_DISTANCE, -FLANK_DISTANCE])[:, None]
    turns = np.exp(1j * np.pi * np.arange(LINE_DIRECTIONS) / LINE_DIRECTIONS)
    points = np.round(turns[:, None, None] * (along + 1j * across), 6)
    return np.rint(np.stack([points.imag, points.real], axis=-1)).astype(np.int64)


_ELEMENTS = [
    np.outer(np.arange(-CLOSING_RADIUS, CLOSING_RADIUS + 1), direction)
    for direction in ((0, 1), (1, 0), (1, 1), (1, -1))
]
_LINES = _lines()
_SQUARE = np.ascontiguousarray(np.argwhere(np.ones((3, 3))) - 1)


def strides(layout: Layout) -> Counts:
    return np.maximum((layout.sizes.max(axis=1) + 300) // 600, 1)


def find_hair(backend: Backend, gray: Planes) -> Planes:
    steps = strides(gray.layout)
    closings = (
        backend.extreme(backend.extreme(gray, element, steps, True), element, steps, False).data
        for element in _ELEMENTS
    )
    ridges = gray.holding(reduce(backend.xp.maximum, closings) - gray.data)
    lines = backend.trace_lines(ridges, _LINES, steps, RIDGE_FLOOR, LINE_MISSES, FLANK_CONTRAST)
    return backend.extreme(lines, _SQUARE, steps, True)


def remove_hair(backend: Backend, rgb: Planes) -> Planes:
    """Inpaint `rgb` in place, and return the mask of what was replaced."""
    hair = find_hair(backend, backend.gray(rgb))
    backend.inpaint(rgb, hair, strides(rgb.layout), INPAINT_REACH)
    return hair
