"""Lab and local binary patterns."""

import numpy as np

from gpufeat.backends.cpu.bits import Pixels, image_at
from gpufeat.backends.cpu.scales import Values
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined


def lab(rgb: Planes, linear: Counts, matrix: Counts, roots: Counts) -> Planes:
    out = np.empty_like(rgb.data)
    _lab(rgb.data, rgb.layout.table, linear, matrix, roots.astype(np.int32), out)
    return rgb.holding(out)


@compiled
def _lab(
    rgb: Values, table: Counts, linear: Counts, matrix: Counts, roots: Counts, out: Values
) -> None:
    (xr, xg, xb), (yr, yg, yb), (zr, zg, zb) = matrix[0], matrix[1], matrix[2]
    cap = len(roots) - 1
    for i in range(len(table)):
        for p in range(np.uint64(table[i, 0]), np.uint64(table[i, 0] + table[i, 1] * table[i, 2])):
            r, g = linear[i, 0, np.uint8(rgb[0, p])], linear[i, 1, np.uint8(rgb[1, p])]
            b = linear[i, 2, np.uint8(rgb[2, p])]
            x = roots[np.uint64(min(xr * r + xg * g + xb * b + 2048 >> 12, cap))]
            y = roots[np.uint64(min(yr * r + yg * g + yb * b + 2048 >> 12, cap))]
            z = roots[np.uint64(min(zr * r + zg * g + zb * b + 2048 >> 12, cap))]
            out[0, p] = 116 * (y - roots[0]) + 512 >> 10
            out[1, p] = 500 * (x - y) + 512 >> 10
            out[2, p] = 200 * (y - z) + 512 >> 10


def local_patterns(plane: Planes) -> Planes:
    out = np.empty((1, plane.layout.total), np.uint8)
    _local_patterns(plane.data[0], plane.layout.table, out[0])
    return plane.holding(out)


@inlined
def _diagonal(corner: int, sides: int) -> bool:
    """The sign of the bilinear point between them, from differences; 13860 / 33461 is √2 - 1."""
    return bool(np.int32(33461 * corner + 13860 * sides) >= 0)


@compiled
def _local_patterns(flat: Values, table: Counts, out: Pixels) -> None:
    for i in range(len(table)):
        plane, codes = image_at(flat, table, i), image_at(out, table, i)
        height, width = plane.shape
        padded = np.empty((height, width + 2), np.int16)
        for y in range(height):
            padded[y, 0], padded[y, -1] = plane[y, 0], plane[y, -1]
            for x in range(width):
                padded[y, x + 1] = plane[y, x]
        for y in range(height):
            above, row, below = padded[max(y - 1, 0)], padded[y], padded[min(y + 1, height - 1)]
            line = codes[y]
            for x in range(width):
                centre = row[x + 1]
                east, west = row[x + 2] - centre, row[x] - centre
                north, south = above[x + 1] - centre, below[x + 1] - centre
                line[x] = (
                    (east >= 0)
                    | _diagonal(above[x + 2] - centre, north + east) << 1
                    | (north >= 0) << 2
                    | _diagonal(above[x] - centre, north + west) << 3
                    | (west >= 0) << 4
                    | _diagonal(below[x] - centre, south + west) << 5
                    | (south >= 0) << 6
                    | _diagonal(below[x + 2] - centre, south + east) << 7
                )
