"""The thumbnail operations, by OpenCV on one tall image with rows between the thumbnails."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import Array
from gpufeat.jit import compiled


def evaluate(*arrays: Array, dtype: type | None = None) -> Array:
    if len(arrays) == 1:
        return np.asarray(arrays[0], dtype)
    return np.concatenate(arrays, dtype=dtype, casting="unsafe")


def _in_one_call(operation: Callable[[Array], Array], stack: Array, gap: int, fill: Any) -> Array:
    """Filter all thumbnails as one image. The rows between hold `fill`, or repeat the edge."""
    count, height, width = stack.shape
    tall = np.empty((count, height + 2 * gap, width), np.uint8)
    tall[:, gap : gap + height] = stack
    tall[:, :gap] = stack[:, :1] if fill is None else fill
    tall[:, gap + height :] = stack[:, -1:] if fill is None else fill
    return operation(tall.reshape(-1, width)).reshape(tall.shape)[:, gap : gap + height]


def erode(stack: Array, footprint: NDArray[np.bool_]) -> Array:
    shape, gap = footprint.view(np.uint8), len(footprint) // 2
    return _in_one_call(lambda tall: cv2.erode(tall, shape), stack, gap, 255).astype(stack.dtype)


def dilate(stack: Array, footprint: NDArray[np.bool_]) -> Array:
    shape, gap = footprint.view(np.uint8), len(footprint) // 2
    return _in_one_call(lambda tall: cv2.dilate(tall, shape), stack, gap, 0).astype(stack.dtype)


def median(stack: Array, size: int) -> Array:
    return _in_one_call(lambda tall: cv2.medianBlur(tall, size), stack, size // 2, None).copy()


def label(mask: Array) -> Array:
    return _in_one_call(lambda tall: cv2.connectedComponents(tall, None, 4)[1], mask, 1, 0).copy()


def region_sums(labels: Array, weights: Array) -> Array:
    result = np.empty(weights.shape, weights.dtype)
    _region_sums(labels.ravel(), weights.ravel(), int(labels.max()) + 1, result.ravel())
    return result


@compiled
def _region_sums(labels: Array, weights: Array, count: int, result: Array) -> None:
    sums = np.zeros(count, np.int32)
    # Summing a run in a register spares a store and a reload for each pixel.
    current, run = 0, 0
    for at in range(len(labels)):
        if labels[at] != current:
            sums[current] += run
            current, run = labels[at], 0
        run += weights[at]
    sums[current] += run
    sums[0] = 0
    for at in range(len(labels)):
        result[at] = sums[np.uint32(labels[at])]
