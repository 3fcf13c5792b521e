"""Lines, dots and their bearings."""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import image_at
from gpufeat.backends.cpu.scales import Values, with_edges
from gpufeat.backends.cpu.simd import load, maximum, minimum, store
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

LANES = 32
COSINES, SINES = (4, 2, -2, -4, -2, 2), (0, 7, 7, 0, -7, -7)  # of twice the six axes' angles


def relief(plane: Planes, cap: int) -> Planes:
    out = np.empty((6, plane.layout.total), np.int16)
    _relief(plane.data[0], plane.layout.table, np.int16(cap), out)
    return plane.holding(out)


@inlined
def _axis(padded: Values, at: int, step: int, cap: np.int16) -> tuple[Any, Any]:
    """How far each centre lies below both ends, and above both."""
    one, other = load(padded, at + step, LANES), load(padded, at - step, LANES)
    centre = load(padded, at, LANES)
    below, above = minimum(one, other) - centre, centre - maximum(one, other)
    return minimum(maximum(below, 0), cap), minimum(maximum(above, 0), cap)


@compiled
def _relief(flat: Values, table: Counts, cap: np.int16, out: Values) -> None:
    """A row's last vector spills into the next row, which is written after it."""
    for i in range(len(table)):
        height, width, pitch = table[i, 1], table[i, 2], table[i, 2] + 4
        padded = with_edges(flat, table, i, np.int64(2))
        steps = 2, pitch + 2, 2 * pitch + 1, 2 * pitch, 2 * pitch - 1, pitch - 2
        for y in range(height):
            for x in range(0, width, LANES):
                at = (y + 2) * pitch + x + 2
                low, high = _axis(padded, at, 2 * pitch + 2, cap)
                dot, hole = _axis(padded, at, 2 * pitch - 2, cap)
                dot, hole = minimum(dot, low), minimum(hole, high)
                line = gap = cosine = sine = low * 0
                for axis in range(6):
                    low, high = _axis(padded, at, steps[axis], cap)
                    line, gap = maximum(line, low), maximum(gap, high)
                    dot, hole = minimum(dot, low), minimum(hole, high)
                    cosine += (low + high) * COSINES[axis]
                    sine += (low + high) * SINES[axis]
                planes = line * 8, dot * 8, gap * 8, hole * 8, cosine, sine >> 1
                for k in range(6):
                    store(out, k * out.shape[1] + table[i, 0] + y * width + x, planes[k])


def bearings(plane: Planes) -> Planes:
    out = np.empty((2, plane.layout.total), np.int16)
    _bearings(plane.data[0], plane.layout.table, out)
    return plane.holding(out)


@compiled
def _bearings(flat: Values, table: Counts, out: Values) -> None:
    for i in range(len(table)):
        plane = image_at(flat, table, i)
        height, width = plane.shape
        for p in range(height * width):
            y, x = divmod(p, width)
            dx = plane[y, min(x + 1, width - 1)] - plane[y, max(x - 1, 0)]
            dy = plane[min(y + 1, height - 1), x] - plane[max(y - 1, 0), x]
            at, square = table[i, 0] + y * width + x, max(dx * dx + dy * dy, 1)
            # Numerators stay positive, since C++ and Python round others differently.
            out[0, at] = 256 * (square + dx * dx - dy * dy) // square - 256
            out[1, at] = 256 * (square + 2 * dx * dy) // square - 256
