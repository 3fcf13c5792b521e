"""The thumbnail operations: cuCIM's morphology and medians, and our labeller."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda import regions, scales, statistics
from gpufeat.backends.cuda.bits import threshold
from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.planes import Counts, Layout, Planes
from gpufeat.backends.stack import THUMBNAIL, Array


def _planes(gpu: Launcher, stack: Array) -> Planes:
    """Thumbnails lie end to end like any batch. No kernel reads the layout's tail."""
    flat = gpu.xp.ascontiguousarray(stack).reshape(1, -1)
    layout = Layout(np.full((stack.shape[0], 2), THUMBNAIL), gpu.to_device)
    return Planes(flat.view(np.uint8) if flat.dtype == bool else flat, layout)


def erode(gpu: Launcher, stack: Array, footprint: NDArray[np.bool_]) -> Array:
    return gpu.device.erosion(stack, footprint)


def dilate(gpu: Launcher, stack: Array, footprint: NDArray[np.bool_]) -> Array:
    return gpu.device.dilation(stack, footprint)


def median(gpu: Launcher, stack: Array, size: Literal[3, 5]) -> Array:
    return gpu.device.median(stack, size)


def blur(gpu: Launcher, stack: Array) -> Array:
    return scales.binomial(gpu, _planes(gpu, stack)).data[0, : stack.size].reshape(stack.shape)


def label(gpu: Launcher, mask: Array, connectivity: Literal[4, 8]) -> regions.Forest:
    count = mask.shape[0]
    ranges = np.column_stack([np.arange(count), np.ones((count, 2), np.int64)])
    planes = threshold(gpu, _planes(gpu, mask), ranges)
    most_runs = np.full(count, THUMBNAIL**2 // 2)  # small enough not to wait for the real count
    return regions.label(gpu, planes, slice(0, count), most_runs, diagonals=connectivity == 8)


def region_sums(gpu: Launcher, labels: regions.Forest, weights: Array) -> Array:
    sums, out = gpu.xp.zeros(labels.nodes, np.int32), gpu.xp.empty(weights.shape, np.int32)
    gpu.launch(
        "sum_weights", labels.grid, *labels.arguments, gpu.xp.ascontiguousarray(weights), sums
    )
    grid = blocks(np.full(weights.shape[0], THUMBNAIL), WARPS)
    gpu.launch("spread_sums", grid, *labels.arguments, sums, out)
    return out


def histogram(gpu: Launcher, stack: Array, where: Array) -> Counts:
    return statistics.histograms(gpu, _planes(gpu, stack), _planes(gpu, ~where))[:, 0, 0]
