import base64
import io
import re
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.sources import content_hash
from gpufeat.io.tables import write_table
from gpufeat.settings import FAMILY_NAMES
from gpufeat.synthetic import draw_lesion
from tests.cli.test_tools import run
from tests.tables import study, table_of


def found(rows):
    return set(rows["feature"][rows["q"] < 0.05])


def test_it_finds_the_planted_features_and_counts_each_lesion_once():
    table, labels = study(lesions=150, copies=4)
    rows = gpufeat.associate(table, labels, "dx")
    assert set(rows["feature"][:3]) == found(rows) == {"glcm_0", "glcm_1", "glcm_2"}
    assert rows["effect"][:3].between(0.7, 1.4).all()  # 1.2 over a total SD of 1.15
    single = gpufeat.associate(table[::4], labels, "dx")
    widths = ((one["high"] - one["low"]).mean() for one in (rows, single))
    assert next(widths) == pytest.approx(next(widths), rel=0.05)


def test_effects_are_correlations_whatever_the_scales():
    draw = np.random.default_rng(0)
    depth = draw.normal(size=2000)
    feature = -0.6 * depth + 0.8 * draw.normal(size=2000)
    spike = depth == depth.max()
    table = table_of(np.column_stack([feature, np.exp(20 * feature), spike]))
    labels = pd.DataFrame({"image": table["id"], "Breslow": np.exp(2 * depth)})
    rows = gpufeat.associate(table, labels, "breslow").set_index("feature")
    assert rows.at["glcm_0", "effect"] == pytest.approx(-0.6, abs=0.04)
    assert rows.loc["glcm_1"].tolist() == pytest.approx(rows.loc["glcm_0"].tolist())
    assert rows.at["glcm_2", "effect"] == pytest.approx(np.corrcoef(spike, depth)[0, 1], abs=0.01)
    assert rows.at["glcm_2", "p"] > 0.2


def test_an_effect_is_in_standard_deviations_however_many_values_tie():
    draw = np.random.default_rng(0)
    is_case = np.arange(1000) < 300
    present = draw.random((1000, 2)) < np.where(is_case[:, None], (0.2, 0.7), (0.02, 0.3))
    table = table_of(present.astype(float))
    labels = pd.DataFrame({"image": table["id"], "case": is_case.astype(int)})
    effects = gpufeat.associate(table, labels, "case").set_index("feature")["effect"].sort_index()
    difference = present[is_case].mean(axis=0) - present[~is_case].mean(axis=0)
    np.testing.assert_allclose(effects, difference / present.std(axis=0))


def test_own_columns_are_tested_like_features(tmp_path):
    table, labels = study(lesions=200, signal=2)
    is_melanoma = labels["dx"] == "mel"
    ulcer = np.where(is_melanoma, "seen", "unseen")  # which would leak the label into a model
    labels = labels.assign(copy=table["glcm_0"], ulcer=pd.Series(ulcer).mask(labels.index < 50))
    own = pd.DataFrame({"id": table["id"], "a/b": table["glcm_1"]})[::-1]
    rows = gpufeat.associate(table, labels, "dx", extra=["copy", "ulcer", own], output=tmp_path)
    rows = rows.set_index("feature")
    np.testing.assert_allclose(rows.loc["with_copy"], rows.loc["glcm_0"])
    assert (rows["effect"].round(9) == rows.at["glcm_1", "effect"].round(9)).sum() == 2
    assert rows.at["with_ulcer=seen", "effect"] == pytest.approx(1 / is_melanoma[50:].std(ddof=0))
    assert "Your own columns" in (tmp_path / "associations.html").read_text("utf-8")


def test_examples_span_the_range_and_show_their_outlines(tmp_path):
    for seed in range(14):
        Image.fromarray(draw_lesion(seed, (150, 200)).pixels).save(tmp_path / f"{seed:02}.png")
    table = gpufeat.extract(tmp_path, features="shape", size=200, workers=1)
    labels = table[["id"]].assign(grade=range(14), spots=np.maximum(np.arange(14) - 4, 0) * 1.5)
    gpufeat.associate(table, labels, "grade", extra="spots", output=tmp_path / "out")
    page = (tmp_path / "out/associations.html").read_text("utf-8")
    shown = re.findall(r'jpeg;base64,([^"]+)"></label>\s*<figcaption><b>(.*?)</b>', page)[:6]
    assert (shown[0][1], shown[-1][1]) == ("0", "13.5")
    for picture, _ in shown:
        red, green, _ = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))), int).T
        assert (green > red + 20).sum() > 50


