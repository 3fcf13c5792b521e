"""Hair removal on drawings, where the image without hair is known."""

import cv2
import numpy as np
import pytest

from bench.segmentation import errors_under_hair, smooth_and_clean
from gpufeat.synthetic import draw_lesion

SKIN, PIGMENT, HAIR = (220, 180, 165), (110, 70, 50), (50, 35, 30)


def skin():
    return np.full((450, 600, 3), SKIN, np.uint8)


def towards(degrees, distance):
    turn = np.radians(degrees)
    return round(300 + distance * np.cos(turn)), round(225 + distance * np.sin(turn))


@pytest.mark.parametrize(
    ("count", "widths"), [(12, (1, 2)), (12, (2, 4)), (12, (4, 8)), (60, (1, 4))]
)
@pytest.mark.parametrize("seed", range(3))
def test_drawn_hair_is_removed(seed, count, widths):
    pixels = draw_lesion(seed, hairs=0, vignette=False).pixels
    before, after, found = errors_under_hair(pixels, seed, count, widths)
    assert after < 0.15 * before
    assert found > 0.9


def test_hair_is_removed_from_a_larger_image():
    pixels = draw_lesion(0, (1350, 1800), hairs=0, vignette=False).pixels
    before, after, _ = errors_under_hair(pixels, 0, 12, (2, 8))
    assert after < 0.1 * before


@pytest.mark.parametrize("degrees", range(0, 180, 13))
def test_a_hair_at_any_angle_leaves_plain_skin(degrees):
    pixels = cv2.line(skin(), towards(degrees, -150), towards(degrees, 150), HAIR, 2)
    assert (smooth_and_clean(pixels)[1] == SKIN).all()


@pytest.mark.parametrize("degrees", [0, 20, 45, 70])
def test_a_faint_hair_that_is_thinner_than_the_median_is_found(degrees):
    hair = np.zeros((450, 600), np.uint8)
    cv2.line(hair, towards(degrees, -60), towards(degrees, 60), 255, 1, cv2.LINE_AA)
    pixels = (skin() * (1 - 0.12 * hair[..., None] / 255)).astype(np.uint8)
    assert smooth_and_clean(pixels)[2][hair > 128].mean() > 0.9


def test_a_curl_leaves_plain_skin():
    assert (smooth_and_clean(cv2.circle(skin(), (100, 100), 45, HAIR, 2))[1] == SKIN).all()


def test_little_is_left_of_a_knot_wider_than_any_hair():
    pixels = skin()
    for degrees in (0, 20, 75, 130):
        cv2.line(pixels, towards(degrees, -120), towards(degrees, 120), HAIR, 3)
    before, after, _ = smooth_and_clean(pixels)
    assert abs(after - SKIN).sum() < 0.05 * abs(before - SKIN).sum()


@pytest.mark.parametrize("vignette", [False, True])
def test_network_dots_and_vignettes_are_left_alone(vignette):
    for seed in range(8):
        pixels = draw_lesion(seed, melanoma=seed % 2 == 0, hairs=0, vignette=vignette).pixels
        assert smooth_and_clean(pixels)[2].mean() < 0.001


def test_streaks_around_a_lesion_are_left_alone():
    pixels = cv2.circle(skin(), (300, 225), 100, PIGMENT, -1)
    for degrees in range(0, 360, 6):
        cv2.line(pixels, towards(degrees, 95), towards(degrees, 118), PIGMENT, 2)
    assert not smooth_and_clean(pixels)[2].any()


def test_a_dark_rim_is_no_hair_even_inside_a_bright_border_line():
    pixels = skin()
    pixels[:, :40] = (np.linspace(0.1, 1, 40)[:, None] * SKIN).astype(np.uint8)
    assert not smooth_and_clean(pixels)[2].any()
    pixels[:, 0] = 255
    assert not smooth_and_clean(pixels)[2].any()
