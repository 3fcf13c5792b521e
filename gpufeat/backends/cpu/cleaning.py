"""Grey, filters and painting."""

import cv2
import numpy as np

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.cpu.simd import arange, bits, load, maximum, store, where
from gpufeat.backends.planes import Counts, Planes, luma
from gpufeat.jit import compiled, inlined


def gray(rgb: Planes) -> Planes:
    out = np.empty((1, rgb.layout.total), np.uint8)
    _gray(*rgb.data, out[0])
    return rgb.holding(out)


_luma = inlined(luma)


@compiled
def _gray(red: Pixels, green: Pixels, blue: Pixels, out: Pixels) -> None:
    for p in range(len(out)):
        out[p] = _luma(red[p], green[p], blue[p])


def median3(planes: Planes) -> Planes:
    out = np.empty_like(planes.data)
    views = planes.layout.views
    for channel, filtered in zip(planes.data, out, strict=True):
        for source, target in zip(views(channel), views(filtered), strict=True):
            cv2.medianBlur(source, 3, target)
    return planes.holding(out)


def extreme(plane: Planes, radius: int, steps: Counts, largest: bool) -> Planes:
    out = np.empty_like(plane.data)
    _extreme(plane.data[0], plane.layout.table, radius, steps, 0 if largest else 255, out[0])
    return plane.holding(out)


@compiled
def _extreme(
    flat: Pixels, table: Counts, radius: int, steps: Counts, flip: int, out: Pixels
) -> None:
    """The maximum, down and then across. With flip = 255 it is the minimum."""
    for i in range(len(table)):
        offset, height, width, step = table[i, 0], table[i, 1], table[i, 2], steps[i]
        reach, none = radius * step, arange(64, np.uint8) * 0
        padded = np.zeros(width + 2 * reach + 128, np.uint8)
        for y in range(height):
            top, bottom = y - min(radius, y // step) * step, min(y + reach + 1, height)
            for x in range(0, width, 64):
                most, at = none, offset + top * width + x
                while at < offset + bottom * width:
                    most, at = maximum(most, load(flat, at, 64) ^ flip), at + step * width
                store(padded, reach + x, where(arange(64, np.uint8) < min(width - x, 64), most, 0))
            for x in range(0, width, 64):
                most = none
                for tap in range(2 * radius + 1):
                    most = maximum(most, load(padded, x + tap * step, 64))
                store(out, offset + y * width + x, most ^ flip)  # the next row covers any excess


def paint(rgb: Planes, where: Planes, colours: Counts) -> None:
    _paint(rgb.data, where.data[0], rgb.layout.table, colours)


@compiled
def _paint(rgb: Pixels, mask: Pixels, table: Counts, colours: Counts) -> None:
    for i in range(len(table)):
        stop = table[i, 0] + table[i, 1] * table[i, 2]
        for p in range(table[i, 0], stop, 64):
            inside = (load(mask, p, 64) != 0) & (arange(64, np.uint8) < min(stop - p, 64))
            for channel in range(3 if bits(inside) else 0):
                at = channel * rgb.shape[1] + p
                store(rgb, at, where(inside, colours[i, channel], load(rgb, at, 64)))
