import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

import gpufeat
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.prepare.doubt import GRAIN
from gpufeat.prepare.scene import Sample, prepare
from gpufeat.settings import Settings
from tests.prepare.test_padding import COPIES, LESION, X, Y, padded, photo


def doubt_of(image, mask=None):
    masks = None if mask is None else [mask]
    return gpufeat.extract([image], features="shape", size=0, masks=masks, backend="cpu").qc_doubt[
        0
    ]


WRONG = {
    "a speck of it": np.hypot(X - 260, Y - 140) < 12,
    "skin beside it": np.hypot(X - 70, Y - 220) < 50,
    "a bite out of skin and lesion": (X < 170) & (np.hypot(X - 100, Y - 150) > 50) & (Y > 40),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_outline_is_doubted_far_more_than_the_right_one(name):
    assert 10 * doubt_of(photo(), LESION) < doubt_of(photo(), WRONG[name]) < 1


def test_a_plain_lesion_is_not_doubted_and_a_missing_one_wholly():
    assert doubt_of(photo()) < 0.01
    assert doubt_of(photo(X < 0)) == 1


def test_padding_leaves_the_doubt_alone():
    copy, mask, _ = padded(COPIES["wide, all round"], photo(), WRONG["a speck of it"])
    expected = doubt_of(photo(), WRONG["a speck of it"])
    assert doubt_of(copy, mask) == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_the_separation_is_a_mahalanobis_distance(seed):
    rng = np.random.default_rng(seed)
    mask = np.zeros((128, 128), bool)
    mask[20:70, 30 : 60 + 20 * seed] = True
    colours = 150 + rng.normal(size=(128, 128, 3)) @ rng.normal(0, 6, (3, 3))
    image = (colours - mask[..., None] * rng.uniform(10, 40, 3)).astype(np.uint8)
    settings = Settings.of(clean=False, given_masks=True)
    signs = prepare(CpuBackend(), settings, [Sample(image, mask)], True).lesions.signs[0]
    grid, inside = image[2::4, 2::4], mask[2::4, 2::4]
    inverse = np.linalg.inv(np.cov(grid[~inside].T, bias=True) + GRAIN * np.eye(3))
    distance = mahalanobis(grid[inside].mean(axis=0), grid[~inside].mean(axis=0), inverse)
    assert signs[0] == pytest.approx(np.log(distance**2 + 0.1))
