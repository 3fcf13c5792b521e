"""A fused kernel gives what NumPy gives, in type and in every value."""

from itertools import product

import numpy as np
import pytest

from gpufeat.backends.expressions import lazy

TYPES = (np.bool_, np.int8, np.uint8, np.int16, np.int32)


def steps(a, b):
    found = [a + b, a * b, a // b, a & b, a | b, ~a, a == b, a < b, a <= b, a > b, a >= b]
    found += [np.minimum(a, b), np.maximum(a, b), np.where(a > 3, a, b), a.astype(np.int8)]
    if a.dtype != bool:
        found += [a - b, -a, abs(a), 100 - a, a // 7, a >> 2, np.clip(a * 3, 2, 90)]
    return found


@pytest.mark.parametrize(("first", "second"), list(product(TYPES, TYPES[1:])))
def test_every_step_follows_numpy(cuda, first, second):
    draw = np.random.default_rng(0)
    values = np.concatenate([np.arange(-9, 10), [-128, 127, 255], draw.integers(-40000, 40000, 40)])
    a, b = values.astype(first)[None, :, None], values.astype(second)
    with np.errstate(all="ignore"):
        expected = steps(a, b)
    with cuda.lane():
        found = steps(lazy(cuda.to_device(a)), lazy(cuda.to_device(b)))
        assert [each.dtype for each in found] == [each.dtype for each in expected]
        joined = cuda.to_host(cuda.evaluate(*found, dtype=np.int32))
    np.testing.assert_array_equal(joined, np.concatenate(np.broadcast_arrays(*expected)))
