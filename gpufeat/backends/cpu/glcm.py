"""Co-occurrence counts."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels, image_at
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

Pairs = NDArray[np.int32]

NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1))


def channel_pairs(rgb: Planes) -> Pairs:
    return _channel_pairs(rgb.data, rgb.layout.table)


@inlined
def _count_pixel(plane: Pixels, y: int, x: int, pairs: Pairs) -> None:
    for direction, (dy, dx) in enumerate(NEIGHBOURS):
        if y + dy >= 0 and 0 <= x + dx < plane.shape[1]:
            pairs[direction, plane[y, x] >> 5, plane[y + dy, x + dx] >> 5] += 1


@compiled
def _channel_pairs(rgb: Pixels, table: Counts) -> Pairs:
    """An inner pixel's level and its four neighbours' make one code, so it is counted once."""
    pairs = np.zeros((len(table), 3, 4, 8, 8), np.int32)
    joint = np.zeros((3, 8**5 + 24), np.int32)  # the odd length spreads channels over the cache
    for i in range(len(table)):
        height, width = table[i, 1], table[i, 2]
        codes = np.empty((3, width - 2), np.uint16)
        for y in range(1, height):
            for channel in range(3):
                start = table[i, 0] + y * width
                row, above, out = (
                    rgb[channel, start:],
                    rgb[channel, start - width :],
                    codes[channel],
                )
                for x in range(width - 2):
                    out[x] = (
                        row[x + 1] >> 5 << 12
                        | row[x + 2] >> 5 << 9
                        | above[x + 2] >> 5 << 6
                        | above[x + 1] >> 5 << 3
                        | above[x] >> 5
                    )
            for x in range(width - 2):
                for channel in range(3):
                    joint[channel, codes[channel, x]] += 1
        for channel in range(3):
            plane, counts, seen = (
                image_at(rgb[channel], table, i),
                pairs[i, channel],
                joint[channel],
            )
            for x in range(width):
                _count_pixel(plane, 0, x, counts)
            for y in range(1, height):
                _count_pixel(plane, y, 0, counts)
                _count_pixel(plane, y, width - 1, counts)
            for code in range(8**5):
                count = seen[code]
                if count:
                    seen[code] = 0
                    for direction in range(4):
                        counts[direction, code >> 12, code >> 9 - 3 * direction & 7] += count
    return pairs


def masked_pairs(gray: Planes, mask: Planes) -> Pairs:
    return _masked_pairs(gray.data[0], mask.data[0], gray.layout.table)


@compiled
def _masked_pairs(gray: Pixels, mask: Pixels, table: Counts) -> Pairs:
    pairs = np.empty((len(table), 4, 64, 64), np.int32)
    for i in range(len(table)):
        plane, inside = image_at(gray, table, i), image_at(mask, table, i)
        height, width = plane.shape
        counts = np.zeros((4, 65, 65), np.int32)  # level 64 stands for "outside"
        row, above = np.full(width + 2, 64, np.uint8), np.full(width + 2, 64, np.uint8)
        for y in range(height):
            row, above = above, row
            values, wanted = plane[y], inside[y]
            for x in range(width):
                row[x + 1] = values[x] >> 2 if wanted[x] else 64
            for x in range(width):
                level = row[x + 1]
                if level < 64:
                    counts[0, level, row[x + 2]] += 1
                    counts[1, level, above[x + 2]] += 1
                    counts[2, level, above[x + 1]] += 1
                    counts[3, level, above[x]] += 1
        for direction, level, other in np.ndindex(4, 64, 64):
            pairs[i, direction, level, other] = counts[direction, level, other]
    return pairs
