"""Rings that follow a mask's border, cut into sectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels
from gpufeat.backends.cpu.simd import arange, as_type, bits, load, maximum, minimum, store, where
from gpufeat.backends.interface import NO_ZONE, RINGS, SECTORS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.jit import compiled, inlined

FAR = 32_767  # beyond any ring, and its square fits 32 bits twice
LANES = 16


def zones(mask: Planes, excluded: Planes, edges: Counts, axes: Counts) -> Planes:
    out = np.empty_like(mask.data)
    _zones(
        mask.data[0],
        excluded.data[0],
        mask.layout.table,
        edges.clip(-FAR * FAR, FAR * FAR),
        axes,
        out[0],
    )
    return mask.holding(out)


@compiled
def _zones(
    flat: Pixels, excluded: Pixels, table: Counts, edges: Counts, axes: Counts, out: Pixels
) -> None:
    for i in range(len(table)):
        offset, height, width = table[i, 0], table[i, 1], table[i, 2]
        gaps = _column_gaps(flat, offset, height, width)
        # No distance beyond the outermost edges changes a ring, so the search stops there.
        limit, pitch = max(-edges[i, 0], edges[i, RINGS - 2], 0) + 1, 3 * width + 2 * LANES
        # For pixels inside and outside, the squared gap in each column; the margins are far.
        squares = np.empty(2 * pitch, np.int32)
        squares[:] = FAR * FAR
        for y in range(height):
            for x in range(0, width, LANES):
                inside = load(flat, offset + y * width + x, LANES) != 0
                gap = as_type(load(gaps, y * width + x, LANES), np.int32)
                beyond = arange(LANES, np.int32) >= width - x
                store(squares, width + x, where(beyond, FAR * FAR, where(inside, gap * gap, 0)))
                outer = where(beyond, FAR * FAR, where(inside, 0, gap * gap))
                store(squares, pitch + width + x, outer)
            for x in range(0, width, LANES):
                p, inner, outer_at = offset + y * width + x, width + x, pitch + width + x
                inside, k = load(flat, p, LANES) != 0, 0
                nearest = where(
                    arange(LANES, np.int32) < width - x, arange(LANES, np.int32) * 0 + limit, 0
                )
                while k < width and bits(nearest > k * k):
                    within = minimum(
                        load(squares, inner - k, LANES), load(squares, inner + k, LANES)
                    )
                    without = minimum(
                        load(squares, outer_at - k, LANES), load(squares, outer_at + k, LANES)
                    )
                    nearest = minimum(nearest, where(inside, within, without) + k * k)
                    k += 1
                signed, number = where(inside, 0 - nearest, nearest), _sectors(axes, i, y, x)
                for edge in range(RINGS - 1):
                    number += as_type(signed > edges[i, edge], np.uint8) * SECTORS
                # The next row covers what the last vector writes beyond this one.
                store(out, p, where(load(excluded, p, LANES) != 0, NO_ZONE, number))


@inlined
def _sectors(axes: Counts, i: int, y: int, first: int) -> Any:
    x = arange(LANES, np.int64) + first
    u = x * axes[i, 0, 0] + (axes[i, 0, 1] * y + axes[i, 0, 2])
    v = x * axes[i, 1, 0] + (axes[i, 1, 1] * y + axes[i, 1, 2])
    steep = as_type(maximum(v, 0 - v) > maximum(u, 0 - u), np.uint8)
    return as_type(v < 0, np.uint8) * 4 + as_type(u < 0, np.uint8) * 2 + steep


@inlined
def _column_gaps(flat: Pixels, offset: int, height: int, width: int) -> NDArray[np.uint16]:
    """The distance up or down to the nearest pixel across the border."""
    gaps = np.empty(height * width + LANES, np.uint16)
    gaps[:] = FAR
    for sweep in range(2):
        for k in range(1, height):
            row, before = (height - 1 - k) * width if sweep else k * width, 2 * sweep - 1
            for x in range(0, width, LANES):
                p, q = row + x, row + x + before * width
                crosses = load(flat, offset + p, LANES) != load(flat, offset + q, LANES)
                old = load(gaps, p, LANES)
                new = where(crosses, 1, minimum(old, load(gaps, q, LANES) + 1))
                store(gaps, p, where(arange(LANES, np.int32) < width - x, new, old))
    return gaps
