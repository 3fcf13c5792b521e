"""Fires on bit planes.

A 64×64 window holds a 48×48 tile and a margin of 8, so it can run 8 steps alone and still get
its tile right. Each round does that for the tiles that the fire can reach.
"""

import numpy as np

from gpufeat.backends.cpu.bits import ONE, ZERO, Pixels, Words, threshold
from gpufeat.backends.cpu.regions import centres
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

TILE, MARGIN = 48, 8
SHIFT = np.uint64(TILE)
INNER = np.uint64(((1 << TILE) - 1) << MARGIN)
# The columns from which a fire reaches the left neighbour, the tile itself and the right one.
REACHES = (np.uint64(0xFF << MARGIN), INNER, np.uint64(0xFF << TILE))
# Places in one scratch array: fixed offsets let the compiler see that they do not overlap.
EVEN, ODD, FUEL, OWN, SCRATCH = 4, 76, 148, 212, 276


def fire_durations(gray: Planes, ranges: Counts) -> Counts:
    return _fire_durations(gray.data[0], gray.layout.table, ranges)


@compiled
def _fire_durations(flat: Pixels, table: Counts, ranges: Counts) -> Counts:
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
def _step(scratch: Words, source: int, target: int) -> bool:
    """Spread once. Tells whether a pixel of the tile caught fire."""
    caught = ZERO
    for y in range(64):
        old = scratch[source + y]
        near = scratch[source + y - 1] | old | scratch[source + y + 1]
        new = (near | near << ONE | near >> ONE) & scratch[FUEL + y]
        scratch[target + y] = new
        caught |= (new ^ old) & scratch[OWN + y]
    return caught != ZERO


@compiled
def _burn(fuel: Words, sparks: Counts, width: int) -> int:
    pitch = fuel.shape[1]
    down, mask = pitch // TILE, fuel.ravel()
    tiles = len(mask) // TILE
    burnt, updates = np.zeros_like(mask), np.empty((tiles, TILE), np.uint64)
    active, waiting, count = np.empty(tiles, np.int64), np.empty(tiles, np.int64), 0
    # A tile is queued for the round that it notes; one with nothing left to burn, never again.
    never = np.iinfo(np.int64).max
    queued = np.full(tiles, never)
    for tile in range(tiles):
        left, rows = ZERO, mask[tile * TILE :]
        for y in range(TILE):
            left |= rows[y]
        if left & INNER:
            queued[tile] = 0
    for spark in sparks:
        y, x = divmod(spark, width)
        burnt[(x // TILE + 1) * pitch + TILE + y] |= ONE << np.uint64(x % TILE + MARGIN)
        home = (x // TILE + 1) * down + y // TILE + 1
        count = _wake(home, down, (INNER, INNER, INNER), 1, queued, waiting, count)

    scratch = np.zeros(SCRATCH, np.uint64)
    scratch[OWN + MARGIN : OWN + MARGIN + TILE] = INNER
    duration, turn = 1, 0
    while count:
        active, waiting, burning, count = waiting, active, count, 0
        turn += 1
        for slot in range(burning):
            tile = active[slot]
            top = tile * TILE - MARGIN
            middle, before, after = burnt[top:], burnt[top - pitch :], burnt[top + pitch :]
            rows = mask[top:]
            for y in range(64):
                scratch[EVEN + y] = middle[y] | before[y] >> SHIFT | after[y] << SHIFT
                scratch[FUEL + y] = rows[y]
            last = 0
            for step in range(2, MARGIN + 1, 2):
                last = step - 1 if _step(scratch, EVEN, ODD) else last
                last = step if _step(scratch, ODD, EVEN) else last
            if last:
                duration = max(duration, 1 + (turn - 1) * MARGIN + last)
            upper = front = lower = left = ZERO
            for y in range(TILE):
                now = scratch[EVEN + MARGIN + y]
                updates[slot, y] = now & INNER
                front |= now ^ scratch[ODD + MARGIN + y]
                left |= now ^ scratch[FUEL + MARGIN + y]
            if not left & INNER:
                queued[tile] = never
            if last == MARGIN:
                for y in range(MARGIN):
                    upper |= scratch[EVEN + MARGIN + y] ^ scratch[ODD + MARGIN + y]
                    lower |= scratch[EVEN + TILE + y] ^ scratch[ODD + TILE + y]
                count = _wake(tile, down, (upper, front, lower), turn + 1, queued, waiting, count)
        for slot in range(burning):
            rows = burnt[active[slot] * TILE :]
            for y in range(TILE):
                rows[y] = updates[slot, y]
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
            other = tile + (dx - 1) * down + dy - 1
            wanted = ((fronts[dy] & REACHES[dx]) != ZERO) & (queued[other] < turn)
            waiting[count] = other
            queued[other] = turn if wanted else queued[other]
            count += wanted
    return count
