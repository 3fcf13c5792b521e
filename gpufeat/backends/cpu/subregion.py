"""The number of regions at all 256 thresholds, in one pass for each side.

Pixels are ordered by value, then by position. One with no higher neighbour is a peak, where a
region is born. One whose higher neighbours form several groups is a pass, where regions may
merge. All others only point uphill, so only the passes need sorting and union-find.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import ONE, ZERO, Pixels, count_ones, lowest_one
from gpufeat.backends.cpu.simd import arange, as_type, bits, load, minimum, store, where
from gpufeat.backends.planes import TAIL, Counts
from gpufeat.jit import compiled, inlined

Indices = NDArray[np.uint32]
# For each pixel a peak that it reaches uphill, as ~number; or else a pixel on the way there.
Summits = NDArray[np.int32]

# Neighbours are bits 0 to 7, anticlockwise from the right: even bits share a side.
RIGHT, TOP, LEFT, BOTTOM = 0b10000011, 0b00001110, 0b00111000, 0b11100000
SLOPE = 1  # neither a peak nor a pass
NOWHERE = 2**31 - 1
LANES = 16  # fewer than the narrowest image has columns, so no vector depends on itself


@compiled
def region_changes(flat: Pixels, table: Counts) -> Counts:
    """Each image is copied between two margins, and its pixels are those from `first` to `stop`."""
    changes = np.zeros((len(table), 2, 256), np.int64)
    for i in range(len(table)):
        offset, height, width = table[i, 0], table[i, 1], table[i, 2]
        first = width + TAIL
        stop = first + height * width
        gray, higher = np.empty(stop + first + 1, np.uint8), np.empty(stop + first + 1, np.uint8)
        summits = np.empty(len(gray), np.int32)
        for p in range(first, stop, 64):
            store(gray, p, load(flat, offset + p - first, 64))
        for p in range(first, stop, 64):
            store(higher, p, _higher_neighbours(gray, p, width))
        for side in range(2):
            _drop_outside(higher, first, stop, width)
            peaks = _number_peaks(gray, higher, first, stop, summits, changes[i, side])
            _climb(higher, first, stop, width, summits)
            links = _link_peaks(gray, higher, first, stop, width, summits)
            _merge(links, peaks, side == 0, changes[i, side])
            for p in range(first, stop, 64):
                store(higher, p, load(higher, p, 64) ^ 255)
    return changes


@inlined
def _higher_neighbours(gray: Pixels, p: int, width: int) -> Any:
    """A bit for each, of 64 pixels. Of two equal pixels the earlier is the higher."""
    value = load(gray, p, 64)
    higher = as_type(load(gray, p + 1, 64) > value, np.uint8)
    higher |= as_type(load(gray, p - 1, 64) >= value, np.uint8) << 4
    for k in range(3):
        higher |= as_type(load(gray, p - width + 1 - k, 64) >= value, np.uint8) << 1 + k
        higher |= as_type(load(gray, p + width - 1 + k, 64) > value, np.uint8) << 5 + k
    return higher


@inlined
def _drop_outside(higher: Pixels, first: int, stop: int, width: int) -> None:
    for x in range(width):
        higher[first + x] &= ~TOP
        higher[stop - 1 - x] &= ~BOTTOM
    for p in range(first, stop, width):
        higher[p] &= ~LEFT
        higher[p + width - 1] &= ~RIGHT
    store(higher, stop, arange(64, np.uint8) * 0 + SLOPE)


@inlined
def _number_peaks(
    gray: Pixels, higher: Pixels, first: int, stop: int, summits: Summits, changes: Counts
) -> int:
    count = 0
    for start in range(first, stop, 64):
        peaks = bits(load(higher, start, 64) == 0)
        while peaks:
            p = np.uint64(start + lowest_one(peaks))
            peaks &= peaks - ONE
            changes[gray[p]] += 1
            summits[p] = ~count
            count += 1
    return count


@inlined
def _climb(higher: Pixels, first: int, stop: int, width: int, summits: Summits) -> None:
    """Any way uphill will do. Each pixel takes what a higher one in the row above has reached, and
    in a second sweep what one below has, which settles most of them."""
    for p in range(first, stop, LANES):
        ways, own = as_type(load(higher, p, LANES), np.int32), arange(LANES, np.int32) + p
        reached = where(ways == 0, load(summits, p, LANES), NOWHERE)
        for k in range(3):
            theirs = load(summits, p - width + 1 - k, LANES)
            reached = where(ways & 2 << k != 0, minimum(reached, theirs), reached)
        store(summits, p, where(reached == NOWHERE, own, reached))
    for p in range(first + (stop - 1 - first) // LANES * LANES, first - 1, -LANES):
        ways, own = as_type(load(higher, p, LANES), np.int32), arange(LANES, np.int32) + p
        below, reached = own * 0 + NOWHERE, load(summits, p, LANES)
        for k in range(3):
            theirs = load(summits, p + width - 1 + k, LANES)
            below = where(ways & 32 << k != 0, minimum(below, theirs), below)
        below = where(below == NOWHERE, where(ways & 1 != 0, own + 1, own - 1), below)
        store(summits, p, where((reached == own) | (below < 0), below, reached))


@inlined
def _peak_of(summits: Summits, pixel: int) -> np.int64:
    reached = summits[np.uint64(pixel)]
    for _ in range(3):  # most often enough, and no branch
        further = summits[np.uint64(reached if reached >= 0 else 0)]
        reached = further if reached >= 0 else reached
    peak = reached
    while peak >= 0:
        peak = summits[np.uint32(peak)]
    while reached >= 0:  # a long way is walked only once
        at = np.uint32(reached)
        reached, summits[at] = summits[at], peak
    return ~np.int64(peak)


@inlined
def _groups(higher: Any) -> Any:
    """A bit just before each connected group of neighbours (Yokoi's connectivity number)."""
    return (higher ^ 255) & (higher >> 1 | higher >> 2 | higher << 6) & 0b01010101


@inlined
def _passes(higher: Pixels, start: int) -> np.uint64:
    groups = _groups(load(higher, start, 64))
    return bits(groups & groups - 1 != 0)


@inlined
def _link_peaks(
    gray: Pixels, higher: Pixels, first: int, stop: int, width: int, summits: Summits
) -> Indices:
    """Rows of (level, peak, other peak) that a pass links."""
    count = 0
    for start in range(first, stop, 64):
        count += count_ones(_passes(higher, start))
    links, found = np.empty((3 * count + 1, 3), np.uint32), ZERO
    steps = np.empty(9, np.int64)
    steps[0] = steps[8] = 1
    steps[4] = -1
    for k in range(3):
        steps[1 + k], steps[5 + k] = 1 - width - k, width - 1 + k
    for start in range(first, stop, 64):
        passes = _passes(higher, start)
        while passes:
            p = start + lowest_one(passes)
            passes &= passes - ONE
            ways = np.int64(higher[np.uint64(p)])
            groups = np.uint64(_groups(ways))
            one = _peak_of(summits, p + steps[_in_group(ways, groups)])
            groups &= groups - ONE
            while groups:
                other = _peak_of(summits, p + steps[_in_group(ways, groups)])
                groups &= groups - ONE
                links[found, 0], links[found, 1], links[found, 2] = gray[np.uint64(p)], one, other
                found += np.uint64(one != other)
    return links[:found]


@inlined
def _in_group(ways: int, groups: np.uint64) -> np.uint64:
    """A higher neighbour of the first group."""
    bit = lowest_one(groups) + 1
    return np.uint64(bit + 1 - (ways >> bit & 1))


@inlined
def _root(parent: Indices, node: np.uint32) -> np.uint32:
    """The root of a node's set, which is its own parent. The path is halved on the way."""
    at = parent[node] = parent[parent[node]]
    while parent[at] != at:
        parent[at] = parent[parent[at]]
        at = parent[at]
    return at


@inlined
def unite(parent: Indices, one: Any, other: Any) -> bool:
    """Join the sets of two nodes under the lower root, and tell whether they were apart."""
    a, b = _root(parent, np.uint32(one)), _root(parent, np.uint32(other))
    parent[a if a > b else b] = b if a > b else a
    return bool(a != b)


@inlined
def _merge(links: Indices, peaks: int, downwards: bool, changes: Counts) -> None:
    flip = np.uint32(255 if downwards else 0)
    cursor = np.zeros(256, np.int64)
    for k in range(len(links)):
        cursor[links[k, 0] ^ flip] += 1
    for level in range(255):
        cursor[level + 1] += cursor[level]
    order, parent = np.empty(len(links), np.uint32), np.empty(peaks, np.uint32)
    for k in range(len(links)):
        cursor[links[k, 0] ^ flip] -= 1
        order[np.uint64(cursor[links[k, 0] ^ flip])] = k
    for peak in range(peaks):
        parent[peak] = peak
    for link in order:
        changes[links[link, 0]] -= unite(parent, links[link, 1], links[link, 2])
