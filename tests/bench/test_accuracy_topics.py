"""The topics that measure accuracy run, on data whose answer is known."""

import pytest

from bench import simulations
from bench.__main__ import TOPICS
from gpufeat.features import FAMILIES
from gpufeat.io.tables import write_table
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
