"""Grey, median, and the steps of hair and frame removal."""

import cv2
import numpy as np

from gpufeat.backends.cpu.bits import ONE, Pixels, image_at, lowest_one, threshold
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined


def gray(rgb: Planes) -> Planes:
    out = np.empty((1, rgb.layout.total), np.uint8)
    _gray(*rgb.data, out[0])
    return rgb.holding(out)


@compiled
def _gray(red: Pixels, green: Pixels, blue: Pixels, out: Pixels) -> None:
    for p in range(len(out)):
        weighted = np.uint32(299 * red[p] + 587 * green[p] + 114 * blue[p] + 500)
        out[p] = weighted // np.uint32(1000)


def median3(planes: Planes) -> Planes:
    out = np.empty_like(planes.data)
    views = planes.layout.views
    for channel, filtered in zip(planes.data, out, strict=True):
        for source, target in zip(views(channel), views(filtered), strict=True):
            cv2.medianBlur(source, 3, target)
    return planes.holding(out)


def extreme(plane: Planes, taps: Counts, steps: Counts, largest: bool) -> Planes:
    out = np.empty_like(plane.data)
    views, reach = plane.layout.views, np.abs(taps).max(axis=0)
    footprints = {step: np.zeros(2 * reach * step + 1, np.uint8) for step in set(steps.tolist())}
    for step, footprint in footprints.items():
        footprint[*((taps + reach) * step).T] = 1
    for source, target, step in zip(views(plane.data[0]), views(out[0]), steps, strict=True):
        (cv2.dilate if largest else cv2.erode)(source, footprints[step], target)
    return plane.holding(out)


def trace_lines(
    ridges: Planes, lines: Counts, steps: Counts, floor: int, misses: int, contrast: int
) -> Planes:
    out = np.empty_like(ridges.data)
    margins = steps * np.abs(lines).max()
    table = ridges.layout.table
    _trace_lines(ridges.data[0], table, lines, steps, margins, floor, misses, contrast, out[0])
    return ridges.holding(out)


@compiled
def _trace_lines(
    flat: Pixels,
    table: Counts,
    lines: Counts,
    steps: Counts,
    margins: Counts,
    floor: int,
    misses: int,
    contrast: int,
    out: Pixels,
) -> None:
    for i in range(len(table)):
        height, width, margin = table[i, 1], table[i, 2], margins[i]
        pitch = width + 2 * margin
        ridges = np.zeros((height + 2 * margin) * pitch, np.uint8)
        marks = np.zeros_like(ridges)
        for y in range(height):
            _copy(ridges[(y + margin) * pitch + margin :], flat[table[i, 0] + y * width :], width)
        offsets = np.empty(lines.shape[:3], np.int64)
        for at in np.ndindex(offsets.shape):
            offsets[at] = (lines[at][0] * pitch + lines[at][1]) * steps[i]
        seeds = threshold(flat, table, i, floor, np.int64(255))
        for y in range(height):
            for k in range(seeds.shape[1]):
                word = seeds[y, k]
                while word:
                    centre = (y + margin) * pitch + margin + 64 * k + lowest_one(word)
                    _trace_from(centre, ridges, offsets, floor, misses, contrast, marks)
                    word &= word - ONE
        for y in range(height):
            _copy(out[table[i, 0] + y * width :], marks[(y + margin) * pitch + margin :], width)


@inlined
def _copy(target: Pixels, source: Pixels, count: int) -> None:
    for x in range(count):
        target[x] = source[x]


@inlined
def _trace_from(
    centre: int,
    ridges: Pixels,
    offsets: Counts,
    floor: int,
    misses: int,
    contrast: int,
    marks: Pixels,
) -> None:
    level = max(floor, ridges[centre] // 3)
    taps = offsets.shape[2]
    for direction in range(len(offsets)):
        # Four taps at a time: nearly all lines fail at the first branch, which is then predicted.
        missed = tap = 0
        while tap + 4 <= taps and missed <= misses:
            for t in range(4):
                missed += ridges[np.uint64(centre + offsets[direction, 0, tap + t])] < level
            tap += 4
        if missed > misses:
            continue
        missed = line = left = right = 0
        for t in range(taps):
            value = ridges[np.uint64(centre + offsets[direction, 0, t])]
            missed += value < level
            line += value
            left += ridges[np.uint64(centre + offsets[direction, 1, t])]
            right += ridges[np.uint64(centre + offsets[direction, 2, t])]
        if missed <= misses and 16 * line >= contrast * max(left, right):
            marks[centre] = 1
            for t in range(taps):
                at = np.uint64(centre + offsets[direction, 0, t])
                marks[at] |= ridges[at] >= level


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
                weight = np.int64(np.uint32(724 if dy and dx else 1024) // np.uint32(distance))
                red += weight * rgb[0, at]
                green += weight * rgb[1, at]
                blue += weight * rgb[2, at]
                total += weight
                break
    if total:
        for channel, weighted in enumerate((red, green, blue)):
            rgb[channel, offset + y * width + x] = (weighted + total // 2) // total


def paint(rgb: Planes, where: Planes, colours: Counts) -> None:
    _paint(rgb.data, where.data[0], rgb.layout.table, colours)


@compiled
def _paint(rgb: Pixels, where: Pixels, table: Counts, colours: Counts) -> None:
    for i in range(len(table)):
        mask = image_at(where, table, i).ravel()
        for channel in range(3):
            plane, colour = rgb[channel, table[i, 0] :], np.uint8(colours[i, channel])
            for p in range(len(mask)):
                plane[p] = colour if mask[p] else plane[p]
