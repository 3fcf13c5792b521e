import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from gpufeat.synthetic import draw_hair, draw_lesion


def test_the_seed_decides_the_image():
    assert np.array_equal(draw_lesion(1).pixels, draw_lesion(1).pixels)
    assert not np.array_equal(draw_lesion(1).mask, draw_lesion(2).mask)


@pytest.mark.parametrize("size", [(17, 17), (17, 700), (301, 40), (150, 200), (900, 1300)])
def test_any_size_holds_one_lesion_darker_than_its_skin(size):
    image = draw_lesion(3, size, hairs=2, vignette=False)
    assert image.pixels.shape == (*size, 3)
    assert image.pixels.dtype == np.uint8 and image.pixels.flags.c_contiguous
    assert ndimage.label(image.mask, np.ones((3, 3)))[1] == 1
    assert image.pixels[image.mask].mean() < 0.8 * image.pixels[~image.mask].mean()


def test_hair_and_vignette_leave_the_lesion_as_it_was():
    plain = draw_lesion(4, hairs=0, vignette=False)
    framed = draw_lesion(4, hairs=0, vignette=True)
    hairy = draw_lesion(4, hairs=10, vignette=False)
    assert framed.pixels[0, 0].max() < 15 < plain.pixels[0, 0].min()
    assert np.array_equal(framed.pixels[plain.mask], plain.pixels[plain.mask])
    assert 0.01 < (hairy.pixels != plain.pixels).any(2).mean() < 0.2


def test_hair_darkens_a_copy_only_where_it_covers():
    pixels = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    before = pixels.copy()
    hairy, cover = draw_hair(pixels, 0)
    assert np.array_equal(pixels, before)
    assert np.array_equal(hairy[cover == 0], pixels[cover == 0])
    assert (hairy <= pixels).all()
    assert hairy[cover > 0.5].mean() < 0.6 * pixels[cover > 0.5].mean()


def test_the_classes_differ_but_overlap():
    images = [draw_lesion(seed, (60, 80), hairs=0, vignette=False) for seed in range(200)]
    melanoma = [image.melanoma for image in images]
    features = [[image.mask.mean(), *image.pixels[image.mask].std(0)] for image in images]
    scores = cross_val_predict(
        LogisticRegression(), scale(features), melanoma, method="decision_function"
    )
    assert 0.7 < roc_auc_score(melanoma, scores) < 0.98