def test_the_page_has_words_for_every_family():
    template = (files("gpufeat.report") / "associations.html").read_text("utf-8")
    assert set(FAMILY_NAMES) <= set(re.findall(r'^  "(\w+)": "', template, re.M))


def test_adjusting_removes_what_a_category_or_a_curve_explains():
    draw = np.random.default_rng(0)
    site, age = draw.integers(3, size=900), draw.uniform(20, 80, 900)
    causes = np.column_stack([site == 1, abs(age - 50) / 15, draw.normal(size=900)])
    table = table_of(causes + 0.5 * draw.normal(size=(900, 3)))
    labels = {"image": table["id"], "site": np.array(["back", "face", "foot"])[site], "age": age}
    labels = pd.DataFrame(labels).assign(score=causes.sum(axis=1) + draw.normal(size=900))
    assert len(found(gpufeat.associate(table, labels, "score"))) == 3
    assert found(gpufeat.associate(table, labels, "score", adjust=["site", "Age"])) == {"glcm_2"}


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"outcome": "depth"}, "no column 'depth'"),
        ({"adjust": "age"}, "no column 'age'"),
        ({"adjust": "DX"}, "is the outcome"),
        ({"extra": "dx"}, "is the outcome"),
        ({"adjust": "lesion_id"}, "belongs in `group`"),
        ({"adjust": "excised"}, "may also determine the outcome"),
        ({"outcome": "rare"}, "too few independent groups"),
        ({"multiclass": True}, "has no use here"),
        ({"order": "nv,mel,nevus"}, "names a value twice"),
    ],
)
def test_bad_requests(asked, message):
    table, labels = study(lesions=60, copies=2)
    labels = labels.assign(excised=labels["dx"] == "mel", rare=labels.index < 4)
    with pytest.raises(GpufeatError, match=message):
        gpufeat.associate(table, labels, **{"outcome": "dx"} | asked)


def test_the_command_writes_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, labels = study(lesions=60, signal=2)
    table["path"] = [str(tmp_path / f"{name}.png") for name in table["id"]]
    for row, rank in table["glcm_0"].rank().items():  # the lighter, the higher the feature
        Image.new("RGB", (64, 64), (4 * int(rank),) * 3).save(table.at[row, "path"])
        table.at[row, "hash"] = content_hash((tmp_path / table.at[row, "path"]).read_bytes())
    write_table(table.drop(columns=["glcm_1", "glcm_2"]), "table.parquet")
    labels["grade"] = labels["dx"].map({"mel": "<b>$deep$", "nv": "shallow"})
    labels.drop(columns="dx").to_csv("labels.csv", index=False)
    command = "associate", "table.parquet", "--labels", "labels.csv", "--outcome", "grade"
    run(*command, "--order", "shallow,<b>$deep$", "-o", "out")

    rows = pd.read_csv("out/associations.csv")
    assert list(rows) == ["feature", "effect", "low", "high", "p", "q"]
    assert (rows.at[0, "feature"], len(rows)) == ("glcm_0", 6)
    page = (tmp_path / "out/associations.html").read_text(encoding="utf-8")
    assert "It is higher for &lt;b&gt;$deep$ than for shallow" in page
    assert "<b>$deep$" not in page
    greys = []
    for picture in re.findall(r'data:image/jpeg;base64,([^"]+)', page):
        (tmp_path / "picture.jpg").write_bytes(base64.b64decode(picture))
        greys.append(np.mean(Image.open("picture.jpg")))
    assert len(greys) == 6
    assert np.diff(greys).min() > 20
    charts = {path.name for path in (tmp_path / "out/figures").iterdir()}
    assert charts == {"association_effects.svg", "association_glcm_0.svg"}

    labels.assign(grade=labels.index % 2).to_csv("labels.csv", index=False)
    with pytest.raises(GpufeatError, match="already holds"):
        gpufeat.associate("table.parquet", "labels.csv", "grade", output="out")
    gpufeat.associate("table.parquet", "labels.csv", "grade", output="out", overwrite=True)
    assert "None of the 6 features" in (tmp_path / "out/associations.html").read_text("utf-8")
    assert len(list((tmp_path / "out/figures").iterdir())) == 1
