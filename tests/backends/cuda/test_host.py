"""The launcher's checks, and running short of device memory."""

import gc

import numpy as np
import pytest

import gpufeat
from gpufeat.backends.choice import choose_backend
from gpufeat.backends.cuda.backend import BYTES_PER_PIXEL
from gpufeat.errors import GpufeatError
from gpufeat.synthetic import draw_lesion
from tests.backends.cuda.test_equality import assert_same_bits
from tests.emulator.device import emulated_backend
from tests.patterns import checkerboard, clouds, describe, noise


def test_the_launcher_refuses_what_a_kernel_would_misread():
    gpu = emulated_backend()
    rgb, gray = gpu.xp.zeros(24, np.uint8), gpu.xp.zeros(4, np.uint8)
    for error, grid, arguments in [
        (TypeError, (1, 1, 1), (rgb, 1)),
        (TypeError, (1, 1, 1), (np.zeros(12, np.uint8), 1, gray)),
        (TypeError, (1, 1, 1), (rgb.view(np.int16), 1, gray)),
        (TypeError, (1, 1, 1), (rgb[::2], 1, gray)),
        (TypeError, (1, 1, 1), (rgb, 1.0, gray)),
        (OverflowError, (1, 1, 1), (rgb, 2**31, gray)),
        (ValueError, (1, 65_536, 1), (rgb, 1, gray)),
        (ValueError, (0, 1, 1), (rgb, 1, gray)),
    ]:
        with pytest.raises(error):
            gpu.launch("to_gray", grid, *arguments)
    assert not gpu.device.launched


def test_batches_halve_until_they_fit():
    images = [clouds(60, 80, seed) for seed in range(24)]
    roomy, tight = emulated_backend(), emulated_backend()
    expected = describe(images, roomy, recipe="kruk2015")
    tight.xp.limit = roomy.xp.peak // 3
    assert_same_bits(describe(images, tight, recipe="kruk2015"), expected)


def test_an_image_that_never_fits_is_an_error():
    with pytest.raises(GpufeatError, match="80×60 image does not fit"):
        describe([clouds(60, 80)], emulated_backend(memory=30_000), recipe="kruk2015")


@pytest.mark.parametrize(
    ("image", "allowed"),
    [
        (draw_lesion(0).pixels, BYTES_PER_PIXEL),
        (noise(200, 256), 110),
        (checkerboard(200, 256), 110),
    ],
)
def test_the_memory_that_a_pixel_needs(image, allowed):
    backend = emulated_backend()
    describe([image], backend, clean=False)
    assert backend.xp.peak <= allowed * image.size / 3


@pytest.mark.gpu
def test_a_pool_of_one_gigabyte_gives_the_same_table():
    import cupy

    images = [draw_lesion(seed, (450, 600)).pixels for seed in range(8)] * 100
    backend = choose_backend("cuda")[0]  # sized for the whole card, so it has to halve
    expected = describe(images, backend)
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(2**30)
    try:
        assert_same_bits(describe(images, backend), expected)
        assert_same_bits(describe(images, "cuda"), expected)
    finally:
        pool.set_limit(0)


@pytest.mark.gpu
def test_cupy_arrays_give_the_same_table_and_the_memory_comes_back():
    import cupy

    images = np.stack([draw_lesion(seed, (300, 400)).pixels for seed in range(4)])
    table = gpufeat.extract(cupy.asarray(images), backend="cuda")
    assert table.equals(gpufeat.extract(images, backend="cpu"))
    gc.collect()
    assert cupy.get_default_memory_pool().used_bytes() < 2**20
