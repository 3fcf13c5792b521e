"""A model describes new images as its training images were described."""

import numpy as np
import pytest

import gpufeat
from gpufeat import GpufeatError
from gpufeat.synthetic import draw_lesion

SMALL = {"features": "shape", "size": 100, "workers": 1}


@pytest.fixture(scope="module")
def images():
    return [draw_lesion(seed).pixels for seed in range(12)]


@pytest.fixture(scope="module")
def one_corrected(images):
    mask = np.zeros(images[0].shape[:2], bool)
    rows, columns = np.indices(mask.shape)
    mask[np.hypot(rows - rows.mean(), (columns - columns.mean()) / 1.2) < len(mask) / 4] = True
    return [mask, *[None] * 11]


def trained_on(table):
    labels = table[["id"]].assign(target=np.arange(len(table)) % 2)
    return gpufeat.train(table, labels, classifier="logistic", folds=2, backend="cpu", workers=1)


def scores(model, *given, **options):
    return model.predict(*given, workers=1, **options)["score"].to_numpy()


def test_a_stored_model_keeps_its_segmenter(images, tmp_path):
    by_contrast = gpufeat.extract(images, segmenter="contrast", **SMALL)
    by_network = gpufeat.extract(images, **SMALL)
    trained_on(by_contrast).save(tmp_path / "model")
    model = gpufeat.load_model(tmp_path / "model")
    expected = model.predictor(by_contrast[model.columns].to_numpy())
    assert not np.allclose(expected, model.predictor(by_network[model.columns].to_numpy()))
    np.testing.assert_array_equal(scores(model, images), expected)
    with pytest.raises(GpufeatError, match='segmenter="contrast"'):
        model.predict(by_network)


def test_a_model_of_automatic_outlines_takes_a_table_of_corrected_ones(images, one_corrected):
    model = trained_on(gpufeat.extract(images, **SMALL))
    table = gpufeat.extract(images, masks=one_corrected, segment_missing=True, **SMALL)
    automatic, corrected = scores(model, images), scores(model, table)
    np.testing.assert_array_equal(corrected[1:], automatic[1:])
    assert np.isfinite(corrected[0]) and corrected[0] != automatic[0]
    with pytest.raises(GpufeatError, match="segment_missing=True"):
        model.predict(images, masks=one_corrected)


def test_a_model_of_partly_corrected_outlines_takes_images_with_or_without(images, one_corrected):
    table = gpufeat.extract(images, masks=one_corrected, segment_missing=True, **SMALL)
    model = trained_on(table)
    np.testing.assert_array_equal(scores(model, images, masks=one_corrected), scores(model, table))
    np.testing.assert_array_equal(scores(model, images)[1:], scores(model, table)[1:])
