"""Masks as 64-bit words, and the processor's instructions for them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, inlined, intrinsic

Pixels = NDArray[np.uint8]
Words = NDArray[np.uint64]

ZERO, ONE, TOP, FULL = np.uint64(0), np.uint64(1), np.uint64(63), ~np.uint64(0)


@intrinsic
def count_ones(_typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def lowest_one(_typing: Any, word: Any) -> Any:
    defined_at_zero = ir.Constant(ir.IntType(1), 0)
    return types.int64(types.uint64), lambda _context, builder, _, args: builder.cttz(
        args[0], defined_at_zero
    )


@intrinsic
def within(_typing: Any, flat: Any, start: Any, low: Any, high: Any) -> Any:
    """Bit k tells whether low <= flat[start + k] <= high, for 64 bytes at once."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), 64), None)

        def repeat(byte: Any) -> Any:
            one = builder.insert_element(vector(ir.Undefined), byte, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, first_lane)

        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())
        above_low = builder.sub(builder.load(address, align=1), repeat(args[2]))
        inside = builder.icmp_unsigned("<=", above_low, repeat(builder.sub(args[3], args[2])))
        return builder.bitcast(inside, ir.IntType(64))

    return types.uint64(flat, types.int64, types.uint8, types.uint8), generate


@inlined
def image_at(flat: NDArray[Any], table: Counts, index: int) -> NDArray[Any]:
    offset, height, width = table[index, 0], table[index, 1], table[index, 2]
    return flat[offset : offset + height * width].reshape(height, width)


@inlined
def last_word_bits(width: int) -> np.uint64:
    return FULL >> np.uint64(-width % 64)


@compiled
def threshold(flat: Pixels, table: Counts, index: int, low: int, high: int) -> Words:
    """One image's mask, with an empty word after each row."""
    offset, height, width = table[index, 0], table[index, 1], table[index, 2]
    count = (width + 63) // 64
    words = np.zeros((height, count + 1), np.uint64)
    if low <= high:
        for y in range(height):
            for k in range(count):
                words[y, k] = within(flat, offset + y * width + 64 * k, low, high)
            words[y, count - 1] &= last_word_bits(width)
    return words
