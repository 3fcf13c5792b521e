"""The topics that measure accuracy run, on data whose answer is known."""

from unittest.mock import Mock

import cv2
import numpy as np
import pandas as pd
import pytest

import gpufeat
from bench import derm7pt, outlier_tables, simulations
from bench.__main__ import TOPICS
from gpufeat.features import FAMILIES
from gpufeat.io.tables import write_table
from gpufeat.synthetic import draw_lesion
from gpufeat.synthetic.archive import write_archive
from tests.tables import study


@pytest.fixture
def archives(tmp_path):
    """Two tables, each followed by its labels."""
    files = []
    for seed, name in enumerate(("north", "south")):
        table, labels = study(180, signal=2, seed=seed, prefix=name)
        files += [tmp_path / f"{name}.parquet", tmp_path / f"{name}.csv"]
        write_table(table, files[-2])
        labels.to_csv(files[-1], index=False)
    return files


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


def test_intervals(bench, monkeypatch):
    every = simulations.product
    monkeypatch.setattr(simulations, "product", lambda *sets: every(*(one[:1] for one in sets)))
    rows = bench("simulations", "intervals", "--rounds", 8, "--positives", 30)
    assert rows["Coverage in 1 settings"] == ["min", "median"]
    assert 0.5 < float(rows["AUC"][0]) < 3


def test_random_outcomes_give_few_findings(bench, archives):
    words = *archives[:2], "--only", "12 lesions", "--runs", 10, "--baseline-runs", 1
    finding, *_ = bench("simulations", "associations", *words)["12 lesions, binary"]
    assert finding in ("0 of 10", "1 of 10")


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
    pd.DataFrame(meta).assign(derm=table["path"]).to_csv(folder / "meta.csv")
    for start, part in enumerate(("train", "valid", "test")):
        pd.DataFrame({"indexes": range(start, 60, 3)}).to_csv(folder / f"{part}_indexes.csv")
    write_table(
        table.assign(**dict.fromkeys(derm7pt.STRUCTURES, ill)), tmp_path / "derm7pt.parquet"
    )
    return folder.parent


def test_structures(bench, release, tmp_path):
    rows = bench("accuracy", "structures", release, "-o", tmp_path)
    assert [rows[f"`{name}`"][-1] for name in derm7pt.STRUCTURES] == ["1.00"] * 9


def test_the_scorecard(bench, release, tmp_path):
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
    rows = bench("accuracy", "scorecard", *words, "--only", "eft out")
    assert float(rows["MILK10k"][0][:5]) > 0.9
    assert float(rows["None"][0]) > 0.9


def test_outlines_and_their_doubt(bench, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    drawn = draw_lesion(3, hairs=0, vignette=False)
    cv2.imwrite(str(tmp_path / "images" / "a.png"), drawn.pixels[..., ::-1])
    cv2.imwrite(str(tmp_path / "masks" / "a.png"), np.uint8(255) * drawn.mask)
    words = "--ph2", tmp_path / "images", tmp_path / "masks"
    rows = bench("segmentation", "dice", *words)
    assert float(rows["PH2"][1][:5]) > 0.8
    assert rows["PH2, cluttered"][0] == "1"
    assert bench("segmentation", "doubt", *words)["PH2"][:2] == ["1", "0"]


def test_drawn_hair_is_removed(bench, tmp_path):
    cv2.imwrite(str(tmp_path / "ISIC_0024318.png"), draw_lesion(0, hairs=0).pixels[..., ::-1])
    _, before, after, _ = bench("segmentation", "hair", tmp_path)["12 medium, 2–4 px"]
    assert float(after) < float(before) / 2


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Ten images, of which the last three copy those numbered 3, 2 and 1."""
    return sorted(write_archive(tmp_path_factory.mktemp("drawn"), 10)[0].iterdir())


def test_repeated_lesions(bench, drawn, tmp_path):
    files = [tmp_path / name for name in ("t.parquet", "metadata.csv", "duplicates.csv")]
    ids = gpufeat.extract(drawn, features="shape", output=files[0])["id"]
    lesions = pd.DataFrame({"image_id": ids, "lesion_id": list("abcdefgdcz")})
    lesions.to_csv(files[1])
    pd.DataFrame({"from_img": [ids[1]], "to_img": [ids[9]]}).to_csv(files[2])
    rows = bench("matching", "lesions", *files)
    assert rows["Fingerprint"] == ["100.0% of 2", "100.0%", "1", "1 of 1"]
    assert "pHash" in rows
    bench("matching", "lesions", *files, "--rows", 30)
    assert bench.text.startswith("30 rows")


def test_copies_join_their_original(bench, drawn, tmp_path):
    (tmp_path / "paths.txt").write_text(f"{drawn[0]}\n")
    rows = bench("matching", "copies", tmp_path / "paths.txt")
    assert rows["mirrored"] == rows["saved again"] == ["100.0%", "0"]


def test_random_labels_are_evaluated_with_and_without_matching(bench, drawn, monkeypatch, tmp_path):
    asked = []

    def evaluate(table, labels, not_group, **_):
        asked.append((len(table), not_group))
        return Mock(metrics={"figures": {"auc": {"value": 0.5}}})

    monkeypatch.setattr(gpufeat, "evaluate", evaluate)
    (tmp_path / "paths.txt").write_text(f"{drawn[0]}\n")
    bench("matching", "random-labels", tmp_path / "paths.txt", "--draws", 1)
    assert asked == [(6, ()), (6, "fingerprint")]


def test_blank_pictures_get_no_score(bench, images, monkeypatch, tmp_path):
    monkeypatch.setattr(outlier_tables, "ALTERED", 1)
    blank = {"blank": [np.full((60, 80, 3), 128, np.uint8)]}
    monkeypatch.setattr(outlier_tables, "other_pictures", lambda _: blank)
    monkeypatch.setattr(outlier_tables, "RECIPES", ["jaworek2016"])
    archives = (f"--{name}={images}" for name in outlier_tables.ARCHIVES)
    rows = bench("outliers", "-o", tmp_path, "--most", 2, *archives)
    assert rows["HAM10000, 2"][-1] == "1"
