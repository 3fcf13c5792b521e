import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpufeat.io.decode import open_image
from gpufeat.io.geometry import scaled_shape
from gpufeat.io.images import scale_bytes
from gpufeat.io.large_jpeg import shrunk_jpeg
from gpufeat.io.scaling import bilinear_taps, resize
from tests.jpeg_files import jpeg
from tests.patterns import noise

SIDES = st.lists(st.integers(1, 40), min_size=2, max_size=2).map(sorted)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(SIDES, SIDES, st.sampled_from([3, 4]))
def test_shrinking_is_the_exact_mean_of_each_area(heights, widths, channels):
    (height, old_height), (width, old_width) = heights, widths
    pixels = np.random.default_rng(0).integers(0, 256, (old_height, old_width, channels), np.uint8)
    fine = pixels.repeat(height, axis=0).repeat(width, axis=1)
    sums = fine.reshape(height, old_height, width, old_width, -1).sum(axis=(1, 3), dtype=int)
    count = old_height * old_width
    np.testing.assert_array_equal(
        resize(pixels, (height, width)), (2 * sums + count) // (2 * count)
    )


def test_shrinking_is_within_a_level_of_opencv():
    pixels = noise(701, 1053)[::-1]
    theirs = cv2.resize(pixels, (90, 60), interpolation=cv2.INTER_AREA)
    assert np.abs(resize(pixels, (60, 90)).astype(int) - theirs).max() <= 1


def test_white_stays_white_under_the_largest_sums():
    assert (resize(np.full((19, 200_003, 3), 255, np.uint8), (17, 7_999)) == 255).all()


@pytest.mark.parametrize("shape", [(23, 40), (46, 62), (256, 512), (450, 600)])
def test_the_bilinear_taps_give_the_enlarged_pixels(shape):
    pixels = sums = noise(23, 31)
    for new in shape:
        first, last, head, tail = bilinear_taps(len(sums), new).runs.T
        sums = (head * sums[first].T + tail * sums[last].T).T.swapaxes(0, 1)
    np.testing.assert_array_equal(resize(pixels, shape), (sums + 2**15) >> 16)


@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_a_large_jpeg_may_be_turned_after_shrinking(orientation):
    data = jpeg(noise(1001, 1403), quality=20, orientation=orientation)
    opened = open_image(data, "JPEG")
    target = scaled_shape(opened.shape, 600)
    expected = resize(opened.decode(0), target)
    np.testing.assert_array_equal(shrunk_jpeg(opened, target), expected, strict=True)
    padded = data[:-2] + bytes(50) + data[-2:]
    np.testing.assert_array_equal(scale_bytes(padded, 600, False).pixels, expected)
