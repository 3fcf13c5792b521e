"""The outline of a bit-packed mask, as a closed polygon of (x, y) rows.

An outline runs along the sides of pixels, one side a step, with the region on its right.
Corner (x, y) is the top left corner of pixel (x, y).
"""

import math

import numpy as np
from numpy.typing import NDArray

from gpufeat.jit import compiled, inlined

Plane = NDArray[np.uint32]  # (rows, words)
Polygon = NDArray[np.int32]

SMOOTHING_PASSES = 4
SUBPIXELS = 4**SMOOTHING_PASSES  # a smoothed polygon's units to a pixel, which keep it exact
_SIDES_PER_PASS = 16  # a speck is smoothed less, or it would shrink to a point


@inlined
def is_set(plane: Plane, x: int, y: int) -> bool:
    row, word = np.uint64(y), np.uint64(x >> 5)
    inside = row < np.uint64(plane.shape[0]) and word < np.uint64(plane.shape[1])
    return bool(inside and (plane[row, word] >> (x & 31)) & 1)


@compiled
def _follow(plane: Plane, x0: int, y0: int, seen: Plane, corners: Polygon) -> tuple[int, int]:
    """Walk once round from the left side of pixel (x0, y0), filling `corners` if it has room.

    Returns the number of sides and the area enclosed, which is negative for a hole.
    """
    x, y, dx, dy = x0, y0 + 1, 0, -1
    sides = area = 0
    while sides == 0 or x != x0 or y != y0 + 1 or dy != -1:
        if sides < len(corners):
            corners[sides, 0], corners[sides, 1] = x, y
        sides += 1
        area += x * dy
        x, y = x + dx, y + dy
        if dy == -1:
            seen[y, x >> 5] |= 1 << (x & 31)
        # Trying the left turn first joins pixels that touch only at a corner.
        if is_set(plane, x + ((dx + dy - 1) >> 1), y + ((dy - dx - 1) >> 1)):
            dx, dy = dy, -dx
        elif not is_set(plane, x + ((dx - dy - 1) >> 1), y + ((dy + dx - 1) >> 1)):
            dx, dy = -dy, dx
    return sides, area


@compiled
def largest_outline(plane: Plane) -> tuple[Polygon, int]:
    """The outline that encloses most (the first in raster order on a tie), and all pixels set."""
    seen = np.zeros(plane.shape, np.uint32)
    corners = np.empty((0, 2), np.int32)
    pixels = best_area = best_sides = best_x = best_y = 0
    for y in range(plane.shape[0]):
        carry = np.int64(0)
        for column in range(plane.shape[1]):
            word = np.int64(plane[y, column])
            left_sides = word & ~(word << 1 | carry)
            carry = word >> 31
            bit = 0
            while left_sides and (left_sides & ~np.int64(seen[y, column])) >> bit:
                if ((left_sides & ~np.int64(seen[y, column])) >> bit) & 1:
                    sides, area = _follow(plane, 32 * column + bit, y, seen, corners)
                    pixels += area
                    if area > best_area:
                        best_area, best_sides, best_x, best_y = area, sides, 32 * column + bit, y
                bit += 1
    corners = np.empty((best_sides, 2), np.int32)
    if pixels:
        _follow(plane, np.int64(best_x), np.int64(best_y), seen, corners)
    return corners, pixels


@compiled
def smooth(corners: Polygon) -> None:
    """Iron out the pixels' staircase in place, and change the units to SUBPIXELS."""
    count = len(corners)
    passes = min(SMOOTHING_PASSES, count // _SIDES_PER_PASS)
    for axis in range(2):
        for _ in range(passes):
            first, before = corners[0, axis], corners[count - 1, axis]
            for i in range(count):
                here = corners[i, axis]
                after = corners[i + 1, axis] if i + 1 < count else first
                corners[i, axis] = before + 2 * here + after
                before = here
        for i in range(count):
            corners[i, axis] *= SUBPIXELS >> 2 * passes


@inlined
def side(polygon: Polygon, i: int) -> tuple[np.int64, np.int64]:
    """The step from vertex i to the next."""
    after = i + 1 if i + 1 < len(polygon) else 0
    return np.int64(polygon[after, 0] - polygon[i, 0]), np.int64(polygon[after, 1] - polygon[i, 1])


@compiled
def length_and_area(polygon: Polygon) -> tuple[float, float]:
    """The perimeter and the area of a smoothed polygon, in pixels."""
    length, twice_area = 0.0, 0
    for i in range(len(polygon)):
        dx, dy = side(polygon, i)
        length += math.sqrt(dx * dx + dy * dy)
        twice_area += (2 * polygon[i, 0] + dx) * dy
    return length / SUBPIXELS, twice_area / (2 * SUBPIXELS**2)


@compiled
def resample(polygon: Polygon, length: float, count: int) -> NDArray[np.complex128]:
    """`count` points x + iy, in pixels, equally spaced along a smoothed polygon of that length."""
    points = np.empty(count, np.complex128)
    spacing, walked, done = length * SUBPIXELS / count, 0.0, 0
    for i in range(len(polygon)):
        dx, dy = side(polygon, i)
        step = math.sqrt(dx * dx + dy * dy)
        while done < count and done * spacing < walked + step:
            share = (done * spacing - walked) / step
            x, y = polygon[i, 0] + share * dx, polygon[i, 1] + share * dy
            points[done] = complex(x / SUBPIXELS, y / SUBPIXELS)
            done += 1
        walked += step
    return points
