"""Rings that follow a mask's border, cut into sectors."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels, image_at
from gpufeat.backends.interface import NO_ZONE, RINGS, SECTORS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

FAR = 32_767  # beyond any ring, and its square fits 32 bits twice


def zones(mask: Planes, excluded: Planes, edges: Counts, axes: Counts) -> Planes:
    out = np.empty_like(mask.data)
    _zones(mask.data[0], excluded.data[0], mask.layout.table, edges, axes, out[0])
    return mask.holding(out)


@compiled
def _zones(
    flat: Pixels, excluded: Pixels, table: Counts, edges: Counts, axes: Counts, out: Pixels
) -> None:
    for i in range(len(table)):
        mask, skipped = image_at(flat, table, i), image_at(excluded, table, i)
        gaps, numbers = _column_gaps(mask), image_at(out, table, i)
        height, width = mask.shape
        squares, hull = np.empty(width, np.int32), np.empty((2, width + 2), np.int64)
        (ux, uy, u0), (vx, vy, v0) = axes[i, 0], axes[i, 1]
        for y in range(height):
            start = 0
            for x in range(1, width + 1):
                if x == width or mask[y, x] != mask[y, start]:
                    _run_distances(gaps[y], start, x, hull, squares)
                    start = x
            inside, skip, line = mask[y], skipped[y], numbers[y]
            for x in range(width):
                signed, ring = -squares[x] if inside[x] else squares[x], 0
                for edge in range(RINGS - 1):
                    ring += edges[i, edge] < signed
                u, v = ux * x + uy * y + u0, vx * x + vy * y + v0
                sector = 4 * (v < 0) + 2 * (u < 0) + (abs(v) > abs(u))
                line[x] = NO_ZONE if skip[x] else ring * SECTORS + sector


@compiled
def _column_gaps(mask: Pixels) -> NDArray[np.int16]:
    """The distance up or down to the nearest pixel across the border."""
    gaps = np.full(mask.shape, FAR, np.int16)
    height, width = mask.shape
    for sweep in range(2):
        for k in range(1, height):
            y, before = (height - 1 - k, height - k) if sweep else (k, k - 1)
            row, last, gap, last_gap = mask[y], mask[before], gaps[y], gaps[before]
            for x in range(width):
                gap[x] = 1 if row[x] != last[x] else min(gap[x], last_gap[x] + 1)
    return gaps


@inlined
def _run_distances(
    gaps: NDArray[np.int16], start: int, stop: int, hull: Counts, squares: NDArray[np.int32]
) -> None:
    """Squared distances along one run, as the lower envelope of a parabola for each column."""
    count = 0
    for x in range(max(start - 1, 0), min(stop + 1, len(gaps))):
        height = x * x + (gaps[x] * gaps[x] if start <= x < stop else 0)
        while count > 1 and (hull[1, count - 1] - hull[1, count - 2]) * (
            x - hull[0, count - 1]
        ) >= (height - hull[1, count - 1]) * (hull[0, count - 1] - hull[0, count - 2]):
            count -= 1
        hull[0, count], hull[1, count] = x, height
        count += 1
    k = 0
    for x in range(start, stop):
        while k + 1 < count and hull[1, k + 1] - hull[1, k] <= 2 * x * (
            hull[0, k + 1] - hull[0, k]
        ):
            k += 1
        squares[x] = hull[1, k] - 2 * x * hull[0, k] + x * x
