"""The vectors of compiled loops, against NumPy."""

import numba
import numpy as np
import pytest

from gpufeat.backends.cpu import simd


@numba.njit
def worked_out(one, other):
    a, b, out = simd.load(one, 1, 64), simd.load(other, 0, 64), np.zeros((7, 64), np.int64)
    simd.store(out, 0, a * b + 3 - a)
    simd.store(out, 64, (a >> 2 ^ b << 1) & a | 1)
    simd.store(out, 128, simd.where(a < b, simd.maximum(a, 5), simd.minimum(b, 5)))
    simd.store(out, 192, simd.lanes(a, -1, 64, 2))
    simd.store(out, 256, simd.unpacked(simd.bits(a >= b)))
    simd.store(out, 320, simd.as_type(a, np.int32) + simd.arange(64, np.int32))
    out[6, 0], out[6, 1], out[6, 2] = simd.smallest(a), simd.largest(a), simd.total(a)
    return out


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_vectors_wrap_and_compare_as_arrays_do(dtype):
    limits = np.iinfo(dtype)
    one, other = np.random.default_rng(0).integers(limits.min, limits.max, (2, 65), dtype)
    a, b = one[1:], other[:64]
    expected = [
        a * b + 3 - a,
        (a >> 2 ^ b << 1) & a | 1,
        np.where(a < b, np.maximum(a, 5), np.minimum(b, 5)),
        np.pad(a[1::2], (1, 31)),
        a >= b,
        a + np.arange(64),
        np.pad([a.min(), a.max(), a.sum(dtype=dtype)], (0, 61)),
    ]
    np.testing.assert_array_equal(worked_out(one, other), expected)
