"""Fires on bit planes.

A 64×64 window holds a 48×48 tile and a margin of 8, so it can run 8 steps alone and still get
its tile right. Each round does that for the tiles that the fire can reach.
"""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import ONE, ZERO, Pixels, Words, threshold
from gpufeat.backends.cpu.regions import centres
from gpufeat.backends.cpu.simd import lanes, load, store, union
from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, inlined

TILE, MARGIN = 48, 8
LAST_ROWS = TILE - MARGIN
INNER = np.uint64(((1 << TILE) - 1) << MARGIN)
# The columns from which a fire reaches the left neighbour, the tile itself and the right one.
REACHES = (np.uint64(0xFF << MARGIN), INNER, np.uint64(0xFF << TILE))
NEVER = 2**62


@compiled
def fire_durations(flat: Pixels, table: Counts, ranges: Counts) -> Counts:
    durations = np.zeros(len(ranges), np.int64)
    for job in range(len(ranges)):
        mask = threshold(flat, table, ranges[job, 0], ranges[job, 1], ranges[job, 2])
        width = table[ranges[job, 0], 2]
        sparks = centres(mask, width)
        if len(sparks):
            durations[job] = _burn(_strips(mask, width), sparks, width)
    return durations


@compiled
def _strips(mask: Words, width: int) -> Words:
    """The mask as columns of windows, inside a border of empty tiles."""
    across, down = -(-width // TILE), -(-len(mask) // TILE)
    strips = np.zeros((across + 2, (down + 2) * TILE), np.uint64)
    for column in range(across):
        strip = strips[column + 1, TILE:]
        word, bit = divmod(column * TILE - MARGIN, 64)  # word -1 is the row's empty last one
        for y in range(len(mask)):
            spill = mask[y, word + 1] << np.uint64(63 - bit) << ONE
            strip[y] = mask[y, word] >> np.uint64(bit) | spill
    return strips


@inlined
def _spread(burning: Any, fuel: Any) -> Any:
    near = burning | lanes(burning, -1, 64, 1) | lanes(burning, 1, 64, 1)
    return (near | near << 1 | near >> 1) & fuel


@compiled
def _burn(fuel: Words, sparks: Counts, width: int) -> np.int64:
    pitch = fuel.shape[1]
    down, mask = pitch // TILE, fuel.ravel()
    tiles = len(mask) // TILE
    burnt, updates = np.zeros(len(mask), np.uint64), np.empty(len(mask), np.uint64)
    active, waiting, count = np.empty(tiles, np.int64), np.empty(tiles, np.int64), np.int64(0)
    # A tile is queued for the round that it notes; one with nothing left to burn, never again.
    queued = np.empty(tiles, np.int64)
    for tile in range(tiles):
        queued[tile] = 0 if union(load(mask, tile * TILE, TILE)) & INNER else NEVER
    for spark in sparks:
        y, x = divmod(spark, width)
        burnt[(x // TILE + 1) * pitch + TILE + y] |= ONE << np.uint64(x % TILE + MARGIN)
        home = (x // TILE + 1) * down + y // TILE + 1
        count = _wake(home, down, (INNER, INNER, INNER), np.int64(1), queued, waiting, count)

    duration, turn = np.int64(1), np.int64(0)
    while count:
        active, waiting, burning, count = waiting, active, count, np.int64(0)
        turn += 1
        for slot in range(burning):
            tile = active[slot]
            top = tile * TILE - MARGIN
            beside = load(burnt, top - pitch, 64) >> TILE | load(burnt, top + pitch, 64) << TILE
            start, window = load(burnt, top, 64) | beside, load(mask, top, 64)
            before = start
            for _ in range(MARGIN - 1):
                before = _spread(before, window)
            now = _spread(before, window)
            front = lanes(now ^ before, MARGIN, TILE, 1)
            columns = union(front)
            store(updates, slot * TILE, lanes(now, MARGIN, TILE, 1) & INNER)
            if not union(lanes(now ^ window, MARGIN, TILE, 1)) & INNER:
                queued[tile] = NEVER
            if columns & INNER:
                duration = 1 + turn * MARGIN
                upper, lower = lanes(front, 0, MARGIN, 1), lanes(front, LAST_ROWS, MARGIN, 1)
                fronts = union(upper), columns, union(lower)
                count = _wake(tile, down, fronts, turn + 1, queued, waiting, count)
            elif duration < turn * MARGIN:  # the fire may end in this round, so count its steps
                steps = 0
                while union(lanes(now ^ start, MARGIN, TILE, 1)) & INNER:
                    start, steps = _spread(start, window), steps + 1
                duration = max(duration, (1 + (turn - 1) * MARGIN + steps) * (steps > 0))
        for slot in range(burning):
            store(burnt, active[slot] * TILE, load(updates, slot * TILE, TILE))
    return duration


@inlined
def _wake(
    tile: int,
    down: int,
    fronts: tuple[np.uint64, np.uint64, np.uint64],
    turn: int,
    queued: Counts,
    waiting: Counts,
    count: int,
) -> int:
    """Queue the tiles near a front, given as its columns in the top, all and bottom rows."""
    for dx in range(3):
        for dy in range(3):
            other = np.uint64(tile + (dx - 1) * down + dy - 1)
            wanted = ((fronts[dy] & REACHES[dx]) != ZERO) & (queued[other] < turn)
            waiting[np.uint64(count)] = other
            queued[other] = turn if wanted else queued[other]
            count += wanted
    return count
