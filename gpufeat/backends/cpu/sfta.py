"""Borders of bit masks, and the boxes that they meet."""

import numpy as np

from gpufeat.backends.cpu.bits import (
    FULL,
    ONE,
    TOP,
    ZERO,
    Pixels,
    Words,
    count_ones,
    last_word_bits,
    threshold,
)
from gpufeat.backends.cpu.simd import arange, as_type, lanes, load, total, unpacked, where
from gpufeat.backends.interface import BOX_LEVELS
from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled

# The first bit of each box of side 1, 2, 4 ... 64 in a word.
FIRST_BITS = np.array([(2**64 - 1) // (2**2**level - 1) for level in range(7)], np.uint64)


@compiled
def borders(flat: Pixels, table: Counts, ranges: Counts) -> Counts:
    counts = np.zeros((len(ranges), BOX_LEVELS + 1), np.int64)
    for job in range(len(ranges)):
        i = ranges[job, 0]
        border = border_of(threshold(flat, table, i, ranges[job, 1], ranges[job, 2]), table[i, 2])
        sums = arange(16, np.int64) * 0
        for y in range(len(border)):
            for k in range(border.shape[1]):
                start = table[i, 0] + y * table[i, 2] + 64 * k
                greys = as_type(where(unpacked(border[y, k]), load(flat, start, 64), 0), np.uint16)
                halves = lanes(greys, 0, 32, 1) + lanes(greys, 32, 32, 1)
                sums += as_type(lanes(halves, 0, 16, 1) + lanes(halves, 16, 16, 1), np.int64)
        counts[job, BOX_LEVELS] = total(sums)
        _count_boxes(border, counts[job])
    return counts


@compiled
def border_of(mask: Words, width: int) -> Words:
    """The mask's pixels that touch a pixel outside it. The image's edge is no border."""
    height, count = mask.shape[0], mask.shape[1] - 1
    border, gaps = np.empty((height, count), np.uint64), np.zeros(count + 2, np.uint64)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for k in range(count):
            gaps[k + 1] = FULL ^ (mask[above, k] & mask[y, k] & mask[below, k])
        gaps[count] &= last_word_bits(width)
        for k in range(count):
            gap = gaps[k + 1]
            near = gap | gap << ONE | gap >> ONE | gaps[k] >> TOP | gaps[k + 2] << TOP
            border[y, k] = mask[y, k] & near
    return border


@compiled
def _count_boxes(boxes: Words, counts: Counts) -> None:
    """Fold the plane in place, level by level."""
    height, count = boxes.shape
    for level in range(BOX_LEVELS):
        met = 0
        for y in range(height):
            for k in range(count):
                met += count_ones(boxes[y, k])
        counts[level] = met
        inside_words = level < 6
        for y in range(0, height, 2):
            below = min(y + 1, height - 1)
            for k in range(count):
                word = boxes[y, k] | boxes[below, k]
                if inside_words:
                    boxes[y // 2, k] = (word | word >> np.uint64(1 << level)) & FIRST_BITS[
                        level + 1
                    ]
                else:
                    boxes[y // 2, k // 2] = word | (boxes[y // 2, k // 2] if k % 2 else ZERO)
        height, count = (height + 1) // 2, count if inside_words else (count + 1) // 2
