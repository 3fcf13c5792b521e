"""A layer of an integer convolutional network, and its weights as each backend reads them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

GROUP = 16  # channels come in multiples of this
RUN = 4  # and so does the width of an output


@dataclass(frozen=True, eq=False)
class Convolution:
    """An output is `clip((bias + Σ weight × input) >> shift, lowest, 127)` over 3×3 inputs.

    Inputs and outputs are int8, and 0 lies around the input. Sums fit in 32 bits, so their order
    does not matter.
    """

    weights: NDArray[np.int8]  # (outputs, 3, 3, inputs)
    biases: NDArray[np.int32]
    shifts: NDArray[np.int32]
    stride: int
    lowest: int  # 0 makes it a ReLU

    def output_shape(self, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        """For (images, height, width, inputs)."""
        images, height, width, inputs = shape
        outputs = len(self.weights)
        assert inputs == self.weights.shape[3] and inputs % GROUP == outputs % GROUP == 0
        assert height % self.stride == width % (RUN * self.stride) == 0
        return images, height // self.stride, width // self.stride, outputs

    @cached_property
    def in_pairs(self) -> NDArray[np.int16]:
        """(groups of outputs, pairs of taps, GROUP, 2), for multiplying and adding 16-bit pairs."""
        pairs = self.weights.reshape(len(self.weights) // GROUP, GROUP, -1, 2)
        return np.ascontiguousarray(pairs.swapaxes(1, 2), np.int16)

    @cached_property
    def in_words(self) -> NDArray[np.int32]:
        """The biases and the shifts, then the weights as (groups of taps, outputs, GROUP) bytes."""
        groups = self.weights.reshape(len(self.weights), -1, GROUP).swapaxes(0, 1)
        return np.concatenate([self.biases, self.shifts, groups.ravel().view(np.int32)])
