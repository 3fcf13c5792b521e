"""The structure families on drawings, where the answer is known."""

import cv2
import numpy as np
import pytest

from gpufeat.features import FAMILIES
from gpufeat.inspection.findings import inspect_sample
from gpufeat.inspection.structure_maps import overlay
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import STRUCTURE_FAMILIES, Settings
from gpufeat.synthetic import draw_hair
from tests.patterns import describe

SKIN, TAN, BROWN, BLACK = (225, 190, 170), (175, 125, 80), (115, 70, 40), (35, 22, 18)
BLUE, PALE, GREY = (105, 115, 135), (215, 190, 180), (150, 135, 130)
PINK, RED = (215, 150, 140), (200, 90, 100)
Y, X = np.indices((320, 320)) - 160
RADIUS = np.hypot(X, Y)
LESION = RADIUS < 130
STRUCTURES = [each.name for name in STRUCTURE_FAMILIES for each in FAMILIES[name].structures]


def drawn(*layers, ground=TAN):
    pixels = np.where(LESION[..., None], ground, SKIN)
    for where, colour in layers:
        pixels[where & LESION] = colour
    grain = np.random.default_rng(0).normal(0, 1.5, pixels.shape)
    return np.rint(cv2.GaussianBlur(pixels + grain, (0, 0), 0.8)).astype(np.uint8)


def values(pixels, clean=False):
    return describe([pixels], masks=[LESION], features=STRUCTURE_FAMILIES, clean=clean).iloc[0]


def stripes(period, width, degrees):
    turn = np.radians(degrees)
    return (X * np.cos(turn) + Y * np.sin(turn) + 0.3) % period < width


def mesh(period=12, width=3, degrees=20):
    return stripes(period, width, degrees) | stripes(period, width, degrees + 90)


def spots(diameter, spacing):
    """On a turned grid, so that they meet the pixels in every phase. With their number."""
    turned = (X + 0.4 + 1j * (Y + 0.7)) * np.exp(0.3j)
    nearest = np.round(turned / spacing) * spacing
    where = (abs(turned - nearest) < diameter / 2) & (abs(nearest) < 115)
    return where, len(set(nearest[where]))


