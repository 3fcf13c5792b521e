"""Operations on a stack of thumbnails, on which frames and lesions are found."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.pending import Pending

Array = Any  # a NumPy or CuPy array, where the backend keeps it

THUMBNAIL = 128  # the side of every thumbnail, whatever the image's aspect


class StackOps(Protocol):
    """A stack is an (images, THUMBNAIL, THUMBNAIL) array; no operation mixes its images.

    Shared code may also use views, and `xp.concatenate`, `xp.max` and `xp.zeros`.
    Its arithmetic begins with `expressions.lazy`, and floats stay on the host. The stacks that
    these operations take may be such expressions.
    """

    xp: Any

    def to_device(self, host: NDArray[Any]) -> Array: ...

    def constant(self, host: NDArray[Any]) -> Array:
        """A table that is the same for every batch. It stays on the device, and is only read."""

    def evaluate(self, *expressions: Array, dtype: type | None = None) -> Array:
        """The values of expressions of one shape, joined along their first axis."""

    def fetch(self, array: Array) -> Pending[NDArray[Any]]:
        """A host copy. On the CPU it is the array itself, so write to neither."""

    def to_host(self, array: Array) -> NDArray[Any]:
        """`fetch`, and wait for the device now."""

    def erode(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        """Minimum of uint8 or bool over a disc, ignoring what lies outside."""

    def dilate(self, stack: Array, footprint: NDArray[np.bool_]) -> Array:
        """Maximum of uint8 or bool over a disc, ignoring what lies outside."""

    def median(self, stack: Array, size: int) -> Array:
        """Median of uint8 over a square of side 3 or 5, with the edge repeated."""

    def blur(self, stack: Array) -> Array:
        """The 5×5 binomial mean of int16 or uint8, `(sum + 128) >> 8`, with the edge repeated."""

    def convolve(self, features: Array, layer: Convolution) -> Array:
        """One layer of a network, on contiguous int8 (images, height, width, channels)."""

    def label(self, mask: Array) -> Array:
        """The 4-connected regions of a bool stack, in a form that only `region_sums` reads."""

    def region_sums(self, labels: Array, weights: Array) -> Array:
        """For each pixel, the int32 sum of an int32 stack over its region; 0 outside regions."""

    def histogram(self, stack: Array, where: Array) -> Pending[NDArray[np.int64]]:
        """(images, 256) counts, on the host, of uint8 values where a bool stack is set."""
