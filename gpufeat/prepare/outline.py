"""The geometry of finished masks, which both backends share. See docs/reference/features.md.

Everything but `Outlines.area` describes a mask's largest region, with its holes filled.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import THUMBNAIL
from gpufeat.jit import compiled
from gpufeat.prepare.contour import (
    SUBPIXELS,
    Polygon,
    largest_outline,
    length_and_area,
    resample,
    side,
    smooth,
)
from gpufeat.prepare.field import END, Fields, Spans
from gpufeat.prepare.hull import callipers, convex_hull

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]

SHAPE_COLUMNS = {
    "major_axis": "Length in pixels of the ellipse with the lesion's second moments",
    "minor_axis": "Width in pixels of the ellipse with the lesion's second moments",
    "axis_ratio": "Major over minor axis; 1 for a circle",
    "elongation": "1 − width/length of the smallest box around the lesion; 0 for a square box",
    "compactness": "SD/mean of the distance from centroid to border; 0 for a circle",
    "ellipse_variance": "SD/mean of the border's Mahalanobis distance; 0 for any ellipse",
    "rectangularity": "Share of the smallest box that the lesion fills; 1 for a rectangle",
    "convexity": "Perimeter of the convex hull over the lesion's; lower for a ragged border",
    "solidity": "Share of the convex hull that the lesion fills; lower for a notched border",
    "area": "Area of the lesion in pixels",
    "diameter": "Greatest distance in pixels between two points of the border",
    "symmetry_distance": "How far the border must move to be mirror-symmetric; 0 if it is",
}

_BORDER_POINTS = 128
_ROUND = 1e-9  # axes that differ by less than this share are a tie
_SHAPE = len(SHAPE_COLUMNS)
_VALUES = _SHAPE + 7


@dataclass(frozen=True)
class Outlines:
    """One row for each mask. An empty mask has area 0, and NaN for everything else."""

    shape: Floats  # (n, 12), in the order of SHAPE_COLUMNS
    area: Floats  # every pixel that the mask sets, in whichever region
    centroid: Floats  # (n, 2): x and y, where a pixel's centre has whole coordinates
    axis: Floats  # (n, 2): the major axis as a unit (x, y); x > 0, or (0, 1); (1, 0) on a tie
    lengths: Floats  # (n, 2): the major and the minor axis, from end to end
    perimeter: Floats
    edge_share: Floats  # of the perimeter, lying on the edge of the image or its frame


def measure_outlines(
    words: NDArray[np.uint32], starts: NDArray[np.int64], sizes: NDArray[np.int64], fields: Fields
) -> Outlines:
    """Measure a batch of bit-packed masks, whose heights and widths are `sizes`.

    Mask i begins at `words[starts[i]]`. Each of its rows has ceil(width / 32) words, pixel x is
    bit x % 32 of word x // 32, and the spare bits are 0. What lies outside `fields` is on the edge.
    """
    values = np.full((len(sizes), _VALUES), np.nan)
    _measure_batch(words, starts, sizes, fields.spans, values)
    shape, rest = values[:, :_SHAPE], values[:, _SHAPE:]
    return Outlines(
        shape=shape,
        area=rest[:, 0],
        centroid=rest[:, 1:3],
        axis=rest[:, 3:5],
        lengths=shape[:, :2],
        perimeter=rest[:, 5],
        edge_share=rest[:, 6],
    )


@compiled
def _measure_batch(
    words: NDArray[np.uint32],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
    fields: Spans,
    out: Floats,
) -> None:
    for i in range(len(sizes)):
        height, width = sizes[i, 0], sizes[i, 1]
        stride = (width + 31) // 32
        plane = words[starts[i] : starts[i] + height * stride].reshape(height, stride)
        outline, pixels = largest_outline(plane)
        out[i, _SHAPE] = pixels
        if not pixels:
            continue
        area, x, y, xx, xy, yy = _moments(outline)
        major, minor, axis_x, axis_y = _principal_axes(xx, xy, yy)

        # Ratios take both their parts from the smoothed outline, so that none can exceed 1.
        smooth(outline)
        perimeter, enclosed = length_and_area(outline)
        hull = convex_hull(outline)
        hull_perimeter, hull_area = length_and_area(hull)
        diameter, box_length, box_width = callipers(hull)
        border = resample(outline, perimeter, _BORDER_POINTS)
        row = (
            major,
            minor,
            major / minor,
            1 - box_width / box_length,
            _radial_variation(border, x, y, 1.0, 0.0, 1.0),
            _radial_variation(border, x, y, xx, xy, yy),
            enclosed / (box_length * box_width),
            hull_perimeter / perimeter,
            enclosed / hull_area,
            area,
            diameter,
            _symmetry_distance(border),
            np.float64(pixels),
            x - 0.5,
            y - 0.5,
            axis_x,
            axis_y,
            perimeter,
            _length_on_edge(outline, height, width, fields[i]) / perimeter,
        )
        for column in range(_VALUES):
            out[i, column] = row[column]


@compiled
def _moments(corners: Polygon) -> tuple[float, float, float, float, float, float]:
    """Area, centroid and covariance of the unit squares enclosed, by Green's theorem."""
    area = x2 = y2 = x3 = x2y = y3 = 0
    for i in range(len(corners)):
        x, y = corners[i, 0] - corners[0, 0], corners[i, 1] - corners[0, 1]
        dx, dy = side(corners, i)
        area += x * dy
        x2 += x * x * dy
        y2 -= y * y * dx
        x3 += x * x * x * dy
        x2y += x * x * (2 * y + dy) * dy
        y3 -= y * y * y * dx
    mean_x, mean_y = x2 / (2 * area), y2 / (2 * area)
    return (
        float(area),
        corners[0, 0] + mean_x,
        corners[0, 1] + mean_y,
        x3 / (3 * area) - mean_x * mean_x,
        x2y / (4 * area) - mean_x * mean_y,
        y3 / (3 * area) - mean_y * mean_y,
    )