SPOKES = (np.arctan2(Y, X) * 60 / (2 * np.pi) % 1 < 0.45) & (RADIUS > 85)
DRAWINGS = {
    "network": (lambda: drawn((mesh(), BROWN)), "share", {"network_bold"}),
    "dots_pattern": (lambda: drawn((spots(5, 14)[0], BROWN)), "share", {"dots"}),
    "streaks": (
        lambda: drawn((SPOKES | (RADIUS < 88), BROWN)),
        "rim",
        {"parallel", "network_bold"},
    ),
    "blotches": (lambda: drawn((RADIUS < 110, BLACK)), "core", set()),
    "veil": (lambda: drawn((RADIUS < 80, BLUE), ground=BROWN), "core", {"regression"}),
    "regression": (lambda: drawn((RADIUS < 70, PALE)), "core", set()),
    "regression_peppering": (
        lambda: drawn((spots(4, 11)[0], BLUE), ground=GREY),
        "share",
        {"dots", "dots_pattern", "veil"},
    ),
    "vessels_milky": (lambda: drawn(ground=PINK), "share", set()),
    "parallel": (lambda: drawn((stripes(16, 7, 35), BROWN)), "share", {"streaks"}),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_each_structure_is_found_and_is_taken_for_no_other(name):
    draw, part, kindred = DRAWINGS[name]
    row = values(draw())
    assert row[f"{name}_{part}"] > 0.4
    assert {each for each in STRUCTURES if row[f"{each}_share"] > 0.06} <= {name, *kindred}


def test_even_pigment_has_no_structure():
    row = values(drawn())
    assert max(row[f"{each}_share"] for each in STRUCTURES) < 0.01
    assert row["dots_count"] == 0 and np.isnan(row["dots_size"])


@pytest.mark.parametrize("degrees", [0, 20, 45])
@pytest.mark.parametrize(("period", "width"), [(10, 3), (14, 3), (14, 5), (20, 4), (28, 6)])
def test_the_size_of_a_mesh(period, width, degrees):
    row = values(drawn((mesh(period, width, degrees), BROWN)))
    assert row["network_share"] > 0.4
    assert row["network_mesh_size"] == pytest.approx(period, rel=0.3)
    assert row["network_line_width"] == pytest.approx(width, abs=2)


def test_a_network_of_unlike_halves_is_irregular():
    even = values(drawn((mesh(), BROWN)))
    uneven = values(drawn((mesh(), (160, 112, 70)), (mesh() & (X > 0), BROWN)))
    assert uneven["network_irregularity"] > 2 * even["network_irregularity"]


@pytest.mark.parametrize(("diameter", "globules"), [(3, 0), (4, 0), (10, 1), (14, 1)])
def test_dots_and_globules_are_counted(diameter, globules):
    where, count = spots(diameter, 33)
    row = values(drawn((where, BROWN)))
    assert row["dots_count"] == pytest.approx(count, rel=0.1)
    assert row["dots_size"] == pytest.approx(globules, abs=0.15)


def test_dots_on_one_side_are_uneven():
    where = spots(5, 14)[0]
    even, sided = (values(drawn((part, BROWN))) for part in (where, where & (X > 20)))
    assert sided["dots_pattern_unevenness"] > 5 * even["dots_pattern_unevenness"]


def test_rings_are_no_streaks():
    row = values(drawn(((RADIUS % 10 < 4) | (RADIUS < 88), BROWN)))
    assert row["streaks_share"] < 0.01 and row["streaks_radial_fine"] < -0.4


def test_the_area_of_a_blotch():
    row = values(drawn((np.hypot(X - 30, Y) < 60, BLACK)))
    assert row["blotches_area"] == pytest.approx(np.pi * 60**2, rel=0.2)


def test_red_lines_are_vessels_and_brown_ones_are_not():
    lines = stripes(30, 4, 25)
    red, brown = (values(drawn((lines, colour), ground=PINK)) for colour in (RED, (170, 110, 70)))
    assert 4 / 30 < red["vessels_share"] < 10 / 30  # the map's pixels are as wide as the lines
    assert brown["vessels_core"] < 0.02


@pytest.mark.parametrize("degrees", [0, 30, 45, 100])
@pytest.mark.parametrize(("period", "thin"), [(18, 5), (28, 8)])
def test_ridges_are_told_from_furrows(period, thin, degrees):
    furrows, ridges = (
        values(drawn((stripes(period, width, degrees), BROWN))) for width in (thin, period - thin)
    )
    assert furrows["parallel_ridges"] < -0.2 < 0.2 < ridges["parallel_ridges"]
    for row in (furrows, ridges):
        assert row["parallel_share"] > 0.5 and row["parallel_alignment"] > 0.6


@pytest.mark.parametrize("artefact", ["hair", "ruler"])
def test_an_artefact_is_no_structure(artefact):
    ruler = drawn((mesh(26, 4, 10) & (X > 20), BLACK))
    pixels = ruler if artefact == "ruler" else draw_hair(drawn(), 0, 12, (2, 4))[0]
    shares = [f"{each}_share" for each in STRUCTURES]
    assert values(pixels, clean=True)[shares].sum() < 0.04 < 0.2 < values(pixels)[shares].sum()


def test_a_copy_keeps_its_shares():
    pixels = drawn(
        (mesh() & (X < -20), BROWN), (spots(6, 20)[0] & (X > 20), BROWN), (RADIUS < 40, BLUE)
    )
    small = cv2.resize(pixels, None, None, 2 / 3, 2 / 3, cv2.INTER_AREA)
    saved = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1)
    shares = [f"{each}_share" for each in STRUCTURES]
    for copy in (cv2.resize(small, pixels.shape[1::-1]), saved, np.rot90(pixels).copy()):
        assert (values(copy) - values(pixels))[shares].abs().max() < 0.04


def test_the_maps_are_what_the_columns_measure_and_lie_on_their_structure(cuda):
    spot = np.hypot(X - 61, Y + 42) < 4
    pixels = drawn((mesh() & (X < -20), BROWN), (spot, BROWN))
    settings = Settings.of(features=STRUCTURE_FAMILIES, clean=False, given_masks=True)
    seen = inspect_sample(Engine(settings, cuda), Sample(pixels, LESION))
    maps = {each.name: each for family in seen.structures.values() for each in family}
    assert list(maps) == STRUCTURES
    for name, each in maps.items():
        share = each.presence.sum() / LESION.sum()
        assert share == pytest.approx(seen.values[f"{name}_share"], abs=0.015)
    dots = maps["dots"].presence * (X > 0)
    assert np.average(X + 1j * Y, weights=dots) == pytest.approx(61 - 42j, abs=1.5)
    painted = (overlay(pixels, [maps["network"]]) != pixels).any(axis=2)
    assert painted[(X < -40) & (RADIUS < 110)].all() and not painted[(X > 10) & (Y > 0)].any()
