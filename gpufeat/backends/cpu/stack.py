"""The thumbnail operations on NumPy arrays, by OpenCV and Numba."""

from collections.abc import Callable
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import Array
from gpufeat.jit import compiled


class CpuStack:
    """`StackOps`, which documents each method."""

    xp: Any = np

    def to_device(self, host: NDArray[Any]) -> Array:
        return host

    def to_host(self, array: Array) -> NDArray[Any]:
        return np.ascontiguousarray(array)

    def erode(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        return _each_plane(cv2.erode, stack, footprint.astype(np.uint8))

    def dilate(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        return _each_plane(cv2.dilate, stack, footprint.astype(np.uint8))

    def median(self, stack: Array, size: Literal[3, 5]) -> Array:
        return _each_plane(cv2.medianBlur, stack, size)

    def blur(self, stack: Array) -> Array:
        return _blur(np.ascontiguousarray(stack))

    def label(self, mask: Array, connectivity: Literal[4, 8]) -> Array:
        labels = np.empty(mask.shape, np.int32)
        for plane, out in zip(np.ascontiguousarray(mask).view(np.uint8), labels, strict=True):
            cv2.connectedComponents(plane, out, connectivity, cv2.CV_32S)
        return labels

    def region_sums(self, labels: Array, weights: Array) -> Array:
        return _region_sums(labels, np.ascontiguousarray(weights))

    def histogram(self, stack: Array, where: Array) -> NDArray[np.int64]:
        return _histogram(np.ascontiguousarray(stack), np.ascontiguousarray(where))


def _each_plane(operation: Callable[..., Any], stack: Array, argument: Any) -> Array:
    result = np.empty(stack.shape, np.uint8)
    for plane, out in zip(np.ascontiguousarray(stack).view(np.uint8), result, strict=True):
        operation(plane, argument, out)
    return result.view(stack.dtype)


@compiled
def _blur(stack: Array) -> Array:
    count, height, width = stack.shape
    result = np.empty_like(stack)
    line = np.empty(width + 4, np.int32)
    for image in range(count):
        for y in range(height):
            a, b = stack[image, max(y - 2, 0)], stack[image, max(y - 1, 0)]
            c, out = stack[image, y], result[image, y]
            d, e = stack[image, min(y + 1, height - 1)], stack[image, min(y + 2, height - 1)]
            for x in range(width):
                line[x + 2] = a[x] + 4 * (b[x] + d[x]) + 6 * c[x] + e[x]
            line[0] = line[1] = line[2]
            line[width + 2] = line[width + 3] = line[width + 1]
            for x in range(width):
                total = line[x] + 4 * (line[x + 1] + line[x + 3]) + 6 * line[x + 2] + line[x + 4]
                out[x] = np.int32(total + 128) >> 8
    return result


@compiled
def _region_sums(labels: Array, weights: Array) -> Array:
    result = np.empty_like(weights)
    for image in range(len(labels)):
        label, weight, out = labels[image].ravel(), weights[image].ravel(), result[image].ravel()
        sums = np.zeros(label.size + 1, np.int32)
        # Summing a run in a register spares a store and a reload for each pixel.
        current, run = 0, 0
        for at in range(label.size):
            if label[at] != current:
                sums[current] += run
                current, run = label[at], 0
            run += weight[at]
        sums[current] += run
        sums[0] = 0
        for at in range(label.size):
            out[at] = sums[np.uint32(label[at])]
    return result


@compiled
def _histogram(stack: Array, where: Array) -> Array:
    counts = np.zeros((len(stack), 256), np.int64)
    for image in range(len(stack)):
        values, wanted = stack[image].ravel(), where[image].ravel()
        for at in range(values.size):
            if wanted[at]:
                counts[image, values[at]] += 1
    return counts
