"""Integer convolutions, with the inner loop written in LLVM's portable vector instructions."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from gpufeat.backends.convolution import GROUP, RUN, Convolution
from gpufeat.backends.stack import Array
from gpufeat.jit import compiled, intrinsic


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
    line, taps = (width + 2) * inputs, 3 * inputs
    padded, sums = np.zeros((height + 2) * line, np.int16), np.empty((RUN, GROUP), np.int32)
    rows = features.reshape(images, height, width * inputs)
    for image in range(images):
        for y in range(height):
            source, target = rows[image, y], padded[(y + 1) * line + inputs :]
            for k in range(width * inputs):
                target[k] = source[k]
        for group in range(len(weights)):
            first = GROUP * group
            kernel, bias, shift = weights[group], biases[first:], shifts[first:]
            for y in range(out.shape[1]):
                for x in range(0, out.shape[2], RUN):
                    corner = stride * (y * line + x * inputs)
                    _sum_run(padded, corner, stride * inputs, line, taps // 2, kernel, sums)
                    for pixel in range(RUN):
                        for k in range(GROUP):
                            value = np.int32(sums[pixel, k] + bias[k]) >> shift[k]
                            out[image, y, x + pixel, np.uint64(first + k)] = min(
                                max(value, lowest), 127
                            )


@intrinsic
def _sum_run(
    _typing: Any, padded: Any, corner: Any, step: Any, line: Any, pairs: Any, kernel: Any, sums: Any
) -> Any:
    """`sums` for RUN pixels that lie `step` apart, each over 3 rows of `pairs` pairs of inputs.

    LLVM keeps the sums in registers, and on x86 makes one instruction of each pair's products and
    their sum. Numba's own loops reach neither.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word, index = ir.IntType(32), ir.IntType(64)
        words, halves = ir.VectorType(word, GROUP), ir.VectorType(ir.IntType(16), 2 * GROUP)
        inputs, weights, out = (
            context.make_array(signature.args[k])(context, builder, args[k]).data for k in (0, 5, 6)
        )
        start, step, line, pairs = args[1:5]

        def at(data: Any, offset: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())

        def lanes(vector: Any, chosen: Any) -> Any:
            return builder.shuffle_vector(vector, vector, words(list(chosen)))

        def widened(vector: Any) -> Any:
            return builder.sext(builder.bitcast(vector, halves), ir.VectorType(word, 2 * GROUP))

        totals = [cgutils.alloca_once_value(builder, words(None)) for _ in range(RUN)]
        with cgutils.for_range(builder, index(3)) as row, cgutils.for_range(builder, pairs) as pair:
            tap = builder.add(builder.mul(row.index, pairs), pair.index)
            factors = builder.load(at(weights, builder.mul(tap, index(2 * GROUP)), halves), align=2)
            offset = builder.add(builder.mul(row.index, line), builder.mul(pair.index, index(2)))
            offset = builder.add(offset, start)
            for total in totals:
                two = builder.load(at(inputs, offset, word), align=2)
                repeated = lanes(builder.insert_element(words(None), two, word(0)), [0] * GROUP)
                products = builder.mul(widened(repeated), widened(factors))
                even, odd = (lanes(products, range(k, 2 * GROUP, 2)) for k in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
                offset = builder.add(offset, step)
        for pixel, total in enumerate(totals):
            builder.store(builder.load(total), at(out, index(pixel * GROUP), words), align=4)

    return types.void(padded, *[types.int64] * 4, kernel, sums), generate
