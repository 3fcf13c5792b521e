"""A ragged batch: images of any sizes, side by side in one flat buffer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import Array

Counts = NDArray[np.int64]

ALIGNMENT = 16
TAIL = 64  # spare pixels after the last image, so that wide loads stay inside the buffer


def luma(red: Array, green: Array, blue: Array) -> Array:
    """The grey of Rec. 601, rounded, from integers of at least 32 bits."""
    return (299 * red + 587 * green + 114 * blue + 500) // 1000


def starts_of(lengths: Counts) -> Counts:
    """The offsets of pieces of these lengths, laid end to end, followed by their total."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


class Layout:
    """Where each image lies. `table` holds (offset, height, width) where the backend reads it."""

    def __init__(self, sizes: NDArray[Any], place: Callable[[Counts], Array]) -> None:
        self.sizes = np.asarray(sizes, np.int64)
        self.heights, self.widths = self.sizes.T
        self.pixels = self.heights * self.widths
        self.offsets = starts_of(-(-self.pixels // ALIGNMENT) * ALIGNMENT)
        self.total = int(self.offsets[-1]) + TAIL
        self.table = place(np.column_stack([self.offsets[:-1], self.sizes]))
        self._place = place
        self._halved: Layout | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    def halved(self) -> "Layout":
        """The layout of every second pixel of every second row."""
        if self._halved is None:
            self._halved = Layout((self.sizes + 1) // 2, self._place)
        return self._halved

    def whole(self) -> Counts:
        """Windows that hold all of each image."""
        return np.column_stack([np.zeros_like(self.sizes), self.sizes])

    def word_starts(self) -> Counts:
        """Where each image's mask begins when its rows are packed into 32-bit words."""
        return starts_of(self.heights * ((self.widths + 31) // 32))

    def views(self, flat: NDArray[Any]) -> list[NDArray[Any]]:
        """Each image of a host buffer whose first axis follows this layout."""
        return [
            flat[offset : offset + height * width].reshape(height, width, *flat.shape[1:])
            for offset, (height, width) in zip(
                self.offsets[:-1].tolist(), self.sizes.tolist(), strict=True
            )
        ]


@dataclass(frozen=True)
class Planes:
    """A batch's pixels, as (channels, layout.total). The gaps between images hold garbage."""

    data: Array
    layout: Layout

    @property
    def channels(self) -> int:
        return int(self.data.shape[0])

    def channel(self, index: int) -> "Planes":
        return Planes(self.data[index : index + 1], self.layout)

    def holding(self, data: Array) -> "Planes":
        """Other values in the same layout, such as the result of array arithmetic on `data`."""
        return Planes(data, self.layout)


def groups(starts: Counts, limit: int) -> Iterator[slice]:
    """Slices of consecutive pieces whose total size is within a limit, or of one larger piece."""
    first = 0
    while first < len(starts) - 1:
        stop = max(first + 1, int(np.searchsorted(starts, starts[first] + limit, "right")) - 1)
        yield slice(first, stop)
        first = stop