@compiled
def _principal_axes(xx: float, xy: float, yy: float) -> tuple[float, float, float, float]:
    """The two lengths and the major axis's direction, by square roots: those round alike on
    every host, and sines do not."""
    mean, half_gap = (xx + yy) / 2, (xx - yy) / 2
    spread = math.sqrt(half_gap * half_gap + xy * xy)
    major, minor = 4 * math.sqrt(mean + spread), 4 * math.sqrt(mean - spread)
    if spread <= _ROUND * mean:
        return major, minor, 1.0, 0.0
    x, y = (spread + half_gap, xy) if half_gap >= 0 else (xy, spread - half_gap)
    norm = math.sqrt(x * x + y * y) * (-1 if x < 0 else 1)
    return major, minor, x / norm, y / norm


@compiled
def _length_on_edge(outline: Polygon, height: int, width: int, field: Spans) -> float:
    """How many pixels of a smoothed outline lie on the edge of the image or its field of view."""
    length = 0.0
    for i in range(len(outline)):
        x, y = outline[i, 0] / SUBPIXELS, outline[i, 1] / SUBPIXELS
        row, column = min(int(y * THUMBNAIL / height), END), int(x * THUMBNAIL / width)
        if min(x, y, width - x, height - y) < 1 or not field[0, row] <= column <= field[1, row]:
            dx, dy = side(outline, i)
            length += math.sqrt(dx * dx + dy * dy)
    return length / SUBPIXELS


@compiled
def _radial_variation(border: Points, x: float, y: float, xx: float, xy: float, yy: float) -> float:
    """SD/mean of the Mahalanobis distance from (x, y) under a covariance, whose scale cancels."""
    total = squares = 0.0
    for point in border:
        dx, dy = point.real - x, point.imag - y
        square = max(yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy, 0.0)
        total += math.sqrt(square)
        squares += square
    return math.sqrt(max(len(border) * squares / (total * total) - 1, 0.0))


@compiled
def _symmetry_distance(border: Points) -> float:
    """Mean squared displacement to the nearest mirror-symmetric shape, at an RMS radius of 1.

    A mirror pairs point i with point s − i, and each moves half-way to its partner's image. With
    the points z centred, that pairing's best mirror leaves (1 − |Σ z[i] z[s−i]| / Σ |z|²) / 2.
    """
    count = len(border)
    centre, squares = 0j, 0.0
    for point in border:
        centre += point
    x, y = np.empty(2 * count, np.float64), np.empty(2 * count, np.float64)
    for i in range(count):
        z = border[i] - centre * (1 / count)
        x[i] = x[i + count] = z.real
        y[i] = y[i + count] = z.imag
        squares += z.real * z.real + z.imag * z.imag
    real, imaginary = np.zeros(count, np.float64), np.zeros(count, np.float64)
    for i in range(count):  # outermost, so that all pairings are summed side by side in vectors
        a, b, c, d = x[i], y[i], x[count - i :], y[count - i :]
        for s in range(count):
            real[s] += a * c[s] - b * d[s]
            imaginary[s] += a * d[s] + b * c[s]
    match = np.empty(count, np.float64)
    for s in range(count):
        match[s] = math.sqrt(real[s] * real[s] + imaginary[s] * imaginary[s])
    best = 0.0
    for s in range(count):
        before, peak, after = match[s - 2], match[s - 1], match[s]
        if before <= peak > after:  # the best pairing lies between two samples: fit a parabola
            peak += (after - before) ** 2 / (8 * (2 * peak - before - after))
        best = max(best, peak)
    return max(1 - best / squares, 0.0) / 2
