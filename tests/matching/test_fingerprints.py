"""Fingerprints of drawn lesions, and the matches among them."""

import re

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import gpufeat
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.errors import GpufeatError
from gpufeat.features.fingerprint import RULES, STEPS, WINDOWS
from gpufeat.io import fingerprints as layout
from gpufeat.matching import neighbours
from gpufeat.matching import pairs as matching
from gpufeat.matching.equal_rows import row_digests
from gpufeat.matching.graph import connected
from gpufeat.matching.pairs import find_matches, matches_any
from gpufeat.synthetic import draw_lesion
from tests.fingerprints import random_patterns, texts_of, worn

SIZE, LESIONS = (150, 200), 8
TURN = cv2.getRotationMatrix2D((100, 75), 33, 1)
COPIES = {
    "saved": lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [1, 70])[1], 1),
    "stretched": lambda image: cv2.resize(image, (160, 160)),
    "mirrored": lambda image: image[:, ::-1],
    "quarter-turned": np.rot90,
    "turned": lambda image: cv2.warpAffine(image, TURN, SIZE[::-1]),
    "cropped": lambda image: image[12:-3, 4:-16],
    "padded": lambda image: np.pad(image, ((25, 25), (0, 0), (0, 0)), constant_values=255),
    "toned": lambda image: (220 * (image / 255) ** 1.3).astype(np.uint8),
    "speckled": lambda image: image * (np.random.default_rng(0).random((*SIZE, 1)) > 0.03),
}


def drawn(seed):
    return draw_lesion(seed, SIZE, hairs=0).pixels


def prints_of(images, recipe="full"):
    family = "glcm" if recipe == "kruk2015" else "shape"
    table = gpufeat.extract(list(images), recipe=recipe, features=family, size=200, workers=1)
    return table["fingerprint"].tolist()


def pair_set(pairs, names=None):
    ends = pairs[["a", "b"]].to_numpy()
    return set(map(frozenset, (ends if names is None else names[ends]).tolist()))


@pytest.mark.parametrize("recipe", ["full", "kruk2015", "jaworek2016"])
def test_each_kind_of_copy_matches_its_original_and_no_other(recipe):
    originals = [drawn(seed) for seed in range(LESIONS)]
    known = prints_of(originals, recipe)
    for kind, alter in COPIES.items():
        pairs = find_matches(known + prints_of(map(alter, originals), recipe))
        assert pair_set(pairs) == {frozenset((n, n + LESIONS)) for n in range(LESIONS)}, kind


def test_a_fingerprint_is_short_text_that_no_spreadsheet_computes():
    (text,) = prints_of([drawn(0)])
    assert re.fullmatch(r"v1:[A-Za-z0-9+/]{880}", text)


def test_the_text_keeps_every_sample():
    patterns = np.random.default_rng(0).integers(-1, 2, (3, layout.PATCHES, layout.SAMPLES))
    packed = layout.from_texts(texts_of(patterns)).reshape(-1, layout.PATCH_BYTES)
    np.testing.assert_array_equal(layout.unpack(packed).reshape(patterns.shape), patterns)


@pytest.mark.parametrize("recipe", ["full", "kruk2015"])
def test_images_without_a_pattern_match_nothing(recipe):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-75:75, -100:100]
    skin = np.full((*SIZE, 3), (215, 170, 150))
    lights = [1, 1 + x / 900, 1 - (x * x + y * y) / 60_000, np.hypot(x, y) < 95]
    images = [
        np.clip(skin * np.atleast_3d(light) + rng.normal(0, noise, skin.shape), 0, 255).astype("u1")
        for light in [0, 9, *lights]
        for noise in (0, 1, 1, 4, 4)
    ]
    blanks = [np.full((*SIZE, 3), level, np.uint8) for level in (0, 128, 128, 255)]
    assert find_matches(prints_of(images + blanks, recipe)).empty


