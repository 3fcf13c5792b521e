"""Grey, filters and painting."""

import cv2
import numpy as np

from gpufeat.backends.cpu.bits import Pixels, image_at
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
        source, target = image_at(flat, table, i), image_at(out, table, i)
        (height, width), step = source.shape, steps[i]
        padded = np.zeros(width + 2 * radius * step, np.uint8)
        columns = padded[radius * step : radius * step + width]
        for y in range(height):
            columns[:] = 0
            for row in range(y - radius * step, y + radius * step + 1, step):
                if 0 <= row < height:
                    _raise_to(columns, source[row], flip)
            line = target[y]
            line[:] = 0
            for tap in range(2 * radius + 1):
                _raise_to(line, padded[tap * step :], 0)
            for x in range(width):
                line[x] ^= flip


@inlined
def _raise_to(line: Pixels, other: Pixels, flip: int) -> None:
    for x in range(len(line)):
        line[x] = max(line[x], np.uint8(other[x] ^ flip))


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
