"""The binomial pyramid, and the way to thumbnails and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import ONE, Pixels, image_at, with_tail
from gpufeat.backends.cpu.simd import arange, as_type, lanes, load, store, union
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled, inlined

Values = NDArray[np.int16]

_WHOLE = np.uint64(1 << 48)
ROWS_AT_ONCE = 8  # sums that were just stored are slow to load at another offset


def binomial(planes: Planes, halve: bool = False) -> Planes:
    layout = planes.layout.halved() if halve else planes.layout
    out = np.empty((planes.channels, layout.total), planes.data.dtype)
    room = ROWS_AT_ONCE * (int(planes.layout.widths.max()) + 128) + 32
    sums = np.empty(room, np.uint16 if out.dtype == np.uint8 else np.int32)  # 256 times a value
    _binomial(with_tail(planes), planes.layout.table, halve, sums, out, layout.table)
    return Planes(out, layout)


@compiled
def _binomial(
    data: Values, table: Counts, halve: bool, sums: Values, out: Values, out_table: Counts
) -> None:
    """A row's last vector spills into the next row, which is written after it."""
    step = 2 if halve else 1
    for i in range(len(table)):
        height, width, rows, columns = table[i, 1], table[i, 2], out_table[i, 1], out_table[i, 2]
        pitch = (width + 127) // 32 * 32
        for channel in range(len(data)):
            source = channel * data.shape[1] + table[i, 0]
            target = channel * out.shape[1] + out_table[i, 0]
            for first in range(0, rows, ROWS_AT_ONCE):
                band = range(first, min(first + ROWS_AT_ONCE, rows))
                for row in band:
                    y, at = step * row, (row - first) * pitch + 32
                    a, b = source + max(y - 2, 0) * width, source + max(y - 1, 0) * width
                    d, e = min(y + 1, height - 1) * width, min(y + 2, height - 1) * width
                    c, d, e = source + y * width, source + d, source + e
                    for x in range(0, width, 32):
                        near = _term(data, b + x, sums) + _term(data, d + x, sums)
                        far = _term(data, a + x, sums) + _term(data, e + x, sums)
                        store(sums, at + x, far + near * 4 + _term(data, c + x, sums) * 6)
                    sums[at - 2] = sums[at - 1] = sums[at]
                    sums[at + width] = sums[at + width + 1] = sums[at + width - 1]
                for row in band:
                    for x in range(0, columns, 32):
                        at = (row - first) * pitch + 32 + step * x
                        if halve:
                            before, here = load(sums, at - 2, 64), load(sums, at, 64)
                            near = lanes(before + here, 1, 32, 2)
                            far = lanes(before + load(sums, at + 2, 64), 0, 32, 2)
                            middle = lanes(here, 0, 32, 2)
                        else:
                            near = load(sums, at - 1, 32) + load(sums, at + 1, 32)
                            far = load(sums, at - 2, 32) + load(sums, at + 2, 32)
                            middle = load(sums, at, 32)
                        mean = far + near * 4 + middle * 6 + 128 >> 8
                        store(out, target + row * columns + x, mean)


@inlined
def _term(data: Values, start: int, sums: Values) -> Any:
    """32 values in the type of their sums."""
    return as_type(load(data, start, 32), sums.dtype)


@inlined
def with_edges(flat: Values, table: Counts, i: int, margin: int) -> Values:
    """A flat copy of an image, with its edge repeated on all sides."""
    height, width, pitch = table[i, 1], table[i, 2], table[i, 2] + 2 * margin
    padded = np.empty((height + 2 * margin) * pitch + 64, np.int16)
    for y in range(height + 2 * margin):
        source, row = table[i, 0] + min(max(y - margin, 0), height - 1) * width, y * pitch
        for x in range(0, width, 32):
            store(padded, row + margin + x, load(flat, source + x, 32))
        for k in range(margin):
            padded[row + k], padded[row + pitch - 1 - k] = flat[source], flat[source + width - 1]
    return padded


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
    """Boxes have two widths. Sums are slid along the row for the narrower, and divided by
    multiplying, which is exact for the largest image's boxes."""
    lefts, wider = np.empty(THUMBNAIL, np.uint32), np.empty(THUMBNAIL, np.uint32)
    for i in range(len(table)):
        y0, x0, height, width = windows[i, 0], windows[i, 1], windows[i, 2], windows[i, 3]
        narrow = max(width // THUMBNAIL, 1)
        columns = np.zeros((3, width + narrow + 64), np.uint32)
        slid = np.empty(width + 16, np.uint32)
        for cell in range(THUMBNAIL):
            left, right = _box(cell, width, THUMBNAIL)
            lefts[cell], wider[cell] = left, right - left - narrow
        for row in range(THUMBNAIL):
            top, bottom = _box(row, height, THUMBNAIL)
            areas = np.uint64((bottom - top) * narrow), np.uint64((bottom - top) * (narrow + 1))
            inverses = _WHOLE // areas[0] + ONE, _WHOLE // areas[1] + ONE
            for channel in range(3):
                first = channel * data.shape[1] + table[i, 0] + y0 * table[i, 2] + x0
                for x in range(0, width, 32):
                    sums = arange(32, np.uint16) * 0
                    for y in range(top, bottom):
                        sums += as_type(load(data, first + y * table[i, 2] + x, 32), np.uint16)
                    store(columns, channel * columns.shape[1] + x, sums)
            for channel in range(3):
                for x in range(0, width, 16):
                    box = arange(16, np.uint32) * 0
                    for k in range(narrow):
                        box += load(columns, channel * columns.shape[1] + x + k, 16)
                    store(slid, x, box)
                for cell in range(THUMBNAIL):
                    at, more = np.uint64(lefts[cell]), wider[cell]
                    whole = slid[at] + more * columns[channel, at + np.uint64(narrow)]
                    area, inverse = (areas[1], inverses[1]) if more else (areas[0], inverses[0])
                    out[channel, i, row, cell] = (whole + (area >> ONE)) * inverse // _WHOLE


def enlarge(stack: Pixels, layout: Layout, windows: Counts) -> Planes:
    out = np.zeros((1, layout.total), np.uint8)
    _enlarge(np.ascontiguousarray(stack), layout.table, windows, out[0])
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
        seen = load(stack, i * side * side, 16)
        for p in range(0, side * side, 16):
            seen |= load(stack, i * side * side + p, 16)
        if not union(seen):  # as most frames are
            continue
        y0, x0, height, width = windows[i, 0], windows[i, 1], windows[i, 2], windows[i, 3]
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
