"""Lab and local binary patterns."""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.cpu.scales import Values, with_edges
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
    rgb: Pixels, table: Counts, linear: Counts, matrix: Counts, roots: Counts, out: Values
) -> None:
    """Tables are looked up a pixel at a time, and the arithmetic between them in vectors."""
    light, cap = np.zeros((3, CHUNK), np.uint32), len(roots) - 1
    for i in range(len(table)):
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        for start in range(table[i, 0], stop, CHUNK):
            length = min(CHUNK, stop - start)
            for channel in range(3):
                for k in range(length):
                    light[channel, k] = linear[i, channel, rgb[channel, np.uint64(start + k)]]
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
def _widened(data: Values, start: int) -> Any:
    return as_type(load(data, start, 16), np.int32)


@compiled
def _local_patterns(flat: Values, table: Counts, out: Pixels) -> None:
    for i in range(len(table)):
        height, width, pitch = table[i, 1], table[i, 2], table[i, 2] + 2
        padded, steps = with_edges(flat, table, i, np.int64(1)), (1, -pitch, -1, pitch, 1)
        for y in range(height):
            for x in range(0, width, 16):
                at = (y + 1) * pitch + x + 1
                centre = _widened(padded, at)
                code = centre * 0
                for k in range(4):
                    side = _widened(padded, at + steps[k]) - centre
                    sides = side + _widened(padded, at + steps[k + 1]) - centre
                    corner = _widened(padded, at + steps[k] + steps[k + 1]) - centre
                    # The sign of the bilinear point between them; 13860 / 33461 is √2 - 1.
                    between = as_type(corner * 33461 + sides * 13860 >= 0, np.int32)
                    code |= (as_type(side >= 0, np.int32) | between << 1) << 2 * k
                store(out, table[i, 0] + y * width + x, code)  # the next row covers any excess
