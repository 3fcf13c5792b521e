"""Kolmogorov–Smirnov numerators between the rings about each centre."""

import numpy as np

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled


def ring_distances(gray: Planes, rings: Counts) -> Counts:
    return _ring_distances(gray.data[0], gray.layout.table, rings)


@compiled
def _ring_distances(flat: Pixels, table: Counts, rings: Counts) -> Counts:
    sums = np.zeros((len(table), 6), np.int64)
    # A ring has 56 pixels, so the four rings' counts share a word, a byte each.
    histogram = np.zeros(256, np.uint32)
    offsets = np.empty((56, 4), np.int64)
    for i in range(len(table)):
        offset, height, width = table[i, 0], table[i, 1], table[i, 2]
        for ring, tap in np.ndindex(4, 56):
            offsets[tap, ring] = rings[ring, tap, 0] * width + rings[ring, tap, 1]
        for y in range(8, height - 8, 10):
            for x in range(8, width - 8, 10):
                centre = offset + y * width + x
                darkest, lightest = np.uint8(255), np.uint8(0)
                for tap in range(56):
                    for ring in range(4):
                        value = flat[np.uint64(centre + offsets[tap, ring])]
                        histogram[value] += np.uint32(1 << 8 * ring)
                        darkest, lightest = min(darkest, value), max(lightest, value)
                running = d12 = d23 = d34 = d14 = d13 = d24 = 0
                for level in range(np.int64(darkest), np.int64(lightest) + 1):
                    running += histogram[level]
                    histogram[level] = 0
                    a, b, c = running & 255, running >> 8 & 255, running >> 16 & 255
                    d = running >> 24
                    d12, d23, d34 = max(d12, abs(a - b)), max(d23, abs(b - c)), max(d34, abs(c - d))
                    d14, d13, d24 = max(d14, abs(a - d)), max(d13, abs(a - c)), max(d24, abs(b - d))
                for pair, distance in enumerate((d12, d23, d34, d14, d13, d24)):
                    sums[i, pair] += distance
    return sums
