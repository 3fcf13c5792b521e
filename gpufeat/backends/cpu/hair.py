"""The steps of hair removal."""

import numpy as np

from gpufeat.backends.cpu.bits import FULL, ONE, TOP, Pixels, image_at, lowest_one
from gpufeat.backends.cpu.simd import (
    arange,
    as_type,
    bits,
    load,
    maximum,
    minimum,
    store,
    union,
    unpacked,
    viewed,
    where,
)
from gpufeat.backends.interface import RIDGE_TAPS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

WORDS, TAPS_AT_ONCE = 8, 12
DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))


def ridges(gray: Planes, sides: Planes, steps: Counts, scale: Counts) -> Planes:
    out = np.empty_like(gray.data)
    _ridges(gray.data[0], sides.data[0], gray.layout.table, steps, scale.astype(np.uint8), out[0])
    return gray.holding(out)


@inlined
def _padded(plane: Pixels, margin: int, fill: int) -> Pixels:
    """A flat copy inside a margin of one value, with some more words of it at both ends."""
    height, width = plane.shape
    pitch = width + margin
    flat = np.full((height + 2 * margin + 2) * pitch + 256, fill, np.uint8)
    for y in range(height):
        row, source = flat[_start(y, margin, pitch) :], plane[y]
        for x in range(width):
            row[x] = source[x]
    return flat


@inlined
def _start(y: int, margin: int, pitch: int) -> int:
    return (y + margin + 1) * pitch + 64


@compiled
def _ridges(
    gray: Pixels, sides: Pixels, table: Counts, steps: Counts, scale: Pixels, out: Pixels
) -> None:
    for i in range(len(table)):
        height, width, margin = table[i, 1], table[i, 2], RIDGE_TAPS * steps[i]
        padded, pitch = _padded(image_at(sides, table, i), margin, 0), width + margin
        highest = np.empty(width + 64, np.uint8)
        for y in range(height):
            first, start = table[i, 0] + y * width, _start(y, margin, pitch)
            for x in range(0, width, 64):
                best = load(gray, first + x, 64)
                for axis in (1, pitch - 1, pitch, pitch + 1):
                    one = other = best & 0
                    for tap in range(1, RIDGE_TAPS + 1):
                        one = maximum(one, load(padded, start + x + tap * axis * steps[i], 64))
                        other = maximum(other, load(padded, start + x - tap * axis * steps[i], 64))
                    best = maximum(best, minimum(one, other))
                store(highest, x, best)
            for x in range(width):
                p = np.uint64(first + x)
                out[p] = scale[highest[np.uint64(x)]] - scale[gray[p]]


def trace_lines(
    ridges: Planes, lines: Counts, steps: Counts, depth: int, contrast: int, marks: Planes
) -> None:
    table, margins = ridges.layout.table, steps * np.abs(lines).max()
    _trace_lines(ridges.data[0], table, lines, steps, margins, depth, contrast, marks.data[0])


