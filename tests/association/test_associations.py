import base64
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.sources import content_hash
from gpufeat.io.tables import write_table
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
    assert abs(rows.at["glcm_2", "effect"]) < 0.01
    assert rows.at["glcm_2", "p"] > 0.2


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
