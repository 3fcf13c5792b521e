"""Integer convolutions, on vectors of output channels."""

from typing import Any

import numpy as np

from gpufeat.backends.convolution import GROUP, RUN, Convolution
from gpufeat.backends.cpu.simd import arange, as_type, lanes, load, maximum, minimum, store, viewed
from gpufeat.backends.stack import Array
from gpufeat.jit import compiled, inlined

PAIRED = 2 * GROUP


def convolve(features: Array, layer: Convolution) -> Array:
    out = np.empty(layer.output_shape(features.shape), np.int8)
    _convolve(features, layer.in_pairs, layer.biases, layer.shifts, layer.stride, layer.lowest, out)
    return out


@compiled
def _convolve(
    features: Array,
    weights: Array,
    biases: Array,
    shifts: Array,
    stride: int,
    lowest: int,
    out: Array,
) -> None:
    images, height, width, inputs = features.shape
    line, pairs, step = (width + 2) * inputs // 2, 3 * inputs // 2, stride * inputs // 2
    padded = np.zeros((height + 2) * line, np.int32)  # each word holds a pair of 16-bit inputs
    halves, outputs = padded.view(np.int16), out.shape[3]
    for image in range(images):
        for y in range(height):
            for k in range(0, width * inputs, GROUP):
                source = load(features, (image * height + y) * width * inputs + k, GROUP)
                store(halves, 2 * (y + 1) * line + inputs + k, source)
        for first in range(0, outputs, GROUP):
            bias, shift = load(biases, first, GROUP), load(shifts, first, GROUP)
            for y in range(out.shape[1]):
                for x in range(0, out.shape[2], RUN):
                    a = b = c = d = bias  # the sums of a RUN of pixels, which stay in registers
                    for row in range(3):
                        start = (stride * y + row) * line + x * step
                        taps = 2 * pairs * (3 * first + GROUP * row)
                        for pair in range(pairs):
                            factors = load(weights, taps + PAIRED * pair, PAIRED)
                            a += _products(padded, start + pair, factors)
                            b += _products(padded, start + pair + step, factors)
                            c += _products(padded, start + pair + 2 * step, factors)
                            d += _products(padded, start + pair + 3 * step, factors)
                    at = ((image * out.shape[1] + y) * out.shape[2] + x) * outputs + first
                    for pixel, sums in enumerate((a, b, c, d)):
                        clipped = minimum(maximum(sums >> shift, lowest), 127)
                        store(out, at + pixel * outputs, clipped)


@inlined
def _products(padded: Array, at: int, factors: Any) -> Any:
    """A pair of inputs times each output's pair of weights. On x86 this is one instruction."""
    repeated = viewed(arange(GROUP, np.int32) * 0 + padded[np.uint64(at)], np.int16)
    products = as_type(repeated, np.int32) * as_type(factors, np.int32)
    return lanes(products, 0, GROUP, 2) + lanes(products, 1, GROUP, 2)