@compiled
def _trace_lines(
    flat: Pixels,
    table: Counts,
    lines: Counts,
    steps: Counts,
    margins: Counts,
    depth: int,
    contrast: int,
    marks: Pixels,
) -> None:
    """Bits rule out 512 centres at a time. Only those whose whole line is deep are weighed."""
    alive = np.empty(WORDS, np.uint64)
    for i in range(len(table)):
        height, width, margin = table[i, 1], table[i, 2], margins[i]
        padded, pitch = _padded(image_at(flat, table, i), margin, 0), width + margin
        origin, taps, size = _start(np.int64(0), margin, pitch), lines.shape[2], len(padded) // 64
        # The plane of deep pixels at each of 8 shifts, so that any offset is one of whole bytes.
        deep, marked = np.zeros((8, size + 2 * WORDS), np.uint64), np.zeros(size + 2, np.uint64)
        for k in range(size - 1):
            deep[0, k] = bits(load(padded, 64 * k, 64) >= depth)
        for shift in range(1, 8):
            for k in range(0, size - 1, WORDS):
                shifted = load(deep, k, WORDS) >> shift | load(deep, k + 1, WORDS) << 64 - shift
                store(deep, shift * deep.shape[1] + k, shifted)
        deep_bytes, offsets = deep.view(np.uint8), np.empty((len(lines), 3, taps), np.int64)
        addresses = np.empty((len(lines), taps), np.int64)
        for line in range(len(lines)):
            for t in range(taps):
                for part in range(3):
                    dy, dx = lines[line, part, t, 0], lines[line, part, t, 1]
                    offsets[line, part, t] = (dy * pitch + dx) * steps[i]
                offset = offsets[line, 0, t]
                addresses[line, t] = (offset & 7) * 8 * deep.shape[1] + (offset >> 3)
        for first in range(origin // 64, _start(height, margin, pitch) // 64 + 1, WORDS):
            centres = load(deep, first, WORDS)
            for line in range(len(lines) if union(centres) else 0):
                words, tap = centres, 0
                while tap < taps and bits(words != 0):
                    for _ in range(TAPS_AT_ONCE):
                        address = 8 * first + addresses[line, np.uint64(min(tap, taps - 1))]
                        words &= viewed(load(deep_bytes, address, 64), np.uint64)
                        tap += 1
                store(alive, 0, words)
                left = bits(words != 0)
                while left:
                    k, left = first + lowest_one(left), left & left - ONE
                    word = alive[k - first] & _strands(padded, 64 * k, offsets, line, contrast)
                    if word:
                        marked[k] |= word
                        for t in range(taps):
                            at, place = k + (offsets[line, 0, t] >> 6), offsets[line, 0, t] & 63
                            marked[np.uint64(at)] |= word << np.uint64(place)
                            marked[np.uint64(at + 1)] |= word >> ONE >> np.uint64(63 - place)
        for y in range(height):
            for x in range(0, width, 64):
                at, p = origin + y * pitch + x, table[i, 0] + y * width + x
                low = np.uint64(at & 63)
                word = marked[at >> 6] >> low | marked[(at >> 6) + 1] << ONE << TOP - low
                word &= FULL >> np.uint64(max(x + 64 - width, 0))
                if word:
                    store(marks, p, where(unpacked(word), 1, load(marks, p, 64)))


@inlined
def _strands(ridges: Pixels, start: int, offsets: Counts, number: int, contrast: int) -> np.uint64:
    """Which of 64 centres have a line that is even, and stands out from both flanks."""
    centre = load(ridges, start, 64)
    least, line = centre | 255, as_type(centre, np.uint16) * 0
    left = right = line
    for t in range(offsets.shape[2]):
        value = load(ridges, start + offsets[number, 0, t], 64)
        least, line = minimum(least, value), line + as_type(value, np.uint16)
        left += as_type(load(ridges, start + offsets[number, 1, t], 64), np.uint16)
        right += as_type(load(ridges, start + offsets[number, 2, t], 64), np.uint16)
    even = as_type(least, np.uint16) * 3 + 2 >= as_type(centre, np.uint16)  # least >= centre // 3
    flank = as_type(maximum(left, right), np.int32)
    return bits(even & (as_type(line, np.int32) * 16 >= flank * contrast))


def inpaint(rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
    _inpaint(rgb.data, holes.data[0], rgb.layout.table, steps, reach)


@compiled
def _inpaint(rgb: Pixels, holes: Pixels, table: Counts, steps: Counts, reach: int) -> None:
    """Sixteen pixels at a time look for their nearest known pixels."""
    sums = np.empty((4, 16), np.uint32)  # of the three weighted colours, and of the weights
    for i in range(len(table)):
        height, width, margin = table[i, 1], table[i, 2], reach * steps[i]
        pitch, hair = width + margin, image_at(holes, table, i)
        known = _padded(hair, margin, 1)
        colours = [_padded(image_at(rgb[channel], table, i), margin, 0) for channel in range(3)]
        red, green, blue = colours[0], colours[1], colours[2]
        for y in range(height):
            for x in range(0, width, 16):
                p, start = table[i, 0] + y * width + x, _start(y, margin, pitch) + x
                wanted = (load(holes, p, 16) != 0) & (arange(16, np.uint8) < min(width - x, 16))
                left = bits(wanted)
                if not left:
                    continue
                reds = greens = blues = weights = arange(16, np.uint32) * 0
                for dy, dx in DIRECTIONS:
                    r = g = b = load(red, start, 16)
                    weight, looking, at = arange(16, np.uint16) * 0, wanted, start
                    unit = np.uint32(724 if dy and dx else 1024)
                    for distance in range(1, reach + 1):
                        at += (dy * pitch + dx) * steps[i]
                        found = looking & (load(known, at, 16) == 0)
                        weight = where(found, unit // np.uint32(distance), weight)
                        r = where(found, load(red, at, 16), r)
                        g = where(found, load(green, at, 16), g)
                        b = where(found, load(blue, at, 16), b)
                        looking ^= found
                        if not bits(looking):
                            break
                    wide = as_type(weight, np.uint32)
                    reds += wide * as_type(r, np.uint32)
                    greens += wide * as_type(g, np.uint32)
                    blues += wide * as_type(b, np.uint32)
                    weights += wide
                for row, vector in enumerate((reds, greens, blues, weights)):
                    store(sums, 16 * row, vector)
                while left:
                    k, left = lowest_one(left), left & left - ONE
                    for channel in range(3 if sums[3, k] else 0):
                        rgb[channel, p + k] = (
                            np.uint32(sums[channel, k] + (sums[3, k] >> 1)) // sums[3, k]
                        )
