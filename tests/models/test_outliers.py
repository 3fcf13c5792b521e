"""What gets no score, and when a set as a whole is unlike the training images."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gpufeat
from bench.other_pictures import other_pictures
from gpufeat.cohort import alterations, refusals
from gpufeat.features import column_roles
from gpufeat.io.tables import write_table
from gpufeat.learn.population import SHARES, Population, share_below
from gpufeat.models.model_file import write_model_file
from gpufeat.settings import RECIPES, Settings
from gpufeat.synthetic import draw_lesion
from tests.cli.test_tools import run
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}


def as_format_1(model, path):
    """Without what that format did not store."""
    stored = vars(model) | {"settings": model.settings.to_dict()}
    for name in ("training", "knows_grey", "calibration"):
        del stored[name]
    write_model_file(stored, path)
    return gpufeat.load_model(path)


def trained_on(pictures, recipe, **settings):
    table = gpufeat.extract(pictures, recipe, workers=1, **settings)
    labels = table[["id"]].assign(target=np.arange(len(table)) % 2)
    return gpufeat.train(table, labels, **QUICK)


@pytest.fixture(scope="module")
def lesions():
    return [draw_lesion(seed).pixels for seed in range(24)]


@pytest.fixture(scope="module")
def others(lesions):
    kinds = other_pictures(lesions[:1])
    chosen = {"blank": 3, "noise": 5, "text": 0, "screenshot": 1, "photograph": 0}
    return [*(kinds[kind][n] for kind, n in chosen.items()), *kinds["grey dermoscopy"]]


@pytest.fixture(scope="module")
def model():
    return gpufeat.train(*study(150, columns=30), **QUICK)


@pytest.mark.parametrize("recipe", RECIPES)
def test_what_is_no_dermoscopy_gets_a_reason_and_no_score(lesions, others, recipe, tmp_path):
    new = trained_on(lesions[:20], recipe)
    table = gpufeat.extract([*lesions[20:], *others], recipe, workers=1)
    for each in (new, as_format_1(new, tmp_path / "model")):
        rows = each.predict(table)
        assert list(rows["status"]) == ["ok"] * 4 + ["failed"] * len(others)
        np.testing.assert_array_equal(
            rows["score"][:4], new.predictor(table[new.columns].to_numpy())[:4]
        )
        assert rows[["score", "predicted"]][4:].isna().all(axis=None)
        assert (rows["no_lesion"] | rows["outlier"])[4:].all() and rows["error"][4:].notna().all()
        assert rows["error"].iloc[-1] == refusals.GREY


def test_a_model_of_grey_images_scores_grey_images(lesions, tmp_path):
    grey = [each[..., 1] for each in lesions]
    new = trained_on(grey[:22], "kruk2015", features="glcm", size=100)
    for each in (new, as_format_1(new, tmp_path / "model")):
        assert each.predict(grey[22:])["score"].notna().all()


def blackened(lesion):
    return lesion.pixels * lesion.mask[..., None]


@pytest.mark.parametrize("recipe", RECIPES)
def test_bgr_arrays_and_black_skin_get_no_score(lesions, recipe, tmp_path):
    new = trained_on(lesions[:12], recipe)
    altered = [lesions[20][..., ::-1], blackened(draw_lesion(21))]
    for each in (new, as_format_1(new, tmp_path / "model")):
        rows = each.predict([*altered, *lesions[20:22]], workers=1)
        assert list(rows["error"][:2]) == [refusals.BGR, refusals.BLACK_SKIN]
        assert list(rows["outlier"]) == list(rows["score"].isna()) == [True, True, False, False]
    if recipe != "kruk2015":  # whose own columns often cannot tell
        table = gpufeat.extract(altered[:1], recipe, workers=1)
        assert "BGR" in new.predict(table)["error"][0]


def test_a_model_of_bgr_arrays_scores_bgr_arrays(lesions, tmp_path):
    swapped = [each[..., ::-1] for each in lesions[:14]]
    new = trained_on(swapped[:12], "full", features="variegation", size=100)
    for each in (new, as_format_1(new, tmp_path / "model")):
        assert each.predict(swapped[12:], workers=1)["score"].notna().all()


def test_in_a_set_of_bgr_images_the_doubtful_ones_get_no_score_either():
    def refused(blues):
        table = pd.DataFrame({"variegation_b_mean": blues, "variegation_r_mean": 120.0})
        table[["variegation_r_cv", "variegation_b_cv"]] = 0.2
        return list(alterations.is_altered("swapped", table, table[[]][:1], Settings()))

    brown, greyish, blue = 70.0, 120.0, 190.0
    assert refused([blue] * 10 + [greyish, brown]) == [True] * 11 + [False]
    blue_nevus = 150.0
    assert refused([blue_nevus]) + refused([blue_nevus, brown]) == [False] * 3
    assert refused([blue] * 2 + [greyish]) == [True] * 3
    assert refused([brown] * 10 + [greyish, blue]) == [False] * 11 + [True]


def test_images_have_the_columns_of_the_best_rules():
    for recipe in RECIPES:
        roles = column_roles(alterations.with_telling_families(Settings.of(recipe)))
        row = pd.DataFrame(1.0, [0], roles["quality"] + roles["feature"])
        for how in (alterations.SWAPPED, alterations.BLACKENED):
            best = alterations.rules(how, recipe)[0].drop(["intercept", "limit"])
            assert np.isfinite(alterations.terms(row, list(best.index))).all()


def test_the_command_gives_the_reason_and_exits_with_1(lesions, tmp_path, capsys):
    trained_on(lesions[:12], "full", features="shape", size=100).save(tmp_path / "model")
    Image.new("RGB", (200, 150), "pink").save(tmp_path / "blank.png")
    printed = run("predict", tmp_path / "model", tmp_path, "-o", tmp_path / "out.csv", status=1)
    assert "1 image got no score, with this reason: no lesion was found." in printed
    assert pd.read_csv(tmp_path / "out.csv")["score"].isna().all()


def test_every_sign_is_a_column_of_its_recipe():
    for recipe, signs in refusals.signs().groupby("recipe"):
        assert set(signs["column"]) <= set(column_roles(Settings.of(recipe))["feature"])
        assert (signs[["step", "weight"]] > 0).all(axis=None)
    assert set(refusals.signs()["recipe"]) == set(RECIPES)


def test_evaluation_keeps_what_predict_refuses(model):
    table, labels = study(60, columns=30, seed=1, prefix="new")
    table.loc[0, "qc_no_lesion"] = 1
    table.loc[1, model.columns] += 50
    assert list(model.predict(table)["error"][:2]) == [refusals.NO_LESION, refusals.FAR]
    result = gpufeat.evaluate(table, labels, model=model)
    assert result.predictions["score"].notna().sum() == result.metrics["counts"]["images"] == 60
    assert result.metrics["refused"] == 2


def test_a_shifted_set_is_told_and_no_other(model, tmp_path):
    table, labels = study(2000, columns=30, seed=1, prefix="new")
    for rows in (1, 3, 10, 30, 100, 2000):
        for start in range(0, min(20 * rows, 2000), rows):
            assert model.advice(table[model.columns].to_numpy()[start : start + rows]) is None
    table, labels = table[:60].copy(), labels[:60]
    table[model.columns] += 1
    for each in (model, as_format_1(model, tmp_path / "model")):
        with pytest.warns(UserWarning, match="gpufeat calibrate"):
            assert each.predict(table)["score"].notna().all()
    assert "gpufeat calibrate" in gpufeat.evaluate(table, labels, model=model).metrics["advice"]
    write_table(table, tmp_path / "t.csv")
    printed = run("predict", tmp_path / "model", tmp_path / "t.csv", "-o", tmp_path / "out.csv")
    assert "gpufeat calibrate" in printed


def test_one_class_alone_is_no_shift():
    draw, labels = np.random.default_rng(0), np.arange(900) % 9 // 8
    training = Population.of(draw.normal(size=(900, 20)) + 2 * labels[:, None], labels)
    positives = draw.normal(size=(500, 20)) + 2
    assert training.shift(positives) < 1
    assert replace(training, by_class=training.by_class[:0]).shift(positives) > 1


def test_quantiles_and_places_against_numpy():
    values = np.random.default_rng(0).gamma(2, size=(3001, 2))
    training = Population.of(values, np.zeros(3001, int))
    np.testing.assert_allclose(
        training.at(SHARES[:, None]), np.quantile(values, SHARES, axis=0), 0.01
    )
    for value in (0.5, 1, 3):
        below = (values[:, 0] < value).mean()
        assert share_below(value, training.quantiles[0]) == pytest.approx(below, abs=0.01)
    assert share_below(0, np.r_[np.zeros(11), 1:11]) == pytest.approx(0.25)


def test_an_archive_is_checked_without_a_model(lesions, others):
    altered = [lesions[2][..., ::-1], blackened(draw_lesion(21)), others[-1], others[3]]
    table = gpufeat.extract([*lesions[:2], *altered], workers=1).select_dtypes("number")
    reasons = refusals.archive_refusals(table, Settings.of())
    assert list(reasons[:5]) == ["", "", refusals.BGR, refusals.BLACK_SKIN, refusals.GREY]
    assert reasons[5] and refusals.can_tell(table, Settings.of())
    shapes = table.filter(regex="^shape_")[:3]
    assert not refusals.can_tell(shapes, Settings.of())
    assert not any(refusals.archive_refusals(shapes, Settings.of()))
