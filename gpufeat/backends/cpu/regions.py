"""Regions of a bit mask, labelled by runs: their areas and their centres."""

import numpy as np

from gpufeat.backends.cpu.bits import (
    ONE,
    TOP,
    ZERO,
    Pixels,
    Words,
    count_ones,
    lowest_one,
    threshold,
)
from gpufeat.backends.cpu.subregion import Indices, unite
from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, inlined

ROW_BITS = 15  # a place is y << ROW_BITS | x, which leaves a gap after the widest row
ROW = 1 << ROW_BITS
AT_ONCE = 4  # ends that are taken from a word whether it has them or not, which spares branches


@compiled
def largest_regions(flat: Pixels, table: Counts, ranges: Counts) -> Counts:
    largest = np.zeros(len(ranges), np.int64)
    for job in range(len(ranges)):
        mask = threshold(flat, table, ranges[job, 0], ranges[job, 1], ranges[job, 2])
        largest[job] = _label(mask)[-1]
    return largest


@compiled
def _runs(mask: Words) -> tuple[Indices, Words]:
    """Rows of (first place, place past the last). Also, for each word of the row above a place,
    a bit for each such end in it and the number of the ends before it."""
    count = 0
    for word in mask.ravel():
        count += count_ones(word & ~(word << ONE))
    ends, found = np.empty(2 * count + AT_ONCE, np.uint32), ZERO
    above = np.empty((len(mask) + 1, mask.shape[1], 2), np.uint64)
    above[0] = 0
    for y in range(len(mask)):
        carry = ZERO
        for k in range(mask.shape[1]):
            word = mask[y, k]
            changes, carry = word ^ (word << ONE | carry), word >> TOP
            above[y + 1, k, 0], above[y + 1, k, 1] = changes, found
            at, found = found, found + np.uint64(count_ones(changes))
            while True:
                for _ in range(AT_ONCE):
                    ends[at] = y * ROW + 64 * k + lowest_one(changes)
                    at += ONE
                    changes &= changes - ONE
                if not changes:
                    break
    return ends[:found].reshape(-1, 2), above


@inlined
def _ends_above(above: Words, place: np.uint32, within: np.uint64) -> np.uint64:
    """How many ends lie before the place above this one, and with `within` = 2 on it too."""
    y, x = np.uint64(place >> ROW_BITS), np.uint64(place & ROW - 1)
    k, earlier = x >> np.uint64(6), (within << (x & TOP)) - ONE
    return above[y, k, 1] + np.uint64(count_ones(above[y, k, 0] & earlier))


@compiled
def _label(mask: Words) -> tuple[Indices, Indices, Indices, np.int64]:
    """The runs, each run's region, the regions' areas and the largest of those."""
    runs, above = _runs(mask)
    parent = np.empty(len(runs), np.uint32)
    for run in range(np.uint64(len(parent))):
        # The runs that it touches, by counting bits: a search would depend on the run before.
        first = _ends_above(above, runs[run, 0], ONE) >> ONE
        stop = _ends_above(above, runs[run, 1], ONE + ONE) + ONE >> ONE
        parent[run] = run
        parent[run] = parent[first if first < stop else run]
        for other in range(first + ONE, stop):
            unite(parent, run, other)
    # A parent precedes its children, so one pass turns parents into region numbers.
    areas, count, largest = np.zeros(len(parent), np.uint32), np.uint32(0), np.uint32(0)
    for run in range(np.uint64(len(parent))):
        is_root, inherited = parent[run] == run, parent[parent[run]]
        region = parent[run] = np.uint32(count) if is_root else inherited
        count = np.uint32(count + np.uint32(is_root))
        areas[region] += runs[run, 1] - runs[run, 0]
        largest = max(largest, areas[region])
    return runs, parent, areas[:count], np.int64(largest)


@compiled
def centres(mask: Words, width: int) -> Counts:
    """Flat indices of the pixels at which the regions that could burn longest are lit."""
    runs, regions, areas, largest = _label(mask)
    # A fire lasts at most its area, and in d steps covers at most (2d - 1)² pixels.
    slots, count = np.empty(len(areas), np.uint32), 0
    for region in range(len(areas)):
        side = 2 * np.int64(areas[region]) - 1
        matters = side * side >= largest
        count += matters
        slots[region] = count * matters  # slot 0 gathers the others
    sums, nearest = np.zeros((count + 1, 3), np.int64), np.empty(count + 1, np.int64)
    kept, found = np.empty(len(regions), np.uint32), ZERO
    for run in range(len(regions)):
        slot = regions[run] = slots[regions[run]]
        kept[found] = run
        found += np.uint64(slot > 0)
    for run in kept[:found]:
        y, x, length = _place(runs, run)
        sums[regions[run], 0] += 2 * y * length
        sums[regions[run], 1] += (2 * x + length - 1) * length
        sums[regions[run], 2] += length
    for slot in range(1, count + 1):
        nearest[slot] = 2**63 - 1
        for axis in range(2):
            sums[slot, axis] = (sums[slot, axis] + sums[slot, 2]) // (2 * sums[slot, 2])
    for run in kept[:found]:
        (y, x, length), slot = _place(runs, run), regions[run]
        x = min(max(sums[slot, 1], x), x + length - 1)
        down, across = y - sums[slot, 0], x - sums[slot, 1]
        nearest[slot] = min(nearest[slot], down * down + across * across << 31 | y * width + x)
    for slot in range(1, count + 1):
        nearest[slot] &= (1 << 31) - 1
    return nearest[1:]


@inlined
def _place(runs: Indices, run: np.uint32) -> tuple[np.int64, np.int64, np.int64]:
    """A run's y, first x and length."""
    start = np.int64(runs[run, 0])
    return start >> ROW_BITS, start & ROW - 1, np.int64(runs[run, 1]) - start
