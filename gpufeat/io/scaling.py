"""Scaling in integers, so that every backend gives the same pixels.

Along one axis, a new pixel is a weighted sum of a run of old ones. The sum over both axes is
divided once, and rounded half up.
"""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.jit import compiled

Pixels = NDArray[np.uint8]

_BILINEAR_TOTAL = 256


class Taps(NamedTuple):
    # (new pixels, 4): the first old pixel, the last, and their weights, which add if they are one.
    runs: NDArray[np.int32]
    between: int  # the weight of each pixel between those
    total: int  # of a run's weights


def shrinks(old: tuple[int, ...], new: tuple[int, int]) -> bool:
    return new[0] <= old[0] and new[1] <= old[1]


@lru_cache(maxsize=1024)
def area_taps(old: int, new: int) -> Taps:
    """Each old pixel weighs as much as the new one covers of it."""
    between, total = new // gcd(old, new), old // gcd(old, new)
    start = np.arange(new) * total
    first, last = start // between, (start + total - 1) // between
    head = (first + 1) * between - start
    tail = (start + total - last * between) * (last > first)
    return Taps(np.column_stack([first, last, head, tail]).astype(np.int32), between, total)


@lru_cache(maxsize=1024)
def bilinear_taps(old: int, new: int) -> Taps:
    """Those of OpenCV's bit-exact form, which rounds its positions to 1/256 in just this way."""
    centre = np.clip(1 / (new / old) * (np.arange(new) + 0.5) - 0.5, 0, old - 1)
    first = np.floor(centre)
    tail = np.rint((centre - first) * _BILINEAR_TOTAL)
    runs = np.column_stack([first, np.minimum(first + 1, old - 1), _BILINEAR_TOTAL - tail, tail])
    return Taps(runs.astype(np.int32), 0, _BILINEAR_TOTAL)


def resize(pixels: Pixels, shape: tuple[int, int]) -> Pixels:
    """Three or four channels, by area when shrinking, and bilinear when enlarging."""
    height, width, channels = pixels.shape
    if (height, width) == shape:
        return pixels
    if not shrinks(pixels.shape, shape):
        return np.asarray(cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_LINEAR_EXACT))
    rows = np.ascontiguousarray(pixels).reshape(height, -1).view()
    rows.flags.writeable = False  # one compilation, whatever the caller's array allows
    return _shrink(rows, channels, *area_taps(height, shape[0]), *area_taps(width, shape[1]))


@compiled
def _shrink(
    rows: Pixels,
    channels: int,
    down: NDArray[np.int32],
    row_weight: int,
    rows_total: int,
    across: NDArray[np.int32],
    column_weight: int,
    columns_total: int,
) -> Pixels:
    """Rows are summed first, since that vectorises."""
    small = np.empty((len(down), len(across), channels), np.uint8)
    sums = np.empty(rows.shape[1], np.uint32)
    total = rows_total * columns_total
    for y in range(len(down)):
        _sum_rows(rows, down[y], row_weight, sums)
        for channel in range(channels - 2):  # four channels are done as two overlapping threes
            _sum_columns(sums[channel:], across, column_weight, total, small[y], channel)
    return small


@compiled
def _sum_rows(rows: Pixels, run: NDArray[np.int32], between: int, sums: NDArray[np.uint32]) -> None:
    first, last = rows[run[0]], rows[run[1]]
    head, tail, weight = np.uint32(run[2]), np.uint32(run[3]), np.uint32(between)
    for x in range(len(sums)):
        sums[x] = head * first[x] + tail * last[x]
    y = run[0] + 1
    while y + 4 <= run[1]:
        a, b, c, d = rows[y], rows[y + 1], rows[y + 2], rows[y + 3]
        for x in range(len(sums)):
            sums[x] += weight * (np.uint32(a[x]) + b[x] + c[x] + d[x])
        y += 4
    for row in rows[y : run[1]]:
        for x in range(len(sums)):
            sums[x] += weight * row[x]


@compiled
def _sum_columns(
    sums: NDArray[np.uint32],
    runs: NDArray[np.int32],
    between: int,
    total: int,
    row: Pixels,
    channel: int,
) -> None:
    # Exact, and quicker than dividing: half a unit keeps the quotient far from any whole number.
    half, share = total // 2 + 0.5, 1 / total
    one, two = np.uint64(1), np.uint64(2)  # Numba tests a signed index for being negative
    step = np.uint64(row.shape[1])
    for x in range(len(runs)):
        first, last = step * np.uint64(runs[x, 0]), step * np.uint64(runs[x, 1])
        red = green = blue = 0
        at = first + step
        while at < last:
            red, green, blue = red + sums[at], green + sums[at + one], blue + sums[at + two]
            at += step
        head, tail = runs[x, 2], runs[x, 3]
        red = red * between + head * sums[first] + tail * sums[last]
        green = green * between + head * sums[first + one] + tail * sums[last + one]
        blue = blue * between + head * sums[first + two] + tail * sums[last + two]
        row[x, channel] = np.int32((red + half) * share)
        row[x, channel + 1] = np.int32((green + half) * share)
        row[x, channel + 2] = np.int32((blue + half) * share)
