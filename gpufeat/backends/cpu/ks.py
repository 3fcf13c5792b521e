"""Kolmogorov–Smirnov numerators between the rings about each centre."""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.cpu.simd import arange, as_type, largest, load, maximum, minimum, smallest
from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, inlined


@compiled
def ring_distances(flat: Pixels, table: Counts, rings: Counts) -> Counts:
    sums = np.zeros((len(table), 6), np.int64)
    offsets = np.empty((4, 56), np.int64)
    for i in range(len(table)):
        offset, height, width = table[i, 0], table[i, 1], table[i, 2]
        for ring in range(4):
            for tap in range(56):
                offsets[ring, tap] = rings[ring, tap, 0] * width + rings[ring, tap, 1]
        for y in range(8, height - 8, 10):
            for x in range(8, width - 8, 10):
                centre = offset + y * width + x
                low = high = load(flat, centre - 8, 16)
                for row in range(centre - 8 * width, centre + 9 * width, width):
                    left, right = load(flat, row - 8, 16), load(flat, row - 7, 16)
                    low = minimum(low, minimum(left, right))
                    high = maximum(high, maximum(left, right))
                d12 = d23 = d34 = d14 = d13 = d24 = none = arange(64, np.uint8) * 0
                for first in range(np.int64(smallest(low)), np.int64(largest(high)), 64):
                    # Each lane counts a ring's pixels up to one level.
                    levels, a, b, c, d = arange(64, np.uint8) + first, none, none, none, none
                    for tap in range(56):
                        a += as_type(levels >= flat[np.uint64(centre + offsets[0, tap])], np.uint8)
                        b += as_type(levels >= flat[np.uint64(centre + offsets[1, tap])], np.uint8)
                        c += as_type(levels >= flat[np.uint64(centre + offsets[2, tap])], np.uint8)
                        d += as_type(levels >= flat[np.uint64(centre + offsets[3, tap])], np.uint8)
                    d12, d23, d34 = _widened(d12, a, b), _widened(d23, b, c), _widened(d34, c, d)
                    d14, d13, d24 = _widened(d14, a, d), _widened(d13, a, c), _widened(d24, b, d)
                for pair, distances in enumerate((d12, d23, d34, d14, d13, d24)):
                    sums[i, pair] += largest(distances)
    return sums


@inlined
def _widened(gaps: Any, one: Any, other: Any) -> Any:
    return maximum(gaps, maximum(one, other) - minimum(one, other))
