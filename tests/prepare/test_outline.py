"""Mask geometry against closed forms, SciPy, scikit-image and OpenCV."""

import math
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.special import ellipe
from skimage.measure import regionprops

from gpufeat.prepare.contour import SUBPIXELS
from gpufeat.prepare.field import END, Fields
from gpufeat.prepare.hull import callipers, convex_hull
from gpufeat.prepare.outline import SHAPE_COLUMNS, measure_outlines

Y, X = np.mgrid[:450, :600]
ANGLES = [0, 3, 11, 22.5, 30, 45, 67, 90, 131]


def unframed(count):
    return Fields(np.tile(np.int16([[0], [END]]), (count, 1, END + 1)))


def measure(*masks):
    padded = [np.pad(mask, [(0, 0), (0, -mask.shape[1] % 32)]) for mask in masks]
    words = [np.packbits(mask, bitorder="little").view(np.uint32) for mask in padded]
    starts = np.cumsum([0, *map(len, words[:-1])])
    sizes = np.array([mask.shape for mask in masks])
    return measure_outlines(np.concatenate(words), starts, sizes, unframed(len(masks)))


def shape_of(mask):
    outlines = measure(mask)
    values = dict(zip(SHAPE_COLUMNS, outlines.shape[0], strict=True))
    return values | {"perimeter": outlines.perimeter[0]}


def turned(degrees):
    """Complex coordinates about a point between pixels, turned so that a drawing is."""
    return ((X - 300.3) + 1j * (Y - 224.6)) * np.exp(-1j * math.radians(degrees))


def ellipse(a, b, degrees=0):
    z = turned(degrees)
    return (z.real / a) ** 2 + (z.imag / b) ** 2 <= 1


def lobed_radius(angle):
    return 130 + 25 * np.cos(2 * angle) + 18 * np.sin(3 * angle + 1) + 12 * np.cos(7 * angle)


def lobed(degrees, scale=1):
    z = turned(degrees)
    return abs(z) <= scale * lobed_radius(np.angle(z))


