"""Co-occurrence counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import FULL, ONE, Pixels, image_at, lowest_one
from gpufeat.backends.cpu.simd import arange, as_type, bits, lanes, load, store, where
from gpufeat.backends.interface import PAIR_CELLS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

Pairs = NDArray[np.int32]

NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))
OUTSIDE = 64  # a level beyond those of a mask's pixels


def channel_pairs(rgb: Planes) -> Pairs:
    return _channel_pairs(rgb.data, rgb.layout.table)


@inlined
def _levels(flat: Pixels, start: int) -> Any:
    return as_type(load(flat, start, 64), np.uint16) >> 5


@compiled
def _channel_pairs(rgb: Pixels, table: Counts) -> Pairs:
    """An inner pixel's level and its four neighbours' make one code. Most pixels have the code of
    the one before, so each run of codes is counted once."""
    pairs = np.zeros((len(table), 3, 4, 8, 8), np.int32)
    joint, codes = np.zeros(8**5, np.int32), np.empty(64, np.uint16)
    for i in range(len(table)):
        height, width = table[i, 1], table[i, 2]
        for channel in range(3):
            flat, counts = rgb[channel], pairs[i, channel]
            for y in range(1, height):
                for x in range(1, width - 1, 64):
                    p, length = table[i, 0] + y * width + x, min(64, width - 1 - x)
                    code = _levels(flat, p) << 12 | _levels(flat, p + 1) << 9
                    for k in range(3):
                        code |= _levels(flat, p - width - 1 + k) << 3 * k
                    store(codes, 0, code)
                    ends = bits(code != lanes(code, 1, 64, 1)) | ONE << np.uint64(length - 1)
                    ends, before = ends & FULL >> np.uint64(64 - length), -1
                    while ends:
                        end = lowest_one(ends)
                        joint[codes[np.uint64(end)]] += end - before
                        ends, before = ends & ends - ONE, end
            plane = image_at(flat, table, i)
            for y in range(height):
                for x in range(0, width, width - 1 if y else 1):  # the pixels on the edge
                    for direction, (dy, dx) in enumerate(NEIGHBOURS):
                        if y + dy >= 0 and 0 <= x + dx < width:
                            counts[direction, plane[y, x] >> 5, plane[y + dy, x + dx] >> 5] += 1
            for start in range(0, 8**5, 64):
                seen = bits(load(joint, start, 64) != 0)
                while seen:
                    found, seen = start + lowest_one(seen), seen & seen - ONE
                    for direction in range(4):
                        neighbour = found >> 9 - 3 * direction & 7
                        counts[direction, found >> 12, neighbour] += joint[found]
                    joint[found] = 0
    return pairs


def masked_pairs(gray: Planes, mask: Planes) -> Pairs:
    return _masked_pairs(gray.data[0], mask.data[0], gray.layout.table)


@compiled
def _masked_pairs(gray: Pixels, mask: Pixels, table: Counts) -> Pairs:
    pairs = np.empty((len(table), 4, PAIR_CELLS), np.int32)
    for i in range(len(table)):
        offset, height, width = table[i, 0], table[i, 1], table[i, 2]
        counts, pitch = np.zeros((4, 64, OUTSIDE + 1), np.int32), width + 66
        levels = np.empty(2 * pitch, np.uint8)  # of this row and the one above, between margins
        levels[:] = OUTSIDE
        for y in range(height):
            row, above = y % 2 * pitch + 1, (1 - y % 2) * pitch + 1
            for x in range(0, width, 64):
                inside = load(mask, offset + y * width + x, 64) != 0
                inside &= arange(64, np.uint8) < min(width - x, 64)
                own = load(gray, offset + y * width + x, 64) >> 2
                store(levels, row + x, where(inside, own, OUTSIDE))
            for x in range(0, width, 64):
                left = bits(load(levels, row + x, 64) < OUTSIDE)
                while left:
                    p, left = x + lowest_one(left), left & left - ONE
                    level = levels[np.uint64(row + p)]
                    counts[0, level, levels[np.uint64(row + p + 1)]] += 1
                    for k in range(3):
                        counts[1 + k, level, levels[np.uint64(above + p + 1 - k)]] += 1
        for direction in range(4):
            matrix, cell = counts[direction], 0
            for high in range(64):
                for low in range(high + 1):
                    mirrored = matrix[low, high] if low < high else 0
                    pairs[i, direction, cell], cell = matrix[high, low] + mirrored, cell + 1
    return pairs
