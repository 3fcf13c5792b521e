import io
import re
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit, logit

import gpufeat
from gpufeat import GpufeatError
from gpufeat.features import MEANINGS
from gpufeat.features.palette import PALETTE_COLOURS
from gpufeat.inspection.explanation_page import measurement_picture, swatch
from gpufeat.inspection.explanation_reasons import Reasons
from gpufeat.inspection.explanation_terms import term_of
from gpufeat.inspection.findings import inspect_sample
from gpufeat.inspection.named_structures import named_structures
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.contributions import Explainer, log_odds
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests.cli.test_tools import run
from tests.tables import study, table_of

QUICK = {"folds": 2, "backend": "cpu", "workers": 1}
BLUE = "color_palette_l2_a1_b1"

pytestmark = pytest.mark.usefixtures("small_searches")


def three_families(lesions, **options):
    """`glcm` and `ks` tell the classes apart, and `lbp` is noise."""
    table, labels = study(lesions, columns=8, signal=1.5, **options)
    names = {"glcm_2": "ks_0"} | {f"glcm_{n}": f"lbp_{n}" for n in range(3, 8)}
    roles = table.attrs["gpufeat"]["roles"]
    roles["feature"] = [names.get(name, name) for name in roles["feature"]]
    return table.rename(columns=names), labels


def with_age_and_sex(labels):
    ages = np.random.default_rng(0).integers(20, 70, len(labels))
    return labels.assign(age=ages, sex=np.where(labels.index % 2, "male", "female"))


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
    labels = with_age_and_sex(labels)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 12))).add_prefix("e")
    noise["id"] = table["id"]
    options = {"multiclass": True, "extra": ["age", "sex", noise], "classifier": "logistic"}
    model = gpufeat.train(table, labels, **options, **QUICK)
    why = gpufeat.explain(model, table[:9], tmp_path, extra=[labels, noise])
    own = [row[f"score_{row['predicted']}"] for _, row in why.scores.iterrows()]
    np.testing.assert_allclose(sums(why), logit(own), atol=1e-6)
    assert list(why.contributions["family"][4:7]) == ["with_age", "with_sex", "with_e0 to e11"]
    assert list(why.contributions["class"][::7]) == list(why.scores["predicted"])


def text_of(page):
    """What a reader sees of each card before opening its details."""
    cards = re.findall(r"<section>(.*?)<details>", page.read_text(), re.S)
    return [" ".join(re.sub(r"<.*?>", "", card).split()) for card in cards]


def clinical_study(lesions, **options):
    """A veil and asymmetry tell the classes apart, and two columns are twins."""
    table, labels = study(lesions, columns=5, signal=1.5, **options)
    names = ["veil_share", "asymmetry_rim_l_major", BLUE, "veil_core", "shape_solidity"]
    table = table.rename(columns={f"glcm_{n}": name for n, name in enumerate(names)})
    table["veil_core"] = table["veil_share"] + 0.1 * table["veil_core"]
    table[names[:4]] = expit(table[names[:4]] - 1)  # as shares
    table["shape_solidity"] = -table[BLUE]
    table.attrs["gpufeat"]["roles"]["feature"] = names
    return table, labels


def test_the_reasons_explain_the_score_that_was_given(tmp_path):
    table, labels = clinical_study(300)
    model = gpufeat.train(table, labels, classifier="logistic", **QUICK)
    two = table[:2].copy()
    two[model.columns] = np.outer([0.9, 0], [1, 1, 1, 1, -1])
    why = gpufeat.explain(model, two, tmp_path)
    high, low = text_of(tmp_path / "explain.html")
    for card, call, way, side in (
        (high, "flags", "raised", "higher"),
        (low, "does not flag", "lowered", "lower"),
    ):
        assert f"The model {call} this lesion" in card and f"was {way} most by its" in card
        assert card.count("bluish areas") == 1 and "veil" not in card
        assert f"lightness between opposite sides in the lesion&#39;s rim is {side}" in card
        assert "log odds" not in card and not any(name in card for name in model.columns)
    assert "notching of the border is high" in high and "notching of the border is low" in low
    assert "dark blue-grey in 81% of the lesion" in high  # its column is a square root
    assert "bluish areas in 90% of the lesion" in high and low.count("none was found") == 2
    assert (tmp_path / "explain.html").read_text().count('class="swatch"') == 2
    share = (table["veil_share"][labels["dx"] == "mel"] < 0.9).mean()
    said = re.search(r"in 90% of.*? higher than in 99% of non-melanomas and (\d+)%", high)
    assert int(said[1]) / 100 == pytest.approx(share, abs=0.04)
    reasons = Reasons(model).of(two.iloc[0], two[model.columns].to_numpy()[0], 1, True)
    base = why.contributions["log_odds"][0]
    assert base + sum(each.effect for each in reasons) == pytest.approx(sums(why).iloc[0])


