"""The CPU's general operations against SciPy and scikit-image. CUDA is held equal to the CPU."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import skew
from skimage import color, feature, transform

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.interface import NO_ZONE, SECTORS
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.features.lab import UNIT, to_lab
from gpufeat.features.lbp import CLASS_OF
from gpufeat.features.moments import Moments
from tests import baseline
from tests.patterns import clouds, noise

ops = CpuBackend()
IMAGES = [clouds(61, 90, 1), noise(17, 33), clouds(40, 17, 2)]


@pytest.fixture
def rgb():
    return ops.upload(IMAGES)


def each(planes):
    return [
        view.squeeze(2) if view.shape[2] == 1 else view
        for view in planes.layout.views(planes.data.T)
    ]


def wide(planes):
    return planes.holding(planes.data.astype(np.int16))


def test_gray_and_median(rgb):
    for image, gray, median in zip(
        IMAGES, each(ops.gray(rgb)), each(ops.median3(rgb)), strict=True
    ):
        assert np.array_equal(gray, baseline.to_gray(image))
        assert np.array_equal(median, ndimage.median_filter(image, (3, 3, 1), mode="nearest"))


@pytest.mark.parametrize("radius", [1, 2])
def test_extremes_with_strides(rgb, radius):
    steps = np.array([1, 3, 10])
    for largest, reference in ((True, ndimage.maximum_filter), (False, ndimage.minimum_filter)):
        found = each(ops.extreme(rgb.channel(0), radius, steps, largest))
        for image, step, result in zip(IMAGES, steps, found, strict=True):
            taps = np.zeros((2 * radius * step + 1,) * 2, bool)
            taps[::step, ::step] = True
            outside = {"mode": "constant", "cval": 0 if largest else 255}
            assert np.array_equal(result, reference(image[..., 0], footprint=taps, **outside))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_halving_takes_every_second_pixel_of_the_binomial(rgb, dtype):
    kernel = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])[..., None]
    halves = ops.binomial(rgb.holding(rgb.data.astype(dtype)), halve=True)
    for image, half in zip(IMAGES, each(halves), strict=True):
        smooth = (ndimage.correlate(image.astype(int), kernel, mode="nearest") + 128) >> 8
        assert np.array_equal(half, smooth[::2, ::2])


def test_thumbnails_are_box_means_and_enlarging_is_bilinear():
    image = clouds(2 * THUMBNAIL, 3 * THUMBNAIL)
    rgb = ops.upload([np.pad(image, [(3, 9), (7, 2), (0, 0)])])
    window = np.array([[3, 7, *image.shape[:2]]])
    small = ops.thumbnails(rgb, window)
    means = transform.downscale_local_mean(image, (2, 3, 1))
    assert np.abs(np.moveaxis(small[:, 0], 0, 2) - means).max() <= 0.5
    levels = transform.resize(small[0, 0].astype(float), image.shape[:2], order=1, mode="edge")
    levels = np.pad(levels, [(3, 9), (7, 2)])
    clear = abs(levels - 128) > 0.2
    mask = each(ops.enlarge(small[0], rgb.layout, window))[0]
    assert np.array_equal(mask[clear], levels[clear] >= 128)


def test_lab_is_within_a_fifth_of_a_unit(rgb):
    for image, lab in zip(IMAGES, each(to_lab(ops, rgb, np.ones((3, 3)))), strict=True):
        assert np.abs(lab / UNIT - color.rgb2lab(image)).max() < 0.2


def test_local_patterns_equal_scikit_image(rgb):
    plane = wide(rgb.channel(1))
    plane.data[...] = np.random.default_rng(0).permutation(plane.layout.total) - 3000  # no ties
    for values, codes in zip(each(plane), each(ops.local_patterns(plane)), strict=True):
        expected = feature.local_binary_pattern(np.pad(values, 1, "edge"), 8, 1, "uniform")
        assert np.array_equal(CLASS_OF[codes][1:-1, 1:-1], expected[2:-2, 2:-2])


def test_zones_follow_the_euclidean_distance(rgb):
    mask, excluded = (rgb.holding((rgb.data[:1] > cut).astype(np.uint8)) for cut in (128, 190))
    edges = np.tile([-50, -9, -2, 0, 1, 16, 120], (3, 1))
    axes = np.tile([[1, 0, -10], [0, 1, -12]], (3, 1, 1))
    found = each(ops.zones(mask, excluded, edges, axes))
    for inside, skipped, zones in zip(each(mask), each(excluded), found, strict=True):
        signed = ndimage.distance_transform_edt(1 - inside) ** 2
        signed -= ndimage.distance_transform_edt(inside) ** 2
        v, u = np.indices(inside.shape) - np.reshape([12, 10], (2, 1, 1))
        sectors = 4 * (v < 0) + 2 * (u < 0) + (abs(v) > abs(u))
        expected = np.searchsorted(edges[0], np.rint(signed)) * SECTORS + sectors
        assert np.array_equal(zones, np.where(skipped, NO_ZONE, expected))


def test_histograms_and_moments_by_zone(rgb):
    zones, wanted = rgb.holding(rgb.data[:1] % 7), range(1, 5, 2)
    counts = ops.histograms(rgb, zones, wanted).result()
    sums = ops.moments(wide(rgb), zones, wanted).result()
    for terms in (4, 10):
        assert np.array_equal(ops.moments(rgb, zones, wanted, terms).result(), sums[..., :terms])
    for index, (image, numbers) in enumerate(zip(IMAGES, each(zones), strict=True)):
        for zone in range(2):
            values, found = (
                image[(numbers.astype(int) - 1) // 2 == zone],
                Moments(sums[index, zone]),
            )
            expected = [np.bincount(channel, minlength=256) for channel in values.T]
            assert np.array_equal(counts[index, :, zone], expected)
            np.testing.assert_allclose(found.mean(), values.mean(axis=0))
            np.testing.assert_allclose(found.sd(), values.std(axis=0))
            np.testing.assert_allclose(found.skew(), skew(values.astype(float)), atol=1e-9)
            pairs = np.corrcoef(values.T)[[0, 0, 1], [1, 2, 2]]
            np.testing.assert_allclose(found.correlation(), pairs)
