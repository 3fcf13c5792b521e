"""Masks as 64-bit words, and the processor's instructions for them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from gpufeat.backends.cpu.simd import bits, load
from gpufeat.backends.planes import Counts, Planes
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


def with_tail(planes: Planes) -> NDArray[Any]:
    """The planes' contiguous data, with room for a vector at its end, which a stack lacks."""
    lacking = planes.layout.total - planes.data.shape[1]
    if not lacking:
        return np.ascontiguousarray(planes.data)
    return np.hstack([planes.data, np.zeros((planes.channels, lacking), planes.data.dtype)])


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
                words[y, k] = bits(load(flat, offset + y * width + 64 * k, 64) - low <= high - low)
            words[y, count - 1] &= last_word_bits(width)
    return words
