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
from gpufeat.backends.cpu.subregion import Indices, find
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled


def largest_regions(gray: Planes, ranges: Counts) -> Counts:
    return _largest_regions(gray.data[0], gray.layout.table, ranges)


@compiled
def _largest_regions(flat: Pixels, table: Counts, ranges: Counts) -> Counts:
    largest = np.zeros(len(ranges), np.int64)
    for job in range(len(ranges)):
        mask = threshold(flat, table, ranges[job, 0], ranges[job, 1], ranges[job, 2])
        largest[job] = _label(mask)[-1]
    return largest


@compiled
def _runs(mask: Words) -> tuple[Indices, Indices]:
    """Rows of (first x, x past the last), and the index of each row's first run."""
    count = 0
    for word in mask.ravel():
        count += count_ones(word & ~(word << ONE))
    ends, rows = np.empty(2 * count, np.int32), np.zeros(len(mask) + 1, np.int32)
    found = ZERO
    for y in range(len(mask)):
        carry = ZERO
        for k in range(mask.shape[1]):
            word = mask[y, k]
            changes, carry = word ^ (word << ONE | carry), word >> TOP
            while changes:
                ends[found] = 64 * k + lowest_one(changes)
                found += ONE
                changes &= changes - ONE
        rows[y + 1] = found >> ONE
    return ends[:found].reshape(-1, 2), rows


@compiled
def _label(mask: Words) -> tuple[Indices, Indices, Indices, Indices, int]:
    """The runs, the rows' first runs, each run's region, the regions' areas and the largest."""
    runs, rows = _runs(mask)
    parent = np.full(len(runs), -1, np.int32)
    for y in range(1, len(mask)):
        above, stop = np.uint64(rows[y - 1]), np.uint64(rows[y])
        for run in range(stop, np.uint64(rows[y + 1])):
            while above < stop and runs[above, 1] < runs[run, 0]:
                above += ONE
            touching, root = above, np.int64(run)
            while touching < stop and runs[touching, 0] <= runs[run, 1]:
                other = find(parent, touching)
                if other != root:
                    parent[max(other, root)] = min(other, root)
                    root = min(other, root)
                touching += ONE
    # A parent precedes its children, so one pass turns parents into region numbers.
    areas, count, largest = np.zeros(len(runs), np.int32), 0, 0
    for run in range(len(runs)):
        is_root = parent[run] < 0
        region = parent[run] = count if is_root else parent[np.uint32(parent[run])]
        count += is_root
        areas[region] += runs[run, 1] - runs[run, 0]
        largest = max(largest, areas[region])
    return runs, rows, parent, areas[:count], largest


@compiled
def centres(mask: Words, width: int) -> Counts:
    """Flat indices of the pixels at which the regions that could burn longest are lit."""
    runs, rows, regions, areas, largest = _label(mask)
    # A fire lasts at most its area, and in d steps covers at most (2d - 1)² pixels.
    slots, count = np.full(len(areas), -1, np.int32), 0
    for region in range(len(areas)):
        if (2 * areas[region] - 1) ** 2 >= largest:
            slots[region] = count
            count += 1
    sums = np.zeros((count, 2), np.int64)
    for y in range(len(mask)):
        for run in range(np.uint64(rows[y]), np.uint64(rows[y + 1])):
            slot = slots[regions[run]]
            if slot >= 0:
                length = runs[run, 1] - runs[run, 0]
                sums[slot, 0] += 2 * y * length
                sums[slot, 1] += (runs[run, 0] + runs[run, 1] - 1) * length
    for region in range(len(areas)):
        slot = slots[region]
        if slot >= 0:
            for axis in range(2):
                sums[slot, axis] = (sums[slot, axis] + areas[region]) // (2 * areas[region])
    nearest = np.full(count, np.iinfo(np.int64).max)
    for y in range(len(mask)):
        for run in range(np.uint64(rows[y]), np.uint64(rows[y + 1])):
            slot = slots[regions[run]]
            if slot >= 0:
                x = min(max(sums[slot, 1], runs[run, 0]), runs[run, 1] - 1)
                distance = (y - sums[slot, 0]) ** 2 + (x - sums[slot, 1]) ** 2
                nearest[slot] = min(nearest[slot], distance << 31 | y * width + x)
    for slot in range(count):
        nearest[slot] &= (1 << 31) - 1
    return nearest
