"""The topics that time things run, and notice wrong results. No time is judged here."""

import sys
from functools import partial

import numpy as np
import pytest
from skimage.feature import graycomatrix

import gpufeat
from bench import commands, peer_programs, timing
from bench.inputs import jpegs, made_up_study
from gpufeat.io.tables import write_table
from tests import baseline
from tests.patterns import noise

CHEAP = "--features", "glcm", "--size", 0


@pytest.fixture(scope="module")
def like():
    return gpufeat.extract([data for _, data in jpegs(8, 64)], features="glcm", size=0)


def test_a_process_has_its_own_peak_memory_and_its_failure_is_raised():
    ballast = np.ones(20_000_000)
    assert 60 < timing.process(sys.executable, "-c", "b'x' * 60_000_000").megabytes < 100
    assert ballast.nbytes > 100e6
    with pytest.raises(timing.FailedError, match=r"status 1\.\nwhy"):
        timing.process(sys.executable, "-c", "raise SystemExit('why')")


def test_a_command_runs_the_checkout_that_is_named(tmp_path):
    (tmp_path / "gpufeat").mkdir()
    (tmp_path / "gpufeat" / "__init__.py").write_text("raise SystemExit('the other checkout')")
    with pytest.raises(timing.FailedError, match="the other checkout"):
        timing.command("--version", checkout=tmp_path)


def test_a_made_up_study_has_the_lesions_that_its_labels_state(like):
    table, labels = made_up_study(like, 200)
    _, melanoma, groups = gpufeat.load_dataset(table, labels.drop(columns="lesion_id"))
    assert groups.nunique() == labels["lesion_id"].nunique() == 150
    assert melanoma.mean() == pytest.approx(0.11, abs=0.01)


def test_descriptors_are_timed_only_if_they_agree(bench, images, monkeypatch):
    words = "speed", "descriptors", images, "--each", 1, "--rounds", 1
    assert list(bench(*words))[-2:] == ["`glcm`", "All 81"]
    ks = baseline.ks
    monkeypatch.setattr(baseline, "ks", lambda gray: ks(gray) | {"ks_d12": 7})
    with pytest.raises(AssertionError, match="ks disagrees"):
        bench(*words)


def test_checkouts_take_turns_and_first_runs_get_their_own_caches(bench, launched, images):
    rows = bench("speed", "extract", "elsewhere", images, "--count", 3, *CHEAP)
    assert list(rows) == ["`extract`, 3 files", "There", "Here"]
    assert [how["checkout"].name for _, how in launched] == ["elsewhere", timing.ROOT.name] * 3
    bench("speed", "first-run", "elsewhere", images, *CHEAP)
    assert len({how["NUMBA_CACHE_DIR"] for _, how in launched[6:]}) == 2


def test_python_runs_in_each_checkout(bench, tmp_path):
    program = f"import os; print(os.getcwd(), file=open({str(tmp_path / 'places')!r}, 'a'))"
    bench("speed", "python", tmp_path, "-c", program, "--rounds", 1)
    assert (tmp_path / "places").read_text().splitlines() == [str(tmp_path), str(timing.ROOT)]


def test_evaluations_are_compared(bench, like, tmp_path):
    table, labels = made_up_study(like, 150)
    write_table(table, tmp_path / "t.parquet")
    labels.to_csv(tmp_path / "l.csv", index=False)
    files = tmp_path / "t.parquet", tmp_path / "l.csv"
    rows = bench("speed", "evaluate", ".", *files, "--rows", 120, "--folds", 2, "--workers", 1)
    assert "`evaluate`, 120 rows" in rows
    assert rows["auc"][2] == "+0.0000"


def test_the_peers_formulas_are_the_baselines(monkeypatch):
    def cooccurence(plane, direction, output, symmetric):
        output[:] = graycomatrix(plane, [1], [direction * np.pi / 4], 8, symmetric)[..., 0, 0]

    texture = type(sys)("texture")
    texture.cooccurence = cooccurence
    monkeypatch.setitem(sys.modules, "mahotas.features.texture", texture)
    for image in (noise(20, 30), np.full((20, 30, 3), 200, np.uint8)):
        assert peer_programs.haralick(image) == pytest.approx(list(baseline.glcm(image).values()))


@pytest.mark.parametrize(("trial", "ours"), [("cooccurrences", 1), ("audit", 4)])
def test_absent_peers_are_skipped(bench, images, trial, ours):
    rows = bench("peers", trial, images, "--python", "/usr/bin/false", "--count", 2, "--rounds", 1)
    assert "which is skipped" in bench.text
    assert len(rows) == 1 + ours


def test_every_job_on_images(bench, monkeypatch):
    monkeypatch.setattr(commands, "TRAINED_ON", 100)
    rows = bench("commands", "images", "--count", 2, "--width", 64, "--way", "python", *CHEAP)
    assert {"extract", "shard", "hdf5", "arrays", "audit", "predict", "explain"} < rows.keys()
    assert "refused" not in bench.text
    only = "--only", "tar.gz", "--only", "inspect"
    rows = bench("commands", "images", "--count", 1, "--width", 64, *only, *CHEAP)
    assert [list(map(bool, rows[name])) for name in only[1::2]] == [[1] * 5, [1, 1, 1, 1, 0]]


def test_every_job_on_tables(bench, launched, monkeypatch):
    monkeypatch.setattr(commands, "TRAINED_ON", 200)
    monkeypatch.setattr(gpufeat, "evaluate", partial(gpufeat.evaluate, workers=1))
    words = "commands", "tables", "--features", "glcm"
    rows = bench(*words, "--count", 160, "--way", "python")
    assert len(rows) == 21
    assert "refused" not in bench.text
    rows = bench(*words, "--count", 1, "--only", "evaluate-with", "--only", "evaluate-multiclass")
    assert all(rows["evaluate-with"][column].endswith("refused") for column in (1, 4))
    assert "--multiclass" in launched[0][0]
    assert "--with=age" in launched[1][0]
