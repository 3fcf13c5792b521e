"""Images into planes, and masks out as bits."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.bits import Pixels, threshold
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.jit import compiled


def upload(images: Sequence[Pixels]) -> Planes:
    layout = Layout(np.array([image.shape[:2] for image in images]), np.ascontiguousarray)
    data = np.empty((3, layout.total), np.uint8)
    for image, *channels in zip(images, *map(layout.views, data), strict=True):
        cv2.split(image, channels)
    return Planes(data, layout)


def pack(mask: Planes) -> NDArray[np.uint32]:
    return _pack(mask.data[0], mask.layout.table, mask.layout.word_starts())


@compiled
def _pack(flat: Pixels, table: Counts, starts: Counts) -> NDArray[np.uint32]:
    packed = np.empty(starts[-1], np.uint32)
    for i in range(len(table)):
        words = threshold(flat, table, i, np.int64(1), np.int64(255)).view(np.uint32)
        count = (table[i, 2] + 31) // 32
        for y in range(len(words)):
            for k in range(count):
                packed[starts[i] + y * count + k] = words[y, k]
    return packed
