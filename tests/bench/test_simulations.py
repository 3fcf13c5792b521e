"""The simulations run, and give plausible shares."""

from bench import simulations


def test_intervals(bench, monkeypatch):
    every = simulations.product
    monkeypatch.setattr(simulations, "product", lambda *sets: every(*(one[:1] for one in sets)))
    rows = bench("simulations", "intervals", "--rounds", 8, "--positives", 30)
    assert rows["Coverage in 1 settings"] == ["min", "median"]
    assert 0.5 < float(rows["AUC"][0]) < 3


def test_random_outcomes_give_few_findings(bench, archives):
    words = *archives[:2], "--only", "12 lesions", "--runs", 10
    finding, *_ = bench("simulations", "associations", *words)["12 lesions, binary"]
    assert finding in ("0 of 10", "1 of 10")
