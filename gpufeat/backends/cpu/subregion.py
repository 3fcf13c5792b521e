"""The number of regions at all 256 thresholds, in one pass for each side.

Pixels are ordered by value, then by position. One with no higher neighbour is a peak, where a
region is born. One whose higher neighbours form several groups is a pass, where regions may
merge. All others only point uphill, so only the passes need sorting and union-find.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import ONE, Pixels, count_ones, lowest_one, within
from gpufeat.backends.planes import TAIL, Counts, Planes
from gpufeat.jit import compiled, inlined

Indices = NDArray[np.int32]

# Neighbours are bits 0 to 7, anticlockwise from the right: even bits share a side.
RIGHT, TOP, LEFT, BOTTOM = 0b10000011, 0b00001110, 0b00111000, 0b11100000


def region_changes(gray: Planes) -> Counts:
    return _region_changes(gray.data[0], gray.layout.table)


@compiled
def _region_changes(flat: Pixels, table: Counts) -> Counts:
    changes = np.zeros((len(table), 2, 256), np.int64)
    for i in range(len(table)):
        height, width = table[i, 1], table[i, 2]
        gray = flat[table[i, 0] : table[i, 0] + height * width]
        higher = _compare(gray, width)
        parent = np.empty(len(gray), np.int32)
        for side in range(2):
            _drop_outside(higher.reshape(height, width))
            passes = _find_passes(gray, higher, width, parent, changes[i, side])
            _merge(passes, parent, side == 0, changes[i, side])
            for p in range(len(higher)):
                higher[p] = ~higher[p]
    return changes


@compiled
def _compare(gray: Pixels, width: int) -> Pixels:
    """A bit for each higher neighbour. Of two equal pixels the earlier is the higher."""
    count = len(gray)
    padded = np.zeros(count + 2 * width + 2, np.uint8)
    middle = padded[width + 1 :]
    for p in range(count):
        middle[p] = gray[p]
    above, level, below = padded, padded[width:], padded[2 * width :]
    higher = np.empty(count, np.uint8)
    for p in range(count):
        value = gray[p]
        higher[p] = (
            (level[p + 2] > value)
            | (above[p + 2] >= value) << 1
            | (above[p + 1] >= value) << 2
            | (above[p] >= value) << 3
            | (level[p] >= value) << 4
            | (below[p] > value) << 5
            | (below[p + 1] > value) << 6
            | (below[p + 2] > value) << 7
        )
    return higher


@inlined
def _drop_outside(higher: Pixels) -> None:
    for x in range(higher.shape[1]):
        higher[0, x] &= ~TOP
        higher[-1, x] &= ~BOTTOM
    for y in range(len(higher)):
        higher[y, 0] &= ~LEFT
        higher[y, -1] &= ~RIGHT


@inlined
def _groups(higher: np.uint8) -> np.uint8:
    """A bit just before each connected group of neighbours (Yokoi's connectivity number)."""
    return np.uint8(~higher & (higher >> 1 | higher >> 2 | higher << 6) & 0b01010101)


@inlined
def find(parent: Indices, node: Any) -> Any:
    """The root of a node, whose parent is -1. Halves the path on the way."""
    at = np.uint32(node)
    while parent[at] >= 0:
        above = np.uint32(parent[at])
        further = parent[above]
        if further < 0:
            return np.int64(above)
        parent[at] = further
        at = np.uint32(further)
    return np.int64(at)


@compiled
def _find_passes(
    gray: Pixels, higher: Pixels, width: int, parent: Indices, changes: Counts
) -> Indices:
    """Count the peaks. Returns rows of (level, peak, other peak) that a pass links."""
    steps = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    count = len(gray)
    for p in range(count):
        uphill = np.int32(-1)
        for bit in (0, 4, 6, 2, 7, 5, 1, 3):
            uphill = np.int32(p + steps[bit]) if higher[p] >> bit & 1 else uphill
        parent[p] = uphill
    kinds = np.zeros(count + TAIL, np.uint8)
    for p in range(count):
        groups = _groups(higher[p])
        kinds[p] = 1 if higher[p] == 0 else 2 if np.uint8(groups & groups - 1) else 0
    total = 0
    for start in range(0, count, 64):
        total += count_ones(within(kinds, start, 2, 2))
        peaks = within(kinds, start, 1, 1)
        while peaks:
            changes[gray[start + lowest_one(peaks)]] += 1
            peaks &= peaks - ONE

    links, found, offsets = np.empty((3 * total + 1, 3), np.int32), 0, np.array(steps)
    for start in range(0, count, 64):
        passes = within(kinds, start, 2, 2)
        while passes:
            p = start + lowest_one(passes)
            passes &= passes - ONE
            groups, first = np.uint64(_groups(higher[p])), -1
            while groups:
                bit = lowest_one(groups) + 1
                groups &= groups - ONE
                peak = find(parent, p + offsets[bit + 1 - (higher[p] >> bit & 1) & 7])
                if first < 0:
                    first = peak
                else:
                    links[found, 0], links[found, 1], links[found, 2] = gray[p], first, peak
                    found += peak != first
    return links[:found]


@compiled
def _merge(links: Indices, parent: Indices, downwards: bool, changes: Counts) -> None:
    flip = 255 if downwards else 0
    cursor = np.zeros(257, np.int64)
    for k in range(len(links)):
        cursor[(links[k, 0] ^ flip) + 1] += 1
    for level in range(256):
        cursor[level + 1] += cursor[level]
    order = np.empty(len(links), np.uint32)
    for k in range(len(links)):
        order[cursor[links[k, 0] ^ flip]] = k
        cursor[links[k, 0] ^ flip] += 1
    for link in order:
        a, b = find(parent, links[link, 1]), find(parent, links[link, 2])
        if a != b:
            parent[max(a, b)] = min(a, b)
            changes[links[link, 0]] -= 1