def random_masks(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        noise = ndimage.uniform_filter(rng.random(rng.integers(1, 100, 2)), rng.integers(1, 8))
        yield noise >= np.quantile(noise, rng.random())


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize(("a", "b"), [(150, 150), (40, 40), (200, 100), (180, 40)])
def test_ellipses_match_their_closed_forms(a, b, degrees):
    t = np.linspace(0, 2 * np.pi, 10_000, endpoint=False)
    radius, speed = np.hypot(a * np.cos(t), b * np.sin(t)), np.hypot(a * np.sin(t), b * np.cos(t))
    mean = np.average(radius, weights=speed)
    found = shape_of(ellipse(a, b, degrees))
    assert found.pop("symmetry_distance") < 2e-5
    assert found == pytest.approx(
        {
            "major_axis": 2 * a,
            "minor_axis": 2 * b,
            "axis_ratio": a / b,
            "elongation": 1 - b / a,
            "compactness": math.sqrt(np.average((radius - mean) ** 2, weights=speed)) / mean,
            "ellipse_variance": 0,
            "rectangularity": math.pi / 4,
            "convexity": 1,
            "solidity": 1,
            "area": math.pi * a * b,
            "diameter": 2 * a,
            "perimeter": 4 * a * ellipe(1 - (b / a) ** 2),
        },
        rel=0.007,
        abs=0.012,
    )


@pytest.mark.parametrize("degrees", ANGLES)
def test_rectangles_match_their_closed_forms(degrees):
    z = turned(degrees)
    found = shape_of((abs(z.real) <= 150) & (abs(z.imag) <= 75))
    # Under its own covariance a rectangle is a square, whose sides all have the same spread.
    mean_distance = (math.sqrt(2) + math.asinh(1)) / 2
    expected = {
        "major_axis": 300 * 2 / math.sqrt(3),
        "minor_axis": 150 * 2 / math.sqrt(3),
        "axis_ratio": 2,
        "elongation": 0.5,
        "ellipse_variance": math.sqrt(4 / 3 / mean_distance**2 - 1),
        "rectangularity": 1,
        "convexity": 1,
        "solidity": 1,
        "area": 45_000,
        "diameter": math.hypot(300, 150),
        "perimeter": 900,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert found["symmetry_distance"] < 2e-5


def test_an_irregular_shape_hardly_moves_under_rotation():
    shapes = measure(*map(lobed, ANGLES)).shape
    spread = dict(zip(SHAPE_COLUMNS, np.ptp(shapes, axis=0) / shapes.mean(0), strict=True))
    assert spread.pop("symmetry_distance") < 0.06
    assert spread.pop("elongation") < 0.03
    assert max(spread.values()) < 0.01


def test_hull_and_box_agree_with_opencv_on_the_exact_curve():
    t = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    curve = (lobed_radius(t) * [np.cos(t), np.sin(t)]).T.astype(np.float32, order="C")
    hull, box, area = cv2.convexHull(curve), cv2.minAreaRect(curve)[1], cv2.contourArea(curve)
    expected = {
        "convexity": cv2.arcLength(hull, True) / cv2.arcLength(curve, True),
        "solidity": area / cv2.contourArea(hull),
        "rectangularity": area / math.prod(box),
        "elongation": 1 - min(box) / max(box),
    }
    found = shape_of(lobed(17))
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.005)


def test_hull_and_callipers_equal_a_search_over_all_pairs():
    rng = np.random.default_rng(1)
    for _ in range(200):
        points = rng.integers(0, rng.choice([4, 10, 30_000]), (30, 2), np.int32) * SUBPIXELS
        hull, expected = convex_hull(points), ConvexHull(points)
        assert sorted(hull.tolist()) == sorted(points[expected.vertices].tolist())
        z = hull @ [1, 1j] / SUBPIXELS
        aligned = z * np.exp(-1j * np.angle(z - np.roll(z, 1)))[:, None]
        diameter, length, width = callipers(hull)
        assert diameter == pytest.approx(abs(z - z[:, None]).max())
        areas = np.ptp(aligned.real, axis=1) * np.ptp(aligned.imag, axis=1)
        assert length * width == pytest.approx(areas.min())


def test_symmetry_distance_equals_a_search_over_mirrors_at_any_size():
    t = np.linspace(0, 2 * np.pi, 5000)
    curve = lobed_radius(t) * np.exp(1j * t)
    along = np.r_[0, np.cumsum(abs(np.diff(curve)))]
    z = np.interp(np.arange(256) / 256 * along[-1], along, curve)
    z = (z - z.mean()) / z.std()
    images = np.exp(2j * np.radians(np.arange(0, 180, 0.5)))[:, None] * z[::-1].conj()
    nearest = min((abs((z - np.roll(images, s, 1)) / 2) ** 2).mean(1).min() for s in range(256))
    for scale in (1, 0.5):
        assert shape_of(lobed(40, scale))["symmetry_distance"] == pytest.approx(nearest, rel=0.06)


def test_any_mask_is_described_by_its_largest_region_with_holes_filled():
    for mask in random_masks(150):
        filled = ndimage.label(ndimage.binary_fill_holes(mask), np.ones((3, 3)))[0]
        lesion = filled == np.bincount(filled.ravel())[1:].argmax() + 1
        region = regionprops(lesion.astype(int))[0]
        found = measure(mask)
        np.testing.assert_array_equal(found.shape, measure(lesion).shape)
        assert found.area[0] == mask.sum()
        assert shape_of(mask)["area"] == lesion.sum()
        assert found.centroid[0] == pytest.approx(region.centroid[::-1])
        # A pixel is a unit square here and a point there: its own variance is 1/12.
        variances = np.array(region.inertia_tensor_eigvals) + 1 / 12
        assert found.lengths[0] == pytest.approx(4 * np.sqrt(variances))


def test_values_stay_in_range_on_noise():
    found = measure(*random_masks(400))
    values = dict(zip(SHAPE_COLUMNS, found.shape.T, strict=True))
    assert np.isfinite(found.shape).all() and (found.shape >= 0).all()
    for name in ("elongation", "rectangularity", "convexity", "solidity", "symmetry_distance"):
        assert values[name].max() <= 1 + 1e-12
    assert np.hypot(*found.axis.T) == pytest.approx(1)


def test_a_single_pixel_is_a_unit_square():
    mask = (X == 31) & (Y == 7)
    found = shape_of(mask)
    assert [found[name] for name in ("area", "perimeter", "solidity", "axis_ratio")] == [1, 4, 1, 1]
    assert found["diameter"] == math.sqrt(2)
    assert measure(mask).centroid.tolist() == [[31, 7]]


def test_an_empty_mask_has_no_geometry():
    shape, area, *rest = astuple(measure(np.zeros((20, 40), bool)))
    assert area == 0
    assert all(np.isnan(values).all() for values in [shape, *rest])


@pytest.mark.parametrize("degrees", [0, 20, 80, -35, -89])
def test_the_axis_points_right(degrees):
    expected = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    assert measure(ellipse(200, 90, degrees)).axis[0] == pytest.approx(expected, abs=0.002)


def test_an_upright_axis_points_down_and_a_tie_points_right():
    disc = (X - 200) ** 2 + (Y - 150) ** 2 < 77**2
    assert measure(np.ones((40, 21), bool), disc).axis.tolist() == [[0, 1], [1, 0]]


def test_share_of_the_outline_on_the_edge():
    half_disc = np.hypot(X + 0.5, Y - 200) < 150
    found = measure(ellipse(100, 100), half_disc, np.ones((64, 64), bool))
    assert found.edge_share == pytest.approx([0, 2 / (2 + math.pi), 1], abs=0.003)


def test_a_mask_gives_the_same_bits_alone_and_in_a_batch():
    masks = [*random_masks(10), np.zeros((17, 17), bool), lobed(5)]
    for i, row in enumerate(zip(*astuple(measure(*masks)), strict=True)):
        for together, alone in zip(row, astuple(measure(masks[i])), strict=True):
            np.testing.assert_array_equal(together, alone[0])


@pytest.mark.parametrize("size", [(2000, 32_000), (32_000, 2000)])
def test_sums_hold_at_the_largest_size(size):
    words = np.full((size[0], -(-size[1] // 32)), 2**32 - 1, np.uint32)
    words[:, -1] >>= -size[1] % 32
    found = measure_outlines(words.ravel(), np.array([0]), np.array([size]), unframed(1))
    values = dict(zip(SHAPE_COLUMNS, found.shape[0], strict=True))
    assert found.area[0] == 64_000_000
    assert found.lengths[0] == pytest.approx(np.array([32_000, 2000]) * 2 / math.sqrt(3))
    assert [values["rectangularity"], values["elongation"]] == pytest.approx([1, 15 / 16])