def test_an_ellipse_settles_on_a_dark_one_and_is_sampled_bilinearly():
    y, x = np.mgrid[:128, :128]
    u = (x - 70) / 20
    gray = np.where(u * u + ((y - 58 - 6 * u) / 14) ** 2 < 1, 80, 160 + x // 16).astype(np.uint8)
    ops = CpuBackend()
    ellipses = ops.settle_ellipses(gray[None], RULES, WINDOWS)
    across, down, wide, slant, high = ellipses[0, 1] / 64
    assert (across + 1.5, down + 1.5) == pytest.approx((70, 58), abs=0.5)
    assert (slant / wide, high / wide) == pytest.approx((6 / 20, 14 / 20), abs=0.03)

    v, u = np.meshgrid(STEPS / 1024, STEPS / 1024, indexing="ij")
    places = [down + 1.5 + slant * u + high * v, across + 1.5 + wide * u]
    expected = ndimage.map_coordinates(gray.astype(float), places, order=1)
    expected = expected.reshape(len(u) // 2, 2, -1, 2).mean(axis=(1, 3))
    found = ops.sample_ellipses(gray[None], ellipses, STEPS)[0, 1] / 64
    np.testing.assert_allclose(found, expected, atol=2)


def test_a_crowd_of_copies_does_not_hide_another_crowd():
    lesion = random_patterns(1)
    photographs = np.concatenate([lesion, worn(lesion, 0.12, 1)])
    copies = worn(np.repeat(photographs, 2 * neighbours.NEIGHBOURS, axis=0), 0.01, 2)
    texts = texts_of(np.concatenate([copies, random_patterns(50, 3)]))
    sizes = np.bincount(connected(len(texts), find_matches(texts)))
    assert sizes.tolist() == [len(copies)] + [1] * 50


def test_lookalikes_do_not_chain():
    """Each keeps three fifths of the last, so the ends have nothing in common."""
    patterns = random_patterns(60)
    for n in range(1, len(patterns)):
        kept = np.roll(np.arange(layout.SAMPLES), 325 * n)[325:]
        patterns[n][:, kept] = patterns[n - 1][:, kept]
    texts = texts_of(np.concatenate([patterns, worn(patterns[30:31], 0.02, 0)]))
    assert len(set(connected(15, find_matches(texts[:15])))) == 1
    pairs = find_matches(texts)
    assert np.bincount(connected(len(texts), pairs)).max() <= 2 * matching.CORES
    assert frozenset((30, 60)) in pair_set(pairs)


@pytest.mark.parametrize("exact", [3000, 1000])
def test_neither_order_nor_cores_change_the_matches(exact, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT", exact)
    monkeypatch.setattr(neighbours, "SCANNED", 600)
    patterns = random_patterns(1500)
    # From clear to doubtful, where any difference would show.
    copies = worn(patterns[:200], np.linspace(0, 0.3, 200)[:, None, None], 1)
    texts = np.array([*texts_of(np.concatenate([patterns, copies])), None, ""])
    monkeypatch.setattr(matching, "cpu_count", lambda: 1)
    pairs = find_matches(texts)
    assert 100 < len(pairs) < 200
    assert (pairs["b"] - pairs["a"] == 1500).all()
    order = np.random.default_rng(0).permutation(len(texts))
    monkeypatch.setattr(matching, "cpu_count", lambda: 4)
    assert pair_set(find_matches(texts[order]), order) == pair_set(pairs)


def test_equal_fingerprints_are_paired_with_the_first():
    one, other = texts_of(random_patterns(2))
    pairs = find_matches([other, one, None, one, other, one, None])
    assert pairs.to_numpy().tolist() == [[0, 4, 1], [1, 3, 1], [1, 5, 1]]


def test_only_known_lesions_count_as_known():
    patterns = random_patterns(6)
    known, new = texts_of(patterns[:3]), texts_of(worn(patterns[[4, 1, 4]], 0.05, 0))
    assert matches_any([*new, None, known[2]], layout.from_texts(known)).tolist() == [0, 1, 0, 0, 1]
    assert not matches_any(new, layout.from_texts([])).any()


def test_without_fingerprints_equal_rows_match_unless_they_are_blank():
    rows = np.random.default_rng(0).normal(size=(3, 9))
    features = pd.DataFrame([*rows, rows[1], *np.zeros((2, 9)), *np.full((2, 9), np.nan)])
    digests = row_digests(features)
    assert list(digests.index) == [0, 1, 2, 3] and list(digests.duplicated(keep=False)) == [
        0,
        1,
        0,
        1,
    ]


@pytest.mark.parametrize("text", ["v2:" + "A" * 880, "v1:AAAA", "v1:" + "?" * 880, 7.5])
def test_a_damaged_fingerprint_is_refused(text):
    with pytest.raises(GpufeatError, match="no fingerprint"):
        find_matches([text])
