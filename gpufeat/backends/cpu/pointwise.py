"""Lab and local binary patterns."""

import numpy as np

from gpufeat.backends.cpu.bits import Pixels, image_at
from gpufeat.backends.cpu.scales import Values
from gpufeat.backends.cpu.simd import as_type, load, minimum, store
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

CHUNK = 256


def lab(rgb: Planes, linear: Counts, matrix: Counts, roots: Counts) -> Planes:
    out = np.empty(rgb.data.shape, np.int16)
    _lab(rgb.data, rgb.layout.table, linear, matrix, roots.astype(np.int32), out)
    return rgb.holding(out)


@compiled
def _lab(
    rgb: Values, table: Counts, linear: Counts, matrix: Counts, roots: Counts, out: Values
) -> None:
    """Tables are looked up a pixel at a time, and the arithmetic between them in vectors."""
    light, cap = np.zeros((3, CHUNK), np.uint32), len(roots) - 1
    for i in range(len(table)):
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        for start in range(table[i, 0], stop, CHUNK):
            length = min(CHUNK, stop - start)
            for channel in range(3):
                for k in range(length):
                    code = np.uint8(rgb[channel, np.uint64(start + k)])
                    light[channel, k] = linear[i, channel, code]
            for k in range(0, length, 16):
                r, g, b = (
                    load(light, k, 16),
                    load(light, CHUNK + k, 16),
                    load(light, 2 * CHUNK + k, 16),
                )
                for row in range(3):
                    mixed = r * matrix[row, 0] + g * matrix[row, 1] + b * matrix[row, 2]
                    store(light, row * CHUNK + k, minimum(mixed + 2048 >> 12, cap))
            for row in range(3):
                for k in range(length):
                    light[row, k] = roots[light[row, k]]
            for k in range(0, length, 16):
                x, y = (
                    as_type(load(light, k, 16), np.int32),
                    as_type(load(light, CHUNK + k, 16), np.int32),
                )
                z, at = as_type(load(light, 2 * CHUNK + k, 16), np.int32), start + k
                store(out, at, (y - roots[0]) * 116 + 512 >> 10)
                store(out, out.shape[1] + at, (x - y) * 500 + 512 >> 10)
                store(out, 2 * out.shape[1] + at, (y - z) * 200 + 512 >> 10)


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
