import numpy as np
import pytest
from scipy import ndimage

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.prepare.regions import LARGE, SMALL

ops = CpuBackend()


def noise(high, dtype, low=0):
    """Strided, as a slice of another stack is."""
    return np.random.default_rng(high).integers(low, high, (3, 36, 88)).astype(dtype)[:, :, ::2]


@pytest.mark.parametrize("footprint", [SMALL, LARGE, np.ones((1, 5), bool)])
@pytest.mark.parametrize("stack", [noise(256, np.uint8), noise(60, int) > 0, noise(60, int) == 0])
def test_morphology_ignores_what_lies_outside(stack, footprint):
    shape = {"footprint": footprint[None], "mode": "constant"}
    eroded, dilated = ops.erode(stack, footprint), ops.dilate(stack, footprint)
    assert eroded.dtype == dilated.dtype == stack.dtype
    assert np.array_equal(eroded, ndimage.minimum_filter(stack, cval=stack.max(), **shape))
    assert np.array_equal(dilated, ndimage.maximum_filter(stack, cval=0, **shape))


@pytest.mark.parametrize("size", [3, 5])
def test_median_repeats_the_edge(size):
    stack = noise(256, np.uint8)
    expected = ndimage.median_filter(stack, (1, size, size), mode="nearest")
    assert np.array_equal(ops.median(stack, size), expected)


def test_blur_is_the_rounded_binomial_mean_over_all_of_int16():
    stack = noise(2**15, np.int16, low=-(2**15))
    kernel = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])[None]
    expected = (ndimage.correlate(stack.astype(np.int64), kernel, mode="nearest") + 128) >> 8
    assert ops.blur(stack).dtype == np.int16
    assert np.array_equal(ops.blur(stack), expected)


def test_region_sums_stay_within_an_image():
    mask, weights = noise(2, bool), noise(1000, np.int32, low=-1000)
    sums = ops.region_sums(ops.label(mask), weights)
    assert sums.dtype == np.int32
    for plane, weight, found in zip(mask, weights, sums, strict=True):
        labels, _ = ndimage.label(plane)
        assert np.array_equal(found, ndimage.sum_labels(weight, labels, labels) * plane)


def test_histogram_counts_only_where_asked():
    stack, where = noise(256, np.uint8), noise(2, bool)
    expected = [np.bincount(s[w], minlength=256) for s, w in zip(stack, where, strict=True)]
    assert np.array_equal(ops.histogram(stack, where).result(), expected)
