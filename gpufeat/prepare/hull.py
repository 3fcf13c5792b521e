"""The convex hull of a smoothed outline, and what callipers measure on it."""

import math

import numpy as np

from gpufeat.jit import compiled, inlined
from gpufeat.prepare.contour import SUBPIXELS, Polygon, side


@compiled
def _bends(polygon: Polygon) -> Polygon:
    """The vertices at which the polygon does not run straight on: no other is on the hull."""
    kept = np.empty(polygon.shape, np.int32)
    count = 0
    ux, uy = side(polygon, len(polygon) - 1)
    for i in range(len(polygon)):
        vx, vy = side(polygon, i)
        if ux * vy != uy * vx or ux * vx + uy * vy <= 0:
            kept[count, 0], kept[count, 1] = polygon[i, 0], polygon[i, 1]
            count += 1
        ux, uy = vx, vy
    return kept[:count]


@compiled
def _sorted(points: Polygon) -> Polygon:
    """By x and then y. A radix sort of the 24-bit coordinates stays linear on ragged outlines."""
    spare = np.empty(points.shape, np.int32)
    for digit in range(6):
        axis, shift = 1 - digit // 3, 8 * (digit % 3)
        starts = np.zeros(257, np.int64)
        for i in range(len(points)):
            starts[(points[i, axis] >> shift & 255) + 1] += 1
        for bucket in range(256):
            starts[bucket + 1] += starts[bucket]
        for i in range(len(points)):
            bucket = points[i, axis] >> shift & 255
            spare[starts[bucket], 0], spare[starts[bucket], 1] = points[i, 0], points[i, 1]
            starts[bucket] += 1
        points, spare = spare, points
    return points


@inlined
def _turns_right(hull: Polygon, last: int, x: int, y: int) -> bool:
    ax, ay = hull[last - 1, 0], hull[last - 1, 1]
    return (hull[last, 0] - ax) * (y - ay) > (hull[last, 1] - ay) * (x - ax)


@compiled
def convex_hull(polygon: Polygon) -> Polygon:
    """Andrew's monotone chain, in exact integers."""
    points = _sorted(_bends(polygon))
    last = len(points) - 1
    hull = np.empty((len(points) + 2, 2), np.int32)
    count, fixed = 0, 1
    for visit in range(2 * last + 1):  # there and back again
        i = last - abs(last - visit)
        while count > fixed and not _turns_right(hull, count - 1, points[i, 0], points[i, 1]):
            count -= 1
        hull[count, 0], hull[count, 1] = points[i, 0], points[i, 1]
        count += 1
        if visit == last:
            fixed = count
    return hull[: count - 1]


@inlined
def _furthest(hull: Polygon, vertex: int, x: np.int64, y: np.int64) -> int:
    """Walk on from a vertex for as long as that leads further in the direction (x, y)."""
    while True:
        dx, dy = side(hull, vertex)
        if dx * x + dy * y <= 0:
            return vertex
        vertex = vertex + 1 if vertex + 1 < len(hull) else 0


@compiled
def callipers(hull: Polygon) -> tuple[float, float, float]:
    """The diameter, and the length and width of the box of least area, in pixels."""
    widest, length, width = 0, math.inf, math.inf
    front = far = back = 0
    for i in range(len(hull)):
        dx, dy = side(hull, i)
        front = _furthest(hull, front, dx, dy)
        far = _furthest(hull, far if i else front, -dy, dx)
        back = _furthest(hull, back if i else far, -dx, -dy)
        for near in (i, (i + 1) % len(hull)):
            x, y = hull[far, 0] - hull[near, 0], hull[far, 1] - hull[near, 1]
            widest = max(widest, x * x + y * y)
        unit = math.sqrt(dx * dx + dy * dy) * SUBPIXELS
        a = ((hull[front, 0] - hull[back, 0]) * dx + (hull[front, 1] - hull[back, 1]) * dy) / unit
        b = ((hull[far, 1] - hull[i, 1]) * dx - (hull[far, 0] - hull[i, 0]) * dy) / unit
        if a * b < length * width:
            length, width = max(a, b), min(a, b)
    return math.sqrt(widest) / SUBPIXELS, length, width
