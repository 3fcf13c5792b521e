"""Integer convolutions."""

import numpy as np

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.cuda.launcher import THREADS, Launcher
from gpufeat.backends.stack import Array

PIXELS = 2  # that a thread takes, each with four channels


def convolve(gpu: Launcher, features: Array, layer: Convolution) -> Array:
    out = gpu.xp.empty(layer.output_shape(features.shape), np.int8)
    tiles = out.size // (4 * PIXELS)
    gpu.launch(
        "convolve",
        (-(-tiles // THREADS), 1, 1),
        *(features.view(np.int32), *features.shape[1:], gpu.constant(layer.in_words)),
        *(layer.stride, layer.lowest, out.view(np.int32), out.shape[3], tiles),
    )
    return out
