"""The thumbnail operations: cuCIM's morphology and medians, and our labeller."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cuda import regions
from gpufeat.backends.cuda.device import Box
from gpufeat.backends.cuda.launcher import WARPS, Launcher, blocks
from gpufeat.backends.expressions import lazy
from gpufeat.backends.stack import THUMBNAIL, Array
from gpufeat.backends.stack_planes import as_planes


class ThumbnailOps(Launcher):
    def erode(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        return self._by_boxes(stack, footprint, self.device.erosion, np.minimum)

    def dilate(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        return self._by_boxes(stack, footprint, self.device.dilation, np.maximum)

    def _by_boxes(
        self,
        stack: Array,
        disc: NDArray[np.bool_],
        over_box: Callable[[Array, Box], Array],
        extreme: Callable[[Array, Array], Array],
    ) -> Array:
        """A disc is a union of boxes. Its tall ones are its wide ones on the transposed thumbnails,
        so one call on a stack of both serves two boxes."""
        widths = disc.sum(axis=1)
        assert (disc == disc.T).all(), "the footprint is no disc"
        boxes = {(int((widths >= width).sum()), width) for width in widths.tolist()}
        stack = self.evaluate(stack)
        both, count = self.xp.concatenate((stack, stack.swapaxes(1, 2))), len(stack)
        found = [over_box(both, box) for box in sorted(boxes) if box[0] <= box[1]]
        halves = [lazy(half) for one in found for half in (one[:count], one[count:].swapaxes(1, 2))]
        return self.evaluate(reduce(extreme, halves))

    def median(self, stack: Array, size: int) -> Array:
        return self.device.median(stack, size)

    def label(self, mask: Array) -> regions.Forest:
        mask = self.evaluate(mask)
        count = mask.shape[0]
        ranges = np.column_stack([np.arange(count), np.ones((count, 2), np.int64)])
        planes = regions.threshold(self, as_planes(self, mask), ranges)
        most_runs = np.full(count, THUMBNAIL**2 // 2)  # small enough not to wait for the real count
        return regions.label(self, planes, slice(0, count), most_runs, diagonals=False)

    def region_sums(self, labels: regions.Forest, weights: Array) -> Array:
        weights = self.xp.ascontiguousarray(self.evaluate(weights))
        sums, out = self.xp.zeros(labels.nodes, np.int32), self.xp.empty(weights.shape, np.int32)
        self.launch("sum_weights", labels.grid, *labels.arguments, weights, sums)
        grid = blocks(np.full(weights.shape[0], THUMBNAIL), WARPS)
        self.launch("spread_sums", grid, *labels.arguments, sums, out)
        return out
