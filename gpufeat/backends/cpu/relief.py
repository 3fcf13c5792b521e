"""Lines, dots and their bearings."""

import numpy as np

from gpufeat.backends.cpu.bits import image_at
from gpufeat.backends.cpu.scales import Values
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined


def relief(plane: Planes, cap: int) -> Planes:
    out = np.empty((6, plane.layout.total), np.int16)
    _relief(plane.data[0], plane.layout.table, np.int16(cap), out)
    return plane.holding(out)


@inlined
def _axis(one: int, other: int, centre: int, cap: np.int16) -> tuple[np.int16, np.int16]:
    """How far the centre lies below both, and above both. 16 bits keep the vectors wide."""
    below, above = np.int16(min(one, other) - centre), np.int16(centre - max(one, other))
    return min(max(below, np.int16(0)), cap), min(max(above, np.int16(0)), cap)


@compiled
def _relief(flat: Values, table: Counts, cap: np.int16, out: Values) -> None:
    for i in range(len(table)):
        plane = image_at(flat, table, i)
        height, width = plane.shape
        padded = np.empty((height + 4, width + 4), np.int16)
        for y in range(height + 4):
            row, source = padded[y], plane[min(max(y - 2, 0), height - 1)]
            for x in range(width):
                row[x + 2] = source[x]
            row[0] = row[1] = source[0]
            row[width + 2] = row[width + 3] = source[width - 1]
        for y in range(height):
            a, b, c, d, e = padded[y], padded[y + 1], padded[y + 2], padded[y + 3], padded[y + 4]
            at = table[i, 0] + y * width
            line, dot, gap, hole = out[0, at:], out[1, at:], out[2, at:], out[3, at:]
            cosine, sine = out[4, at:], out[5, at:]
            for x in range(width):
                low0, high0 = _axis(c[x + 4], c[x], c[x + 2], cap)
                low1, high1 = _axis(d[x + 4], b[x], c[x + 2], cap)
                low2, high2 = _axis(e[x + 3], a[x + 1], c[x + 2], cap)
                low3, high3 = _axis(e[x + 2], a[x + 2], c[x + 2], cap)
                low4, high4 = _axis(e[x + 1], a[x + 3], c[x + 2], cap)
                low5, high5 = _axis(d[x], b[x + 4], c[x + 2], cap)
                low6, high6 = _axis(e[x + 4], a[x], c[x + 2], cap)
                low7, high7 = _axis(e[x], a[x + 4], c[x + 2], cap)
                line[x] = 8 * max(low0, low1, low2, low3, low4, low5)
                dot[x] = 8 * min(low0, low1, low2, low3, low4, low5, low6, low7)
                gap[x] = 8 * max(high0, high1, high2, high3, high4, high5)
                hole[x] = 8 * min(high0, high1, high2, high3, high4, high5, high6, high7)
                first, second = low1 + high1 - low4 - high4, low2 + high2 - low5 - high5
                cosine[x] = 4 * (low0 + high0 - low3 - high3) + 2 * (first - second)
                sine[x] = np.int16(7 * (first + second)) >> 1


def bearings(plane: Planes) -> Planes:
    out = np.empty((2, plane.layout.total), np.int16)
    _bearings(plane.data[0], plane.layout.table, out)
    return plane.holding(out)


@compiled
def _bearings(flat: Values, table: Counts, out: Values) -> None:
    for i in range(len(table)):
        plane = image_at(flat, table, i)
        height, width = plane.shape
        for y, x in np.ndindex(height, width):
            dx = plane[y, min(x + 1, width - 1)] - plane[y, max(x - 1, 0)]
            dy = plane[min(y + 1, height - 1), x] - plane[max(y - 1, 0), x]
            at, square = table[i, 0] + y * width + x, max(dx * dx + dy * dy, 1)
            # Numerators stay positive, since C++ and Python round others differently.
            out[0, at] = 256 * (square + dx * dx - dy * dy) // square - 256
            out[1, at] = 256 * (square + 2 * dx * dy) // square - 256
