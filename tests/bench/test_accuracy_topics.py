"""The topics that measure accuracy run, on data whose answer is known."""

import numpy as np
import pandas as pd
import pytest

from bench import derm7pt
from bench.__main__ import TOPICS
from gpufeat.features import FAMILIES
from gpufeat.io.tables import write_table
from tests.tables import study


@pytest.mark.parametrize("topic", TOPICS)
def test_every_topic_has_help(bench, topic):
    bench(topic, "--help")
    assert "usage" in bench.text.lower()


def test_mixing(bench, archives):
    labels = [f"--labels={file}" for file in archives[1::2]]
    rows = bench("accuracy", "mixing", *archives[::2], *labels)
    assert float(rows["Weighted"][-1]) > 0.9


def test_calibration_reaches_its_sensitivity(bench, archives):
    rows = bench("accuracy", "calibration", *archives, "--splits", 5)
    assert 80 < float(rows["north"][2].partition("%")[0]) < 100


def test_steadiness(bench, images):
    rows = bench("accuracy", "steadiness", images, "--count", 3)
    assert len(rows) == 1 + len(FAMILIES)
    assert float(rows["`variegation`"][1]) < 0.2


@pytest.fixture
def release(tmp_path):
    """Derm7pt's metadata for 60 cases, and a table in which every column gives the answer away."""
    table, labels = study(60, columns=len(derm7pt.STRUCTURES), signal=3, prefix="derm")
    ill = (labels["dx"] == "mel").to_numpy()
    present = {"diagnosis": "melanoma", "location": "acral", "pigment_network": "atypical"}
    present |= {"blue_whitish_veil": "present", "pigmentation": "diffuse irregular"}
    meta = {
        column: np.where(ill, present.get(column, "irregular"), "absent")
        for column, _ in derm7pt.QUESTIONS.values()
    }
    (folder := tmp_path / "release" / "meta").mkdir(parents=True)
    pd.DataFrame(meta).assign(
        derm=table["path"], seven_point_score=4 * ill + np.arange(60) % 2
    ).to_csv(folder / "meta.csv")
    for start, part in enumerate(("train", "valid", "test")):
        pd.DataFrame({"indexes": range(start, 60, 3)}).to_csv(folder / f"{part}_indexes.csv")
    write_table(
        table.assign(**dict.fromkeys(derm7pt.STRUCTURES, ill)), tmp_path / "derm7pt.parquet"
    )
    return folder.parent


def test_structures(bench, release, tmp_path):
    rows = bench("accuracy", "structures", release, "-o", tmp_path)
    assert [rows[f"`{name}`"][-1] for name in derm7pt.STRUCTURES] == ["1.00"] * 9


def test_the_scorecard(bench, release, tmp_path, monkeypatch):
    words = ["-o", tmp_path, "--derm7pt", release, "--acral", tmp_path / "acral"]
    for seed, name in enumerate(("ham", "isic", "acral", "milk"), 1):
        table, labels = study(30, columns=9, signal=3, seed=seed, prefix=name)
        write_table(table, tmp_path / f"{name}.parquet")
        (file := tmp_path / name / "part" / "metadata.csv").parent.mkdir(parents=True)
        if name == "milk":
            labels = labels.rename(columns={"image_id": "isic_id"})
            labels = labels.assign(image_type="dermoscopic", MEL=labels["dx"] == "mel")
        labels.to_csv(file, index=False)
        if name != "acral":
            words += [f"--{name}", "images", *[file] * (1 + (name == "milk"))]
    monkeypatch.setattr("bench.accuracy.CLINIC_DRAWS", {15: 1})
    asked = "left_out", "families", "score"
    rows = bench("accuracy", "scorecard", *words, *(f"--only={name}" for name in asked))
    assert float(rows["milk"][0][:5]) > 0.9
    assert float(rows["None"][0]) > 0.9
    assert float(rows["spearman"][0][:5]) > 0.6
    rows = bench("accuracy", "scorecard", *words, "--only=clinics")
    assert min(map(float, rows["milk"][1:])) > 0.8
