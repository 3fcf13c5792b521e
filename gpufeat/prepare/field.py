"""Fields of view: the part of each thumbnail that is no frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.planes import Counts
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.jit import compiled, inlined

Spans = NDArray[np.int16]

COLUMNS = np.arange(THUMBNAIL, dtype=np.int16)
END = THUMBNAIL - 1
SLIVER = 4  # thumbnail pixels of frame, across or down, that are not worth a closer look


@dataclass(frozen=True)
class Fields:
    """A field is convex, so it is kept on the host as each row's first and last column.

    `spans` is (n, 2, T). An empty row runs from THUMBNAIL to -1.
    """

    spans: Spans

    def stack(self, ops: StackOps) -> Array:
        """The fields as an expression for a bool stack."""
        spans, columns = ops.to_device(self.spans[..., None]), lazy(ops.constant(COLUMNS))
        return (columns >= spans[:, 0]) & (columns <= spans[:, 1])

    def at(self, grid: slice) -> NDArray[np.bool_]:
        """Some of the stack's rows and columns, on the host."""
        spans = self.spans[:, :, grid, None]
        return (COLUMNS[grid] >= spans[:, 0]) & (COLUMNS[grid] <= spans[:, 1])

    def shrunk(self, radius: int | Counts) -> "Fields":
        """The fields eroded by one radius, or by one for each field."""
        return Fields(_all_shrunk(self.spans, np.full(len(self.spans), radius, np.int64)))

    def close_up(self, sizes: Counts) -> tuple[Counts, "Fields"]:
        """The window around each field, in pixels of its image, and the fields of the windows."""
        windows, spans = _close_up(self.spans, sizes)
        return windows, Fields(spans)


@compiled
def spans_of(plane: Array, level: int, least: int) -> Spans:
    """Each row's first and last column in a run of `least` or more that reach a level."""
    spans = np.empty((2, THUMBNAIL), np.int16)
    for y in range(THUMBNAIL):
        left = run = 0
        while run < least and left + run < THUMBNAIL:
            left, run = (left, run + 1) if plane[y, left + run] >= level else (left + run + 1, 0)
        right, run = END, 0
        while run < least and right - run >= left:
            right, run = (
                (right, run + 1) if plane[y, right - run] >= level else (right - run - 1, 0)
            )
        set_row(spans, y, left, right if run == least else -1)
    return spans


@inlined
def set_row(spans: Spans, y: int, first: int, last: int) -> None:
    spans[0, y], spans[1, y] = (first, last) if first <= last else (THUMBNAIL, -1)


@compiled
def box_of(spans: Spans) -> tuple[int, int, int, int]:
    """The top and bottom row, and the left and right column."""
    top, bottom, left, right = THUMBNAIL, -1, THUMBNAIL, -1
    for y in range(THUMBNAIL):
        if spans[1, y] >= 0:
            top, bottom = min(top, y), y
            left, right = min(left, spans[0, y]), max(right, spans[1, y])
    return top, bottom, left, right


@compiled
def shrunk(spans: Spans, radius: int) -> Spans:
    """A field eroded by `regions.disc(radius)`, where the image's edge is no border."""
    smaller = spans.copy()
    for dy in range(-radius, radius + 1):
        reach = int(np.sqrt(radius * (radius + 1) - dy * dy))
        for y in range(max(-dy, 0), THUMBNAIL - max(dy, 0)):
            first, last = spans[0, y + dy], spans[1, y + dy]
            first, last = first + reach * (first > 0), last - reach * (last < END)
            set_row(smaller, y, max(first, smaller[0, y]), min(last, smaller[1, y]))
    return smaller


@compiled
def _all_shrunk(spans: Spans, radii: Counts) -> Spans:
    smaller = np.empty_like(spans)
    for image in range(len(spans)):
        one = shrunk(spans[image], radii[image])
        for y in range(THUMBNAIL):
            set_row(smaller[image], y, one[0, y], one[1, y])
    return smaller


@compiled
def _close_up(spans: Spans, sizes: Counts) -> tuple[Counts, Spans]:
    windows, closer = np.empty((len(spans), 4), np.int64), np.empty_like(spans)
    for image in range(len(spans)):
        top, bottom, left, right = box_of(spans[image])
        rows, columns = bottom + 1 - top, right + 1 - left
        if not 0 < min(rows, columns) < THUMBNAIL - SLIVER:
            top, left, rows, columns = 0, 0, THUMBNAIL, THUMBNAIL
        for axis, (start, count) in enumerate(((top, rows), (left, columns))):
            length = sizes[image, axis]
            windows[image, axis] = first = start * length // THUMBNAIL
            windows[image, 2 + axis] = max((start + count) * length // THUMBNAIL - first, 1)
        for y in range(THUMBNAIL):
            first, last = spans[image, :, top + (2 * y + 1) * rows // (2 * THUMBNAIL)]
            first, stop = (first - left) * THUMBNAIL, (last + 1 - left) * THUMBNAIL
            set_row(closer[image], y, first // columns, stop // columns - 1)
    return windows, closer
