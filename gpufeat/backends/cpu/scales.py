"""The binomial pyramid, and the way to thumbnails and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels, image_at, with_tail
from gpufeat.backends.cpu.simd import as_type, lanes, load, store
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled, inlined

Values = NDArray[np.int16]

ROWS_AT_ONCE = 8  # sums that were just stored are slow to load at another offset


def binomial(planes: Planes, halve: bool = False) -> Planes:
    layout = planes.layout.halved() if halve else planes.layout
    out = np.empty((planes.channels, layout.total), np.int16)
    _binomial(with_tail(planes), planes.layout.table, halve, out, layout.table)
    return Planes(out, layout)


@compiled
def _binomial(data: Values, table: Counts, halve: bool, out: Values, out_table: Counts) -> None:
    """A row's last vector spills into the next row, which is written after it."""
    step = 2 if halve else 1
    for i in range(len(table)):
        height, width, rows, columns = table[i, 1], table[i, 2], out_table[i, 1], out_table[i, 2]
        pitch = (width + 63) // 16 * 16
        sums = np.empty(ROWS_AT_ONCE * pitch + 16, np.int32)
        for channel in range(len(data)):
            source = channel * data.shape[1] + table[i, 0]
            target = channel * out.shape[1] + out_table[i, 0]
            for first in range(0, rows, ROWS_AT_ONCE):
                band = range(first, min(first + ROWS_AT_ONCE, rows))
                for row in band:
                    y, at = step * row, (row - first) * pitch + 16
                    a, b = source + max(y - 2, 0) * width, source + max(y - 1, 0) * width
                    d, e = min(y + 1, height - 1) * width, min(y + 2, height - 1) * width
                    c, d, e = source + y * width, source + d, source + e
                    for x in range(0, width, 16):
                        near = _wide(data, b + x) + _wide(data, d + x)
                        far = _wide(data, a + x) + _wide(data, e + x)
                        store(sums, at + x, far + near * 4 + _wide(data, c + x) * 6)
                    sums[at - 2] = sums[at - 1] = sums[at]
                    sums[at + width] = sums[at + width + 1] = sums[at + width - 1]
                for row in band:
                    for x in range(0, columns, 16):
                        at = (row - first) * pitch + 16 + step * x
                        if halve:
                            before, here = load(sums, at - 2, 32), load(sums, at, 32)
                            near = lanes(before + here, 1, 16, 2)
                            far = lanes(before + load(sums, at + 2, 32), 0, 16, 2)
                            middle = lanes(here, 0, 16, 2)
                        else:
                            near = load(sums, at - 1, 16) + load(sums, at + 1, 16)
                            far = load(sums, at - 2, 16) + load(sums, at + 2, 16)
                            middle = load(sums, at, 16)
                        mean = far + near * 4 + middle * 6 + 128 >> 8
                        store(out, target + row * columns + x, mean)


@inlined
def _wide(data: Values, start: int) -> Any:
    return as_type(load(data, start, 16), np.int32)


def decimate(plane: Planes) -> Planes:
    layout = plane.layout.halved()
    out = np.empty((1, layout.total), np.uint8)
    _decimate(plane.data[0], plane.layout.table, out[0], layout.table)
    return Planes(out, layout)


@compiled
def _decimate(flat: Pixels, table: Counts, out: Pixels, out_table: Counts) -> None:
    for i in range(len(table)):
        for y in range(out_table[i, 1]):
            source = table[i, 0] + 2 * y * table[i, 2]
            target = out_table[i, 0] + y * out_table[i, 2]
            for x in range(0, out_table[i, 2], 32):
                store(out, target + x, lanes(load(flat, source + 2 * x, 64), 0, 32, 2))


def thumbnails(rgb: Planes, windows: Counts) -> Pixels:
    out = np.empty((3, len(rgb.layout), THUMBNAIL, THUMBNAIL), np.uint8)
    _thumbnails(rgb.data, rgb.layout.table, windows, out)
    return out


@inlined
def _box(cell: int, length: int, cells: int) -> tuple[int, int]:
    start = cell * length // cells
    return start, max(start + 1, (cell + 1) * length // cells)


@compiled
def _thumbnails(data: Pixels, table: Counts, windows: Counts, out: Pixels) -> None:
    side = out.shape[2]
    boxes = np.empty((side, 2), np.uint32)
    for i in range(len(table)):
        y0, x0, height, width = windows[i]
        columns, running = np.empty(width, np.uint32), np.zeros(width + 1, np.uint32)
        for cell in range(side):
            boxes[cell, 0], boxes[cell, 1] = _box(cell, width, side)
        for channel in range(3):
            source = image_at(data[channel], table, i)
            for row in range(side):
                top, bottom = _box(row, height, side)
                columns[:] = 0
                for y in range(top, bottom):
                    line = source[y0 + y, x0:]
                    for x in range(width):
                        columns[x] += line[x]
                total = np.uint32(0)
                for x in range(width):
                    total += columns[x]
                    running[x + 1] = total
                for cell in range(side):
                    left, right = boxes[cell, 0], boxes[cell, 1]
                    area = np.uint32((bottom - top) * np.int64(right - left))
                    rounded = np.uint32(running[right] - running[left] + (area >> np.uint32(1)))
                    out[channel, i, row, cell] = rounded // area


def enlarge(stack: Pixels, layout: Layout, windows: Counts) -> Planes:
    out = np.zeros((1, layout.total), np.uint8)
    _enlarge(stack, layout.table, windows, out[0])
    return Planes(out, layout)


@inlined
def _between(pixel: int, length: int, cells: int) -> tuple[int, int, int]:
    """The cells on both sides of a pixel's centre, and the second one's weight in 256ths."""
    position = min(max((2 * pixel + 1) * cells * 128 // length - 128, 0), (cells - 1) * 256)
    return position >> 8, min((position >> 8) + 1, cells - 1), position & 255


@compiled
def _enlarge(stack: Pixels, table: Counts, windows: Counts, out: Pixels) -> None:
    side = stack.shape[1]
    for i in range(len(table)):
        mask = image_at(out, table, i)
        if not stack[i].max():  # as most frames are
            continue
        y0, x0, height, width = windows[i]
        stretched = np.empty((side, width), np.uint16)
        for x in range(width):
            left, right, weight = _between(x, width, side)
            for row in range(side):
                stretched[row, x] = (256 - weight) * stack[i, row, left] + weight * stack[
                    i, row, right
                ]
        for y in range(height):
            top, bottom, weight = _between(y, height, side)
            upper, lower, line = stretched[top], stretched[bottom], mask[y0 + y, x0:]
            for x in range(width):
                line[x] = np.int32((256 - weight) * upper[x] + weight * lower[x]) >= 128 << 16
