"""The simulations run, and give plausible shares."""

from numpy.random import default_rng

from bench import simulations


def test_the_intervals_of_a_large_study_cover_the_truth_and_are_not_too_wide():
    world = simulations.World(100, 100, 0.7, 1, False)
    auc, *_ = (
        row for row in simulations.coverage(world, 200, default_rng(0)) if row["figure"] == "AUC"
    )
    assert 0.9 < auc["covered"] < 1
    assert 0.8 < auc["width"] < 1.3


def test_intervals(bench, monkeypatch):
    every = simulations.product
    monkeypatch.setattr(simulations, "product", lambda *sets: every(*(one[:1] for one in sets)))
    rows = bench("simulations", "intervals", "--rounds", 8, "--positives", 30)
    assert 0.5 < float(rows["AUC"][0]) < 3  # its relative width


def test_random_outcomes_give_few_findings(bench, archives):
    words = *archives[:2], "--only", "12 lesions", "--runs", 10
    finding, *_ = bench("simulations", "associations", *words)["12 lesions, binary"]
    assert finding in ("0 of 10", "1 of 10")
