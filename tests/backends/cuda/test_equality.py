"""The CUDA backend gives the CPU's results, bit for bit: emulated, and on a GPU if there is one."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpufeat.backends.choice import choose_backend
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.settings import RECIPES
from gpufeat.synthetic import draw_lesion
from tests.backends.cuda.operations import GROUPS, assert_same, results, small_batch
from tests.patterns import as_rgb, checkerboard, describe, hard_cases, noise, spiral
from tests.shared_data import DATA

REAL_IMAGES = Path(os.environ.get("GPUFEAT_TEST_IMAGES", DATA / "isic" / "images"))


def assert_same_bits(table, expected):
    differs = table.to_numpy().view(np.uint64) != expected.to_numpy().view(np.uint64)
    assert list(table.columns[differs.any(axis=0)]) == []


def lesions():
    sizes = [(150, 200), (121, 97), (90, 160)]
    return [draw_lesion(k, size, hairs=8, vignette=k == 0) for k, size in enumerate(sizes)]


@pytest.mark.parametrize("file", GROUPS)
def test_each_operation(cuda, rounds, file):
    images = [*small_batch(), *hard_cases().values()]
    expected = results(CpuBackend(), file, images)
    for _ in rounds:
        assert_same(results(cuda, file, images), expected)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_ragged_batch(cuda, rounds, recipe):
    images = [*(drawn.pixels for drawn in lesions()), *hard_cases().values()]
    expected = describe(images, recipe=recipe)
    assert expected[:3].notna().mean(axis=None) > 0.95
    for _ in rounds:
        assert_same_bits(describe(images, cuda, recipe=recipe), expected)


def test_an_image_alone_equals_itself_in_a_batch(cuda):
    images = [drawn.pixels for drawn in lesions()] * 5
    expected = describe(images)
    for row in range(3):
        assert_same_bits(describe([images[row]], cuda), expected[row : row + 1])


def test_given_masks_without_cleaning(cuda):
    images, masks = zip(*((drawn.pixels, drawn.mask) for drawn in lesions()), strict=True)
    options = {"masks": masks, "clean": False}
    assert_same_bits(describe(images, cuda, **options), describe(images, **options))


@pytest.mark.skipif(not REAL_IMAGES.is_dir(), reason="the real sample data is absent")
@pytest.mark.parametrize("recipe", RECIPES)
def test_real_images(cuda, rounds, recipe):
    paths = sorted(REAL_IMAGES.glob("*.jpg"))[: 1 if "emulated" in cuda.name else 48]
    images = [np.array(Image.open(path).convert("RGB")) for path in paths]
    expected = describe(images, recipe=recipe, workers=None)
    for _ in rounds:
        assert_same_bits(describe(images, cuda, recipe=recipe), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("recipe", RECIPES)
def test_mixed_sizes_up_to_24_megapixels(recipe):
    drawn = Image.fromarray(draw_lesion(1, (1000, 1500), hairs=20, vignette=True).pixels)
    grain = noise(4000, 6000, levels=2) // 64
    images = [np.array(drawn.resize((6000, 4000))) // 4 * 4 + grain, np.array(drawn)]
    images += [noise(1500, 2000), spiral(700, 900), checkerboard(999, 1001), noise(17, 30_000)]
    images += [as_rgb(np.full((3000, 4000), 255)), *hard_cases().values()]
    expected = describe(images, recipe=recipe, workers=None)
    assert_same_bits(describe(images, choose_backend("cuda")[0], recipe=recipe), expected)
