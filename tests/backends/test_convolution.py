import numpy as np
import pytest
from scipy import ndimage

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.cpu.backend import CpuBackend

# The shape of the input, then the outputs, the stride and the lowest output.
CONVOLUTIONS = [
    ((2, 4, 4, 64), 48, 1, 0),
    ((3, 6, 16, 16), 32, 2, 0),
    ((1, 9, 32, 32), 16, 1, -127),
]


def random_convolution(seed, shape, outputs, stride, lowest):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-128, 128, (outputs, 3, 3, shape[-1]), np.int8)
    biases = rng.integers(-50_000, 50_000, outputs, np.int32)
    layer = Convolution(weights, biases, rng.integers(8, 14, outputs, np.int32), stride, lowest)
    return rng.integers(-128, 128, shape, np.int8), layer


def by_scipy(features, layer):
    wide, middle = features.astype(np.int64), features.shape[-1] // 2
    sums = [ndimage.correlate(wide, kernel[None], mode="constant") for kernel in layer.weights]
    sums = np.stack([each[:, :: layer.stride, :: layer.stride, middle] for each in sums], axis=-1)
    return np.clip((sums + layer.biases) >> layer.shifts, layer.lowest, 127).astype(np.int8)


@pytest.mark.parametrize("shape", CONVOLUTIONS)
def test_a_convolution_equals_scipys(shape):
    features, layer = random_convolution(0, *shape)
    expected = by_scipy(features, layer)
    assert {layer.lowest, 1, 127} <= set(expected.ravel())
    np.testing.assert_array_equal(CpuBackend().convolve(features, layer), expected, strict=True)


def test_the_largest_sums_do_not_overflow():
    weights, zeros = np.full((16, 3, 3, 64), -128, np.int8), np.zeros(16, np.int32)
    layer = Convolution(weights, zeros, zeros + 17, 1, 0)
    found = CpuBackend().convolve(np.full((1, 3, 4, 64), -128, np.int8), layer)
    assert found[0, :, :, 0].tolist() == [[32, 48, 48, 32], [48, 72, 72, 48], [32, 48, 48, 32]]
