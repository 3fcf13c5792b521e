"""Figures, intervals and paired differences, each against a reference."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn import metrics

from bench.simulations import World, coverage, false_findings, false_findings_after_fitting
from gpufeat.learn.figures import as_text
from gpufeat.study.metrics import Scored


def scored(labels, scores, groups=None, cut=0.4, parts=None):
    labels, scores = np.asarray(labels), np.asarray(scores, float)[None]
    groups = np.arange(len(labels)) if groups is None else groups
    return Scored.of(labels, groups, scores, (scores > cut) * 1, parts=parts)


def values(found):
    return {name: figure["value"] for name, figure in found.figures().items()}


def tied(seed, rows=150):
    draw = np.random.default_rng(seed)
    labels = draw.integers(2, size=rows)
    return labels, (labels + draw.normal(size=rows)).round(1)


@pytest.mark.parametrize("seed", range(5))
def test_figures_match_scikit_learn_with_ties(seed):
    labels, scores = tied(seed)
    false, true, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert values(scored(labels, scores)) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, scores),
            "pr_auc": metrics.average_precision_score(labels, scores),
            "accuracy": metrics.accuracy_score(labels, scores > 0.4),
            "sensitivity": metrics.recall_score(labels, scores > 0.4),
            "specificity": metrics.recall_score(labels, scores > 0.4, pos_label=0),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, scores > 0.4),
            "specificity_at_95_sensitivity": 1 - false[true >= 0.95].min(),
            "ppv": metrics.precision_score(labels, scores > 0.4),
            "npv": metrics.precision_score(labels, scores > 0.4, pos_label=0),
            **dict.fromkeys(["brier", "calibration_slope", "calibration_intercept"]),
        }
    )


def test_figures_of_several_classes_match_scikit_learn():
    draw = np.random.default_rng(0)
    labels = draw.choice(3, 200, p=[0.6, 0.3, 0.1])
    scores = draw.random((200, 3)) + np.eye(3)[labels] / 2
    scores /= scores.sum(axis=1, keepdims=True)
    calls = scores.argmax(axis=1)
    assert values(Scored.of(labels, np.arange(200), scores[None], calls[None])) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, scores, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(labels, calls),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, calls),
        }
    )


@pytest.mark.parametrize(
    ("name", "reference"),
    [("auc", metrics.roc_auc_score), ("pr_auc", metrics.average_precision_score)],
)
def test_a_groups_influence_is_the_derivative_by_its_weight(name, reference):
    (labels, scores), groups = tied(0, 60), np.arange(60) // 3
    nudged = [reference(labels, scores, sample_weight=1 + 1e-6 * (groups == g)) for g in range(20)]
    slopes = (np.array(nudged) - reference(labels, scores)) / 1e-6
    found = scored(labels, scores, groups).estimates[name]
    np.testing.assert_allclose(found.influence, slopes, atol=1e-6)


@pytest.mark.parametrize(("hits", "cases"), [(0, 1), (5, 5), (7, 10), (99, 100)])
@pytest.mark.parametrize("copies", [1, 5])
def test_a_share_has_the_exact_interval_which_copies_do_not_narrow(hits, cases, copies):
    lesion = np.repeat(np.arange(cases), copies)
    found = scored(np.ones(len(lesion), int), lesion < hits, lesion).figures()["sensitivity"]
    assert (found["low"], found["high"]) == pytest.approx(binomtest(hits, cases).proportion_ci())


def test_few_cases_get_a_reason_and_a_perfect_score_gets_a_width():
    one, five = (scored(np.arange(100) < n, -np.arange(100)).figures()["auc"] for n in (1, 5))
    assert as_text(one) == "1.000 (an interval needs 5 groups of each class, and one has 1)"
    assert 0.6 < five["low"] < 0.85


def test_with_many_cases_the_interval_is_delongs():
    labels, scores = tied(0, 4000)
    wins = np.sign(scores[labels == 1, None] - scores[labels == 0]) / 2
    error = np.sqrt(sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1)))
    found = scored(labels, scores).figures()["auc"]
    assert found["high"] - found["low"] == pytest.approx(2 * norm.ppf(0.975) * error, rel=0.03)


def test_parts_are_judged_apart():
    (labels, scores), parts = tied(0), np.arange(150) % 3
    own = [metrics.roc_auc_score(labels[parts == n], scores[parts == n]) for n in range(3)]
    found = values(scored(labels, scores + 9 * parts, parts=parts))
    assert found["auc"] == pytest.approx(np.mean(own))


@pytest.mark.parametrize("world", [World(5, 45, 0.99, 2, False), World(10, 40, 0.8, 1, True)])
def test_intervals_cover(world):
    rows = coverage(world, 200, np.random.default_rng(0))
    assert min(row["covered"] for row in rows) >= 0.93


def test_equal_methods_seldom_differ_and_unequal_ones_do():
    found = false_findings(World(40, 80, 0.85, 1, True), 300, np.random.default_rng(0))
    assert 0.02 <= found["AUC"] <= 0.08
    labels, scores = tied(0)
    plain, better = scored(labels, scores), scored(labels, scores + labels)
    assert better.less(plain, False)["auc"]["low"] > 0
    assert plain.less(plain, True)["auc"] == {"difference": 0, "low": 0, "high": 0, "p": 1}


def test_equal_cross_validations_seldom_differ():
    found = false_findings_after_fitting(90, 0.4, 150, np.random.default_rng(0))
    assert 0.02 <= np.mean(list(found.values())) <= 0.09


def test_a_mean_of_many_small_classes_is_not_too_sure_of_its_errors():
    """Four errors in 35 happen one time in ten, where 95% are right."""
    labels = np.arange(35) % 7
    calls = np.where(np.arange(35) < 4, labels + 1, labels)
    found = Scored.of(labels, np.arange(35), np.eye(7)[calls][None], calls[None]).figures()
    assert found["balanced_accuracy"]["high"] > 0.95
