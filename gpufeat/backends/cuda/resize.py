"""Turning and scaling on the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda.launcher import THREADS, Launcher, blocks
from gpufeat.backends.planes import Counts, Planes
from gpufeat.backends.stack import Array
from gpufeat.io.geometry import displayed_shape, mirrored_axes
from gpufeat.io.scaling import Taps, area_taps, bilinear_taps, shrinks

RECIPROCAL_BITS = 55


class Resizer:
    """Fills the images of `rgb` at `places`, from sources of (height, width, orientation)."""

    def __init__(self, gpu: Launcher, rgb: Planes, places: Sequence[int], stored: Counts) -> None:
        layout = rgb.layout
        pairs = list(zip(*np.column_stack([stored, layout.sizes[places]]).T.tolist(), strict=True))
        runs: list[NDArray[np.int32]] = []
        rows, at = {}, 0
        for pair in dict.fromkeys(pairs):
            down, across, steps = _axes(pair[:2], pair[2], pair[3:])
            sizes, total = (len(down.runs), len(across.runs)), down.total * across.total
            weights = down.between, across.between, total, (1 << RECIPROCAL_BITS) // total
            rows[pair] = (*sizes, *steps, at, at + sizes[0], *weights)  # as `Target` in resize.cu
            runs += down.runs, across.runs
            at += sum(sizes)
        table = np.column_stack([[rows[pair] for pair in pairs], layout.offsets[places]])
        self._targets, self._runs = gpu.tables(table, np.concatenate(runs))
        self._gpu, self._rgb, self._pixels = gpu, rgb, layout.pixels[places]

    def run(self, kernel: str, part: slice, *source: Array) -> None:
        grid, rgb = blocks(self._pixels[part], THREADS), self._rgb
        targets = self._targets[part], self._runs, rgb.data, rgb.layout.total
        self._gpu.launch(kernel, grid, *source, *targets)


def _axes(stored: Any, orientation: int, shape: Any) -> tuple[Taps, Taps, tuple[int, int]]:
    """The taps along the stored rows and columns, and how far each moves in the result."""
    old = displayed_shape(stored, orientation)
    taps = area_taps if shrinks(old, shape) else bilinear_taps
    down, across = (
        _mirrored(taps(before, after), before) if mirrored else taps(before, after)
        for before, after, mirrored in zip(old, shape, mirrored_axes(orientation), strict=True)
    )
    if orientation >= 5:
        return across, down, (1, shape[1])
    return down, across, (shape[1], 1)


def _mirrored(taps: Taps, old: int) -> Taps:
    first, last, head, tail = taps.runs.T
    return taps._replace(runs=np.column_stack([old - 1 - last, old - 1 - first, tail, head]))


def place_planes(gpu: Launcher, rgb: Planes, places: Sequence[int], source: Planes) -> None:
    layout = source.layout
    steps = np.broadcast_arrays(layout.offsets[:-1], layout.widths, 1, layout.total)
    resizer = Resizer(gpu, rgb, places, np.insert(layout.sizes, 2, 1, axis=1))
    resizer.run("resize_arrays", slice(None), source.data, gpu.to_device(np.column_stack(steps)))


def place_arrays(
    gpu: Launcher, rgb: Planes, places: Sequence[int], arrays: Sequence[Array]
) -> None:
    """Scale a caller's device arrays into `rgb`, each where it lies and in its own launch."""
    steps = gpu.to_device(np.array(list(map(_steps, arrays))))
    resizer = Resizer(gpu, rgb, places, np.array([(*array.shape[:2], 1) for array in arrays]))
    for n, array in enumerate(arrays):
        resizer.run("resize_arrays", slice(n, n + 1), gpu.xp.ascontiguousarray(array), steps[n])


def _steps(array: Array) -> tuple[int, int, int, int]:
    """An array's first byte, and the steps to the next row, pixel and channel."""
    channels = (*array.shape, 1)[2]
    return 0, channels * array.shape[1], channels, int(channels >= 3)
