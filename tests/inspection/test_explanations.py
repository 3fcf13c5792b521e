from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import logit

import gpufeat
from gpufeat import GpufeatError
from gpufeat.features import FAMILIES
from gpufeat.inspection.family_pictures import family_pictures
from gpufeat.inspection.findings import inspect_sample
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.contributions import Explainer, log_odds
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.cli.test_tools import run
from tests.tables import study, table_of

QUICK = {"folds": 2, "backend": "cpu", "workers": 1}

pytestmark = pytest.mark.usefixtures("small_searches")


def three_families(lesions, **options):
    """`glcm` and `ks` tell the classes apart, and `lbp` is noise."""
    table, labels = study(lesions, columns=8, signal=1.5, **options)
    names = {"glcm_2": "ks_0"} | {f"glcm_{n}": f"lbp_{n}" for n in range(3, 8)}
    roles = table.attrs["gpufeat"]["roles"]
    roles["feature"] = [names.get(name, name) for name in roles["feature"]]
    return table.rename(columns=names), labels


def sums(why):
    return why.contributions.groupby("id", sort=False)["log_odds"].sum()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_contributions_add_up_and_noise_gets_little(classifier):
    model = gpufeat.train(*three_families(400), classifier=classifier, **QUICK)
    why = gpufeat.explain(model, three_families(30, seed=1)[0])
    assert list(why.contributions) == ["id", "family", "log_odds"]
    np.testing.assert_allclose(sums(why), logit(why.scores["score"]), atol=1e-6)
    sizes = why.contributions["log_odds"].abs().groupby(why.contributions["family"]).mean()
    if classifier != "oneclass":  # which does measure the distance in noise
        assert sizes["lbp"] < 0.3 * sizes["glcm"]


def test_they_are_shapley_values():
    table, labels = three_families(200)
    model = gpufeat.train(table, labels, classifier="svm", **QUICK)
    explainer = Explainer(model.predictor, model.columns, model.training)
    scaled = model.predictor.scaled(table[model.columns].to_numpy())
    draw = np.random.default_rng(0)
    background = draw.permuted(np.tile(scaled, (3, 1)), axis=0)
    for row in scaled[:3]:
        exact = dict.fromkeys(explainer.families, 0.0)
        for order in permutations(explainer.families):
            mixed = background.copy()
            for family in order:
                before = log_odds(model.predictor, mixed)[:, 1].mean()
                mixed[:, explainer.families[family]] = row[explainer.families[family]]
                exact[family] += (log_odds(model.predictor, mixed)[:, 1].mean() - before) / 6
        np.testing.assert_allclose(explainer.of_families(row)[:, 1], list(exact.values()), atol=0.2)


def test_several_classes_with_further_inputs(tmp_path):
    table, labels = three_families(150)
    labels["dx"] = labels["dx"].where(table["ks_0"] > 0, "bcc")
    labels["age"], labels["sex"] = labels.index % 50, np.where(labels.index % 2, "male", "female")
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 12))).add_prefix("e")
    noise["id"] = table["id"]
    options = {"multiclass": True, "extra": ["age", "sex", noise], "classifier": "logistic"}
    model = gpufeat.train(table, labels, **options, **QUICK)
    why = gpufeat.explain(model, table[:9], tmp_path, extra=[labels, noise])
    own = [row[f"score_{row['predicted']}"] for _, row in why.scores.iterrows()]
    np.testing.assert_allclose(sums(why), logit(own), atol=1e-6)
    assert list(why.contributions["family"][4:7]) == ["with_age", "with_sex", "with_e0 to e11"]
    assert list(why.contributions["class"][::7]) == list(why.scores["predicted"])


def test_a_format_1_model_and_more_images_than_a_page_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("gpufeat.inspection.explanation_page.MOST_CARDS", 3)
    folder = Path(__file__).parents[1] / "models" / "format1"
    recorded = pd.read_csv(folder / "scores.csv")
    values = recorded.filter(like="glcm_").to_numpy()
    table = table_of(values, list(recorded["id"]), features="glcm")
    why = gpufeat.explain(folder / "synthetic.model", table, tmp_path)
    np.testing.assert_allclose(sums(why), logit(recorded["score"]), atol=1e-4)
    page = (tmp_path / "explain.html").read_text()
    assert page.count("<section>") == 3 and "% of all" in page
    assert recorded["id"][recorded["score"].idxmax()] in page


def test_the_command(tmp_path):
    drawn = [draw_lesion(seed).pixels for seed in range(12)]
    table = gpufeat.extract(drawn, features="shape,variegation", size=150, workers=1)
    labels = table[["id"]].assign(target=np.arange(12) % 2)
    gpufeat.train(table, labels, classifier="logistic", **QUICK).save(tmp_path / "model")
    Image.fromarray(drawn[0]).save(tmp_path / "=a&'b.png")
    Image.new("RGB", (200, 150), "pink").save(tmp_path / "blank.png")
    given = "explain", tmp_path / "model", tmp_path, "-o", tmp_path / "why"
    assert "Scored: 1." in run(*given, status=1)
    page = (tmp_path / "why" / "explain.html").read_text()
    assert "=a&amp;&#39;b" in page and "=a&'b" not in page
    assert page.count("<img") == 3 and "blank: no lesion was found" in page
    rows = pd.read_csv(tmp_path / "why" / "contributions.csv")
    assert list(rows["family"]) == ["base", "shape", "variegation"] and rows["id"][0][0] != "="
    with pytest.raises(GpufeatError, match="already holds"):
        run(*given)


def test_every_family_has_a_picture():
    seen = inspect_sample(Engine(Settings.of(), "cpu"), Sample(draw_lesion(0).pixels))
    pictures = family_pictures(seen, list(FAMILIES))
    assert sorted(", ".join(each.title for each in pictures).split(", ")) == sorted(FAMILIES)
    assert len({each.jpeg for each in pictures}) > 12


def test_the_report_has_importances_with_direction(tmp_path):
    table, labels = three_families(200)
    table["ks_0"] *= -1
    result = gpufeat.evaluate(table, labels, classifier="svm", **QUICK)
    found = result.metrics["importances"]
    effects = {row["name"]: row["effect"] for row in found["features"]}
    assert set(list(effects)[:3]) == {"glcm_0", "glcm_1", "ks_0"}
    assert effects["glcm_0"] > 0 > effects["ks_0"]
    assert list(found["families"]) == ["glcm", "ks", "lbp"]
    assert "What the model relies on" in gpufeat.write_report(result, tmp_path).read_text()
