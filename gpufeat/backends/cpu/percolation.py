"""Fires on bit planes.

A 64×64 window holds a 48×48 tile and a margin of 8, so it can run 8 steps alone and still get
its tile right. Each round does that for the tiles that the fire can reach.

A window is 8 bands of 8 rows. Its vector holds the first row of every band, then the second, and
so on. A row's neighbours then lie in the same lane of other registers, and need no shuffling.
"""

from typing import Any

import numpy as np

from gpufeat.backends.cpu.bits import ONE, ZERO, Pixels, Words, threshold
from gpufeat.backends.cpu.regions import centres
from gpufeat.backends.cpu.simd import arange, lanes, load, store, union
from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, inlined

TILE, MARGIN = 48, 8
BANDS = TILE // MARGIN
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
    """The mask as (row in its band, column of windows, band), inside a border of empty tiles."""
    across, down = -(-width // TILE), -(-len(mask) // TILE)
    strips = np.zeros((MARGIN, across + 2, (down + 2) * BANDS), np.uint64)
    for column in range(across):
        word, bit = divmod(column * TILE - MARGIN, 64)  # word -1 is the row's empty last one
        for y in range(len(mask)):
            spill = mask[y, word + 1] << np.uint64(63 - bit) << ONE
            row, band = np.uint64(y & 7), np.uint64(BANDS + (y >> 3))
            strips[row, np.uint64(column + 1), band] = mask[y, word] >> np.uint64(bit) | spill
    return strips


@inlined
def _window(strips: Words, tile: int) -> Any:
    window = arange(64, np.uint64) * 0
    for row in range(MARGIN):
        bands = load(strips, row * (strips.size >> 3) + tile * BANDS - 1, 8)
        window = lanes(window, 8, 64, 1) | lanes(bands, -56, 64, 1)
    return window


@inlined
def _spread(burning: Any, fuel: Any) -> Any:
    """The window's first and last rows get a wrong neighbour, which the margin keeps away."""
    wide = burning | burning << 1 | burning >> 1
    above = lanes(wide, -8, 64, 1) | lanes(lanes(wide, 55, 8, 1), 0, 64, 1)
    below = lanes(wide, 8, 64, 1) | lanes(lanes(wide, 1, 8, 1), -56, 64, 1)
    return (wide | above | below) & fuel


@inlined
def _by_band(window: Any) -> Any:
    """The tile's columns that hold a pixel, in each of its bands."""
    half = lanes(window, 0, 32, 1) | lanes(window, 32, 32, 1)
    quarter = lanes(half, 0, 16, 1) | lanes(half, 16, 16, 1)
    return lanes(lanes(quarter, 0, 8, 1) | lanes(quarter, 8, 8, 1), 1, BANDS, 1) & INNER


@compiled
def _burn(fuel: Words, sparks: Counts, width: int) -> np.int64:
    down, tiles = fuel.shape[2] // BANDS, fuel[0].size // BANDS
    burnt, updates = np.zeros(fuel.shape, np.uint64), np.empty(64 * tiles, np.uint64)
    active, waiting, count = np.empty(tiles, np.int64), np.empty(tiles, np.int64), np.int64(0)
    # A tile is queued for the round that it notes; one with nothing left to burn, never again.
    queued = np.full(tiles, NEVER)
    for tile in range(down, tiles - down):
        queued[tile] = 0 if union(_by_band(_window(fuel, tile))) else NEVER
    for spark in sparks:
        y, x = divmod(spark, width)
        burnt[y & 7, x // TILE + 1, BANDS + (y >> 3)] |= ONE << np.uint64(x % TILE + MARGIN)
        home = (x // TILE + 1) * down + y // TILE + 1
        count = _wake(home, down, (INNER, INNER, INNER), np.int64(1), queued, waiting, count)

    duration, turn = np.int64(1), np.int64(0)
    while count:
        active, waiting, burning, count = waiting, active, count, np.int64(0)
        turn += 1
        for slot in range(burning):
            tile = active[slot]
            beside = _window(burnt, tile - down) >> TILE | _window(burnt, tile + down) << TILE
            start, window = _window(burnt, tile) | beside, _window(fuel, tile)
            before = start
            for _ in range(MARGIN - 1):
                before = _spread(before, window)
            now = _spread(before, window)
            front = _by_band(now ^ before)
            store(updates, 64 * slot, now & INNER)
            if not union(_by_band(now ^ window)):
                queued[tile] = NEVER
            if union(front):
                duration = 1 + turn * MARGIN
                fronts = union(lanes(front, 0, 1, 1)), union(front), union(lanes(front, 5, 1, 1))
                count = _wake(tile, down, fronts, turn + 1, queued, waiting, count)
            elif duration < turn * MARGIN:  # the fire may end in this round, so count its steps
                steps = 0
                while union(_by_band(now ^ start)):
                    start, steps = _spread(start, window), steps + 1
                duration = max(duration, (1 + (turn - 1) * MARGIN + steps) * (steps > 0))
        for slot in range(burning):
            for row in range(MARGIN):
                bands = load(updates, 64 * slot + 8 * row + 1, BANDS)
                store(burnt, (row * tiles + active[slot]) * BANDS, bands)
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
