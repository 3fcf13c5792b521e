"""The grey histogram, and masks cut from it, which three of Kruk's families share."""

from collections.abc import Callable

import numpy as np

from gpufeat.backends.pending import Pending, eager
from gpufeat.backends.planes import Counts, Planes
from gpufeat.prepare.levels import percentiles
from gpufeat.prepare.scene import Scene

SIDES = {"above": "lighter", "below": "darker"}


@eager
async def gray_histograms(scene: Scene) -> Counts:
    return (await scene.backend.histograms(scene.gray)).reshape(-1, 256)


@eager
async def gray_percentiles(scene: Scene) -> Counts:
    """(images, 99): the percentiles 1 to 99."""
    return percentiles(await scene.shared(gray_histograms), range(1, 100))


def beyond(cuts: Counts) -> tuple[Counts, Counts]:
    """Lowest and highest grey of the masks above `cuts[:, 0]` and below `cuts[:, 1]`."""
    low, high = cuts + 1, cuts - 1
    low[:, 1], high[:, 0] = 0, 255
    return low, high


def count_masks(
    counter: Callable[[Planes, Counts], Pending[Counts]], gray: Planes, low: Counts, high: Counts
) -> Pending[Counts]:
    """Apply a counter to the masks low <= gray <= high, of shape (images, ...), each only once."""
    images = np.arange(len(low)).reshape(-1, *[1] * (low.ndim - 1))
    keys = images << 16 | np.where(low <= high, low << 8 | high, 1 << 8)
    distinct, back = np.unique(keys, return_inverse=True)
    ranges = np.column_stack([distinct >> 16, distinct >> 8 & 255, distinct & 255])
    return counter(gray, ranges).then(lambda counts: counts[back.reshape(keys.shape)])
