"""The steps of hair removal."""

import numpy as np

from gpufeat.backends.cpu.bits import ONE, Pixels, image_at, lowest_one, threshold
from gpufeat.backends.cpu.simd import bits, load, store, union
from gpufeat.backends.interface import RIDGE_TAPS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

WORDS, TAPS_AT_ONCE = 8, 8


def ridges(gray: Planes, sides: Planes, steps: Counts, scale: Counts) -> Planes:
    out = np.empty_like(gray.data)
    _ridges(gray.data[0], sides.data[0], gray.layout.table, steps, scale.astype(np.uint8), out[0])
    return gray.holding(out)


@inlined
def _padded(plane: Pixels, margin: int) -> Pixels:
    """A flat copy inside a margin of zeros, and some words of them at both ends."""
    height, width = plane.shape
    pitch = width + margin
    flat = np.zeros((height + 2 * margin + 2) * pitch + 256, np.uint8)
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
        plane, depths = image_at(gray, table, i), image_at(out, table, i)
        (height, width), margin = plane.shape, RIDGE_TAPS * steps[i]
        padded, pitch = _padded(image_at(sides, table, i), margin), width + margin
        for y in range(height):
            row, line, start = plane[y], depths[y], _start(y, margin, pitch)
            for x in range(width):
                line[x] = row[x]
            for axis in (1, pitch - 1, pitch, pitch + 1):
                way = axis * steps[i]  # the three taps are written out, so that the loop vectorises
                a, b, c = (
                    padded[start + way :],
                    padded[start + 2 * way :],
                    padded[start + 3 * way :],
                )
                d, e, f = (
                    padded[start - way :],
                    padded[start - 2 * way :],
                    padded[start - 3 * way :],
                )
                for x in range(width):
                    line[x] = max(line[x], min(max(a[x], b[x], c[x]), max(d[x], e[x], f[x])))
            for x in range(width):
                line[x] = scale[line[x]] - scale[row[x]]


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
    for i in range(len(table)):
        height, width, margin = table[i, 1], table[i, 2], margins[i]
        padded, pitch = _padded(image_at(flat, table, i), margin), width + margin
        deep = np.zeros(len(padded) // 64 + 16, np.uint64)
        for k in range(len(padded) // 64):
            deep[k] = bits(load(padded, 64 * k, 64) >= depth)
        origin, taps = _start(np.int64(0), margin, pitch), lines.shape[2]
        first, stop = origin // 64, _start(height, margin, pitch) // 64 + 1
        alive, offsets = np.zeros(len(deep), np.uint64), np.empty((3, taps), np.int64)
        for line in lines:
            for part in range(3):
                for t in range(taps):
                    offsets[part, t] = (line[part, t, 0] * pitch + line[part, t, 1]) * steps[i]
            for k in range(first, stop, WORDS):
                words, tap = load(deep, k, WORDS), 0
                while tap < taps and union(words):
                    for _ in range(TAPS_AT_ONCE):
                        offset, tap = offsets[0, np.uint64(min(tap, taps - 1))], tap + 1
                        at, shift = k + (offset >> 6), offset & 63
                        spill = load(deep, at + 1, WORDS) << 1 << 63 - shift
                        words &= load(deep, at, WORDS) >> shift | spill
                store(alive, k, words)
            for k in range(first, stop):
                word = alive[np.uint64(k)]
                while word:
                    centre = 64 * k + lowest_one(word)
                    word &= word - ONE
                    if _is_strand(padded, centre, offsets, contrast):
                        y, x = divmod(centre - origin, pitch)
                        at = table[i, 0] + y * width + x
                        marks[at] = 1
                        for t in range(len(offsets[0])):
                            marks[at + (line[0, t, 0] * width + line[0, t, 1]) * steps[i]] = 1


@inlined
def _is_strand(ridges: Pixels, centre: int, offsets: Counts, contrast: int) -> bool:
    least, line, left, right = np.int64(255), np.int64(0), 0, 0
    for t in range(offsets.shape[1]):
        value = np.int64(ridges[np.uint64(centre + offsets[0, t])])
        least, line = min(least, value), line + value
        left += ridges[np.uint64(centre + offsets[1, t])]
        right += ridges[np.uint64(centre + offsets[2, t])]
    return bool(least >= ridges[centre] // 3 and 16 * line >= contrast * max(left, right))


def inpaint(rgb: Planes, holes: Planes, steps: Counts, reach: int) -> None:
    _inpaint(rgb.data, holes.data[0], rgb.layout.table, steps, reach)


@compiled
def _inpaint(rgb: Pixels, holes: Pixels, table: Counts, steps: Counts, reach: int) -> None:
    for i in range(len(table)):
        words = threshold(holes, table, i, np.int64(1), np.int64(255))
        for y in range(len(words)):
            for k in range(words.shape[1]):
                word = words[y, k]
                while word:
                    _fill(rgb, holes, table, i, y, 64 * k + lowest_one(word), steps[i], reach)
                    word &= word - ONE


@inlined
def _fill(
    rgb: Pixels, holes: Pixels, table: Counts, i: int, y: int, x: int, step: int, reach: int
) -> None:
    offset, height, width = table[i, 0], table[i, 1], table[i, 2]
    red = green = blue = total = 0
    for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        for distance in range(1, reach + 1):
            row, column = y + dy * distance * step, x + dx * distance * step
            if not (0 <= row < height and 0 <= column < width):
                break
            at = np.uint64(offset + row * width + column)
            if not holes[at]:
                weight = int(np.uint32(724 if dy and dx else 1024) // np.uint32(distance))
                red += weight * rgb[0, at]
                green += weight * rgb[1, at]
                blue += weight * rgb[2, at]
                total += weight
                break
    if total:
        for channel, weighted in enumerate((red, green, blue)):
            rgb[channel, offset + y * width + x] = (weighted + total // 2) // total
