"""Subgroups: their rows, their columns in predictions.csv, and differences beyond chance."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from gpufeat import evaluate
from gpufeat.report.terminal import as_lines
from gpufeat.study.metrics import Scored
from gpufeat.study.subgroups import differences
from tests.tables import study


def sentences(right, names, groups):
    """Of negative images, of which those that are not `right` are called positive."""
    calls = 1 - np.array(right, int)[None]
    return differences(Scored.of(0 * calls[0], groups, calls, calls), "tone", pd.Series(names))


@pytest.mark.parametrize("copies", [1, 4])
def test_two_subgroups_meet_in_fishers_test_which_copies_do_not_sharpen(copies):
    lesion = np.repeat(np.arange(40), copies)
    (found,) = sentences((lesion < 7) | (lesion >= 23), np.where(lesion < 20, "I", "II"), lesion)
    p = 2 * fisher_exact([[7, 13], [17, 3]]).pvalue  # two figures are tested
    assert f"p = {p:.3f}" in found
    assert "0.350 where tone is I, and 0.850 where it is II" in found


def test_equal_subgroups_seldom_differ():
    draw, patient = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    studies = ((draw.random(80) < 0.8, draw.integers(6, size=80)) for _ in range(200))
    found = [sentences(right[patient], names[patient], patient) for right, names in studies]
    assert np.mean(list(map(bool, found))) <= 0.05


def test_the_terminal_shows_each_subgroups_sensitivity_and_specificity():
    table, labels = study(200)
    labels["tone"] = ["dark", "light"] * 100
    scores = table[["id"]].assign(score=table["glcm_0"] + 2 * (labels["tone"] == "dark"))
    result = evaluate(table, labels, scores=scores, threshold=1, by="tone")
    lines = as_lines(result.findings)
    for row in result.metrics["subgroups"]["tone"]:
        (line,) = (line for line in lines if line.split()[:1] == [row["name"]])
        assert all(
            f"{row['figures'][n]['value']:.3f}" in line for n in ("sensitivity", "specificity")
        )
    assert any(line.startswith("Specificity differs by tone") for line in lines)


def test_a_column_of_by_replaces_none_of_the_predictions_own():
    table, labels = study(30)
    labels = labels.assign(score_7pt=["low", "high"] * 15, repeat=["a", "b", "c"] * 10)
    scores = table[["id"]].assign(score=table["glcm_0"])
    rows = evaluate(table, labels, scores=scores, by=["score_7pt", "repeat"]).predictions
    assert list(rows)[-2:] == ["by_score_7pt", "by_repeat"]
    assert list(rows["by_repeat"]) == list(labels["repeat"]) and set(rows["repeat"]) == {0}