def card_of(model, table, folder, **values):
    one = table[:1].assign(**dict.fromkeys(model.columns, 0.9) | values)
    gpufeat.explain(model, one, folder, overwrite=True)
    return text_of(folder / "explain.html")[0]


def test_a_lesion_that_runs_off_the_photograph_gets_no_reason_about_its_border(tmp_path):
    table, labels = clinical_study(300)
    model = gpufeat.train(table, labels, classifier="logistic", **QUICK)
    whole, cut = (card_of(model, table, tmp_path, shape_solidity=-0.9, qc_edge=e) for e in (0, 0.3))
    assert "notching" in whole and "edge of the photograph" not in whole
    assert "edge of the photograph" in cut and "bluish areas" in cut
    assert "notching" not in cut and "border and size" not in cut


def test_nothing_is_concluded_from_a_trace_or_from_two_spots(tmp_path):
    table, labels = study(300, columns=3, signal=1.5)
    names = ["dots_count", "dots_size", "streaks_rim"]
    table = table.rename(columns={f"glcm_{n}": name for n, name in enumerate(names)})
    table[names] = np.exp(table[names]) * [0.2, 0.05, 0.0002]
    table.attrs["gpufeat"]["roles"]["feature"] = names
    model = gpufeat.train(table, labels, classifier="logistic", **QUICK)
    few = card_of(model, table, tmp_path, dots_count=2, streaks_rim=0.0014, streaks_share=0.02)
    assert "No single measurement stands out" in few
    many = card_of(model, table, tmp_path, dots_count=7, streaks_rim=0.03, streaks_share=0.02)
    assert "counted 7 small dark spots" in many and "size of the small dark spots" in many
    assert "point outwards in 3% of the lesion&#39;s rim" in many


def test_a_structure_is_named_only_on_strong_evidence():
    drawn = [draw_lesion(seed, hairs=0, vignette=False).pixels for seed in range(4)]
    plain = cv2.GaussianBlur(drawn[0], (0, 0), 6)
    table = gpufeat.extract([*drawn, plain], workers=1)
    *named, of_plain = (named_structures(row, Settings.of()) for _, row in table.iterrows())
    assert any("network" in each for each in named) and not {"network", "dots"} & set(of_plain)
    row = table.iloc[["network" in each for each in named].index(True)]
    assert not named_structures(row, Settings.of(size=300))
    assert not named_structures(row.drop(row.filter(like="lbp_").index), Settings.of())
    assert not named_structures(pd.Series({**row, "width": 200, "height": 150}), Settings.of())
    words = " ".join(term_of(name).words for name in MEANINGS)
    assert not re.search("network|globule|streak|blotch|veil|vessel|regression", words)


def test_a_model_that_started_from_another_is_explained(tmp_path):
    first = gpufeat.train(*clinical_study(200), classifier="logistic", **QUICK)
    table, labels = clinical_study(100, seed=1, prefix="own")
    model = gpufeat.train(table, labels, extra=first, classifier="logistic", **QUICK)
    assert len(model.predictor.selected) > len(model.columns)
    why = gpufeat.explain(model, table[:5])
    np.testing.assert_allclose(sums(why), logit(why.scores["score"]), atol=1e-6)
    assert card_of(model, table, tmp_path).count("bluish areas in 90% of the lesion") == 1


def test_a_model_of_an_outcome_is_refused(tmp_path):
    table, labels = clinical_study(60)
    model = gpufeat.train(table, labels.assign(depth=table[BLUE]), outcome="depth", **QUICK)
    with pytest.raises(GpufeatError, match="explain"):
        gpufeat.explain(model, table, tmp_path / "why")
    assert not (tmp_path / "why").exists()


