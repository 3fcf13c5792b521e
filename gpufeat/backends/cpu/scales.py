"""The binomial pyramid, and the way to thumbnails and back."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels, image_at
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled, inlined

Values = NDArray[np.int16]


def binomial(planes: Planes, halve: bool = False) -> Planes:
    layout = planes.layout.halved() if halve else planes.layout
    out = np.empty((planes.channels, layout.total), np.int16)
    _binomial(planes.data, planes.layout.table, halve, out, layout.table)
    return Planes(out, layout)


@compiled
def _binomial(data: Values, table: Counts, halve: bool, out: Values, out_table: Counts) -> None:
    for i in range(len(table)):
        height, width = table[i, 1], table[i, 2]
        sums = np.empty(width + 4, np.int32)
        for channel in range(len(data)):
            source, target = image_at(data[channel], table, i), image_at(out[channel], out_table, i)
            for row in range(len(target)):
                y = 2 * row if halve else row
                a, b, c = source[max(y - 2, 0)], source[max(y - 1, 0)], source[y]
                d, e = source[min(y + 1, height - 1)], source[min(y + 2, height - 1)]
                for x in range(width):
                    sums[x + 2] = a[x] + 4 * b[x] + 6 * c[x] + 4 * d[x] + e[x]
                sums[0] = sums[1] = sums[2]
                sums[width + 2] = sums[width + 3] = sums[width + 1]
                line = target[row]
                if halve:
                    for x in range(len(line)):
                        line[x] = _across(sums, np.uint64(2 * x))
                else:
                    for x in range(len(line)):
                        line[x] = _across(sums, np.uint64(x))


@inlined
def _across(sums: NDArray[np.int32], x: np.uint64) -> int:
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    near = sums[x + one] + sums[x + three]
    return (sums[x] + 4 * near + 6 * sums[x + two] + sums[x + four] + 128) >> 8


def decimate(plane: Planes) -> Planes:
    layout = plane.layout.halved()
    out = np.empty((1, layout.total), np.uint8)
    for source, target in zip(plane.layout.views(plane.data[0]), layout.views(out[0]), strict=True):
        target[...] = source[::2, ::2]
    return Planes(out, layout)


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
