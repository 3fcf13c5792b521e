"""The families that describe a lesion: against references, and on drawings with known answers."""

import cv2
import numpy as np
import pytest
from skimage import color, feature

from gpufeat.features import FAMILIES
from gpufeat.synthetic import draw_lesion
from tests import baseline
from tests.patterns import as_rgb, clouds, describe, noise

SKIN, BROWN, BLUE = (220, 170, 150), (120, 70, 40), (70, 80, 120)


def ellipse(size=(201, 241), radii=(50, 80)):
    y, x = np.indices(size) - np.reshape(size, (2, 1, 1)) // 2
    return (y / radii[0]) ** 2 + (x / radii[1]) ** 2 <= 1


def row_of(image, mask, features):
    return describe([image], masks=[mask], clean=False, features=features).iloc[0]


def drawing(*layers):
    image = np.full((201, 241, 3), SKIN, np.uint8)
    for mask, colour in layers:
        image[mask] = colour
    return image


@pytest.mark.parametrize("seed", range(4))
def test_lesion_glcm_and_variegation_equal_references(seed):
    image, mask = clouds(70, 90, seed), clouds(70, 90, seed + 9)[..., 0] > 120
    image[::7, ::5] = 0  # black counts like any other value
    row = row_of(image, mask, "lesion_glcm,variegation")

    levels = np.where(mask, baseline.to_gray(image) // 4, 64).astype(np.uint8)
    counts = feature.graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 65, symmetric=True)[
        :64, :64
    ]
    p = counts[:, :, 0] / counts.sum(axis=(0, 1))
    names = {"energy": "ASM", "inverse_difference_moment": "homogeneity"}
    for name in (*names, "dissimilarity", "contrast", "correlation", "variance"):
        expected = feature.graycoprops(counts, names.get(name, name)).mean()
        assert row[f"lesion_glcm_{name}"] == pytest.approx(expected)
    entropy = feature.graycoprops(counts, "entropy") / np.log(2)
    closeness = 1 / (1 + abs(np.subtract.outer(np.arange(64), np.arange(64))))
    assert row["lesion_glcm_entropy"] == pytest.approx(entropy.mean())
    assert row["lesion_glcm_entropy_variance"] == pytest.approx(entropy.var())
    assert row["lesion_glcm_max_probability"] == pytest.approx(p.max(axis=(0, 1)).mean())
    assert row["lesion_glcm_inverse_difference"] == pytest.approx((p.T * closeness).sum() / 4)

    channels = [*image[mask].T, image[mask].mean(axis=1)]
    expected = [(c.mean(), c.std(), c.std() / c.mean()) for c in channels]
    np.testing.assert_allclose(row.filter(like="variegation"), np.ravel(expected))


def test_the_second_papers_families_see_nothing_outside_the_mask():
    mask, image = ellipse(), clouds(201, 241)
    other = np.where(mask[..., None], image, noise(201, 241))
    one, two = (row_of(i, mask, "shape,variegation,lesion_glcm") for i in (image, other))
    assert one.filter(regex="^(?!qc_)").equals(two.filter(regex="^(?!qc_)"))


def test_lbp_equals_scikit_image_on_float_lab():
    image, mask = cv2.resize(noise(50, 60), (241, 201)), ellipse()
    half = cv2.pyrDown(image, borderType=cv2.BORDER_REPLICATE)
    lightness = np.rint(1000 * color.rgb2lab(half)[..., 0]).astype(int)
    classes = feature.local_binary_pattern(lightness, 8, 1, "uniform")[mask[::2, ::2]]
    expected = np.bincount(classes.astype(int), minlength=10) / classes.size
    np.testing.assert_allclose(
        row_of(image, mask, "lbp").filter(like="lbp_l_2_"), expected, atol=0.003
    )


def test_colours_of_a_drawn_lesion():
    row = row_of(drawing((ellipse(radii=(53, 83)), BROWN)), ellipse(), "color")
    for zone, colour in (("lesion", BROWN), ("skin", SKIN)):
        expected = color.rgb2lab(np.array(colour, np.uint8))
        np.testing.assert_allclose(row.filter(like=f"color_{zone}_mean"), expected, atol=0.2)
    assert (row["color_count_1"], row["color_entropy"], row["color_raw_sd_l"]) == (1, 0, 0)
    assert (row.filter(like="palette") ** 2).sum() == pytest.approx(1)

    dark_core = drawing((ellipse(), BROWN), (ellipse(radii=(30, 60)), (30, 25, 25)))
    row = row_of(dark_core, ellipse(), "color")
    assert row["color_raw_core_less_rim_l"] < -15
    assert row["color_count_5"] == 2