def test_every_class_and_every_clinical_input_is_shown(tmp_path):
    table, labels = clinical_study(150)
    labels["dx"] = labels["dx"].where(table[BLUE] > 0.27, "bcc")
    labels = with_age_and_sex(labels)
    options = {"multiclass": True, "extra": ["age", "sex"], "classifier": "logistic"}
    model = gpufeat.train(table, labels, **options, **QUICK)
    given = pd.DataFrame({"id": table["id"][:2], "age": [65, None], "sex": ["male", None]})
    why = gpufeat.explain(model, table[:2], tmp_path, extra=given)
    stated, blank = sorted(text_of(tmp_path / "explain.html"))
    for name in model.classes:
        assert f"{name}{why.scores[f'score_{name}'][0]:.3f}" in stated
    assert "given as 65. It is higher than in" in stated
    assert "given as male." in stated and "male. It is" not in stated
    assert blank.count("left blank") == 2


def test_every_column_has_plain_words_and_a_meaning_that_stands_alone():
    for name, meaning in MEANINGS.items():
        assert not re.search(r"[_\d{]", term_of(name).words), name
        assert not re.search(r"\w_\w|\b(those|that line|that depth)\b(?! over)| L ", meaning), name
    directions = {term_of(f"glcm_{c}_{angle}_contrast") for c in "rgb" for angle in (0, 45, 90)}
    assert len(directions) == 1


def test_a_swatch_has_the_colour_that_it_is_named_for():
    by_name = {colour.name: colour.lab for colour in PALETTE_COLOURS.values()}

    def rgb(name):
        return bytes.fromhex(swatch(by_name[name], (76, 0, 0))[1:])

    red, green, blue = rgb("dark brown")
    assert 128 > red > green > blue
    assert rgb("dark blue-grey")[2] > rgb("dark blue-grey")[0]
    assert min(rgb("very light grey")) > 170 > 80 > max(rgb("very dark grey"))


def test_a_format_1_model_and_more_images_than_a_page_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("gpufeat.inspection.explanation_page.MOST_CARDS", 3)
    folder = Path(__file__).parents[1] / "models" / "format1"
    recorded = pd.read_csv(folder / "scores.csv")
    values = recorded.filter(like="glcm_").to_numpy()
    table = table_of(values, list(recorded["id"]), features="glcm", segmenter="contrast")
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
    assert "The model scored 1 of 2 images." in run(*given, status=1)
    page = (tmp_path / "why" / "explain.html").read_text()
    assert "=a&amp;&#39;b" in page and "=a&'b" not in page
    assert "<img" in page and "blank: no lesion was found" in page
    rows = pd.read_csv(tmp_path / "why" / "contributions.csv")
    assert list(rows["family"]) == ["base", "shape", "variegation"] and rows["id"][0][0] != "="
    with pytest.raises(GpufeatError, match="already holds"):
        run(*given)


def test_a_picture_shows_the_region_that_its_column_measures():
    distance = np.hypot(*np.ogrid[-225:225, -300:300])
    rings = np.array([(30, 20, 90), (150, 60, 20), (230, 200, 170)], np.uint8)
    pixels = rings[np.digitize(distance, (84, 120))]
    seen = inspect_sample(
        Engine(Settings.of(given_masks=True), "cpu"), Sample(pixels, distance < 120)
    )
    for column, expected in {
        "bands_core_2_l": [True, False, False],
        "bands_rim_2_l": [False, True, False],
        "color_skin_mean_l": [False, False, True],
        "color_lesion_mean_l": [True, True, False],
        "color_step_4_l": [False, True, True],
        "glcm_r_0_contrast": [True, True, True],
    }.items():
        jpeg = measurement_picture(seen, term_of(column)).jpeg
        shown = np.asarray(Image.open(io.BytesIO(jpeg)), int)[..., None, :]
        assert list((abs(shown - rings).max(axis=3) < 15).mean(axis=(0, 1)) > 0.05) == expected
    for column in {term_of(name)[3:5]: name for name in MEANINGS}.values():
        assert measurement_picture(seen, term_of(column)).jpeg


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