def test_balanced_colours_do_not_follow_the_light():
    drawn = draw_lesion(3, hairs=0, vignette=False)
    tinted = (drawn.pixels * np.array([0.8, 0.9, 1.0]) + 0.5).astype(np.uint8)
    one, two = (row_of(image, drawn.mask, "color") for image in (drawn.pixels, tinted))
    assert abs(one["color_lesion_mean_a"] - two["color_lesion_mean_a"]) > 3
    assert (one - two).filter(regex="_p(25|50|75)$").abs().max() <= 1


@pytest.mark.parametrize(
    ("axis", "mirrored", "other"), [(0, "major", "minor"), (1, "minor", "major")]
)
def test_asymmetry_names_the_axis(axis, mirrored, other):
    half = np.indices((201, 241))[axis] > (100, 120)[axis]
    row = row_of(drawing((ellipse(), BROWN), (ellipse() & half, BLUE)), ellipse(), "asymmetry")
    gap = np.ptp(color.rgb2lab(np.array([BROWN, BLUE], np.uint8))[:, 2])
    assert 2 ** row[f"asymmetry_core_b_{mirrored}"] == pytest.approx(gap, rel=0.1)
    assert 2 ** row[f"asymmetry_core_b_{other}"] < gap / 20


@pytest.mark.parametrize(("period", "scale"), [(8, 2), (40, 8)])
def test_bands_find_the_scale_of_stripes(period, scale):
    stripes = as_rgb(128 + 40 * np.sin(2 * np.pi * np.indices((201, 241))[1] / period))
    strength = row_of(stripes, ellipse(), "bands").filter(regex=r"core_\d+_l")
    assert strength.idxmax() == f"bands_core_{scale}_l"


def test_dark_dots_skew_the_bands_downwards():
    dots = np.zeros((201, 241), np.uint8)
    dots[::16, ::16] = 1
    image = drawing((cv2.dilate(dots, np.ones((3, 3))) > 0, BROWN))
    assert row_of(image, ellipse(), "bands")["bands_skew_2_l"] < -2


def test_a_mirror_or_a_quarter_turn_changes_little():
    drawn = draw_lesion(5, (449, 577), hairs=0, vignette=False)
    turns = [lambda a: a, np.fliplr, np.rot90]
    images, masks = ([turn(a).copy() for turn in turns] for a in (drawn.pixels, drawn.mask))
    table = describe(images, masks=masks, clean=False, features="color,asymmetry,lbp,bands")
    np.testing.assert_allclose(table[1:], table.iloc[[0, 0]], atol=0.05)


def test_without_a_lesion_only_its_columns_are_empty():
    row = describe([drawing() + noise(201, 241, levels=2) // 100]).iloc[0]
    assert (row["qc_no_lesion"], row["qc_lesion"]) == (1, 0)
    for family in FAMILIES.values():
        assert row[list(family.columns)].isna().all() == family.needs_lesion


def test_quality_columns():
    drawn = draw_lesion(2, hairs=0, vignette=False)
    framed = drawn.pixels.copy()
    framed[:, :60] = 0
    blurred = [cv2.GaussianBlur(drawn.pixels, (0, 0), sigma) for sigma in (1, 3, 9)]
    hairy = draw_lesion(2, hairs=20, vignette=False).pixels
    table = describe(
        [drawn.pixels, *blurred, framed, hairy, drawn.pixels[:, 300:].copy()], features="shape"
    )
    assert table["qc_blur"][:4].is_monotonic_increasing
    assert table["qc_lesion"][0] == pytest.approx(drawn.mask.mean(), rel=0.2)
    assert (table["qc_frame"][0], table["qc_frame"][4]) == (0, pytest.approx(0.12, abs=0.02))
    assert table["qc_hair"][0] < 0.002 < 0.02 < table["qc_hair"][5]
    assert table["qc_edge"][0] == 0 < table["qc_edge"][6]


def test_some_families_alone_have_their_values_in_the_whole():
    images = [draw_lesion(seed, (150, 200), vignette=True).pixels for seed in range(2)]
    whole = describe(images)
    for name, family in FAMILIES.items():
        names = list(family.columns)
        assert describe(images, features=name)[names].equals(whole[names])
        assert all(column.startswith(f"{name}_") for column in names)


def test_a_mask_that_halving_loses_has_no_colours():
    mask = np.zeros((201, 241), bool)
    mask[51, 20:200] = True
    assert row_of(clouds(201, 241), mask, "color").filter(regex="^color_(?!skin|step)").isna().all()
