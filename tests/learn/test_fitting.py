"""Folds, figures, scaling and classifiers, each against a reference."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics, preprocessing
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import SVC

from gpufeat.cohort.folds import assign_folds
from gpufeat.diagnostics.fit_timing import time_classifiers
from gpufeat.learn import svm
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.fitting import fit
from gpufeat.learn.forests import fit_boosted_trees
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import Ranking
from gpufeat.learn.scaling import Scaling


def ring(rows, seed=0):
    """Positives lie further from the origin, which no straight line can tell."""
    draw = np.random.default_rng(seed)
    labels = (np.arange(rows) % 4 == 0).astype(int)
    return (draw.normal(size=(rows, 5)) * (1 + labels[:, None])).astype(np.float32), labels


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_hold_both_classes(seed):
    draw = np.random.default_rng(seed)
    groups = np.r_[np.arange(10), draw.zipf(1.3, 150) % 60]
    labels = np.r_[np.arange(10) % 2, draw.random(150) < seed / 40].astype(int)
    fold_of = assign_folds(labels, groups, 5, seed)
    assert all(len(set(fold_of[groups == group])) == 1 for group in groups)
    assert all(set(labels[fold_of == fold]) == {0, 1} for fold in range(5))


def test_folds_are_stratified():
    labels = (np.arange(200) < 40).astype(int)
    fold_of = assign_folds(labels, np.arange(200), 10, 0)
    assert set(np.bincount(fold_of)) == {20}
    assert set(np.bincount(fold_of, labels)) == {4}


def test_thresholds_by_hand():
    ranking = Ranking(np.array([1, 1, 0, 1, 0, 0, 0, 1]), np.arange(8.0, 0, -1))
    assert [ranking.threshold(s) for s in (None, 0.25, 0.75, 1)] == [6.5, 7.5, 4.5, 1]


def test_scalings():
    values = np.random.default_rng(0).exponential(size=(2000, 2))
    for name, reference in (
        ("standard", preprocessing.scale),
        ("minmax", preprocessing.minmax_scale),
    ):
        np.testing.assert_allclose(Scaling.fit(values, name)(values), reference(values), atol=1e-5)
    rank = Scaling.fit(values, "rank")
    shares = np.array([0.1, 0.5, 0.8])
    quantiles = np.quantile(values, shares, axis=0)
    np.testing.assert_allclose(rank(quantiles)[:, 0], norm.ppf(shares), atol=0.05)
    np.testing.assert_allclose(rank(np.array([[np.nan, 1e300]])), [[0, norm.ppf(0.995)]], atol=0.05)


def test_the_stored_svm_and_forest_score_as_scikit_learns_own():
    (X, y), (unseen, _) = ring(200), ring(50, 1)
    (stored,) = CLASSIFIERS["svm"].fit(X, y, [{"C": 2, "gamma": 1}], "scikit-learn", 0)
    own = SVC(C=2, gamma=1 / X.var(axis=0).sum(), class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(stored(unseen), own.decision_function(unseen), atol=5e-3)

    (stored,) = CLASSIFIERS["rf"].fit(X, y, [{"n_estimators": 9}], "scikit-learn", 0)
    own = RandomForestClassifier(9, class_weight="balanced", random_state=0)
    np.testing.assert_allclose(stored(unseen), own.fit(X, y).predict_proba(unseen)[:, 1], atol=1e-6)


def test_boosting_learns_a_curve_as_well_as_scikit_learns():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(3000, 20)).astype(np.float32)
    y = (X[:, 0] ** 2 + X[:, 2] + draw.normal(size=3000) / 2 > 2).astype(int)
    ours = fit_boosted_trees(X[:2000], y[:2000], 200, 0)(X[2000:])
    theirs = HistGradientBoostingClassifier().fit(X[:2000], y[:2000]).decision_function(X[2000:])
    reference = metrics.roc_auc_score(y[2000:], theirs)
    assert metrics.roc_auc_score(y[2000:], ours) > reference - 0.03 > 0.9


def test_a_large_table_gets_a_bounded_svm_that_follows_the_exact_one(monkeypatch):
    (X, y), (unseen, _) = ring(1500), ring(300, 1)
    arguments = X, y, [{"C": 2, "gamma": 1}], "scikit-learn", 0
    (exact,) = svm.fit_svms(*arguments)
    monkeypatch.setitem(svm.EXACT_ROWS, "scikit-learn", 1000)
    monkeypatch.setattr(svm, "CENTRES", 200)
    (bounded,) = svm.fit_svms(*arguments)
    assert len(bounded.centres) == 200 < len(exact.centres)
    assert np.corrcoef(exact(unseen), bounded(unseen))[0, 1] > 0.98


@pytest.mark.parametrize("select", ["none", "fisher", "cfs", "fcbf"])
def test_nothing_is_learned_from_rows_outside_the_training_fold(select):
    X, y = ring(80)
    X[::9, 0] = np.nan
    train, method = np.arange(80) < 60, Method.of("full", select, backend="cpu")
    before = fit(X, y, np.arange(80), train, method)[0]
    after = fit(
        np.where(train[:, None], X, 99), np.where(train, y, 1 - y), np.arange(80), train, method
    )[0]
    np.testing.assert_array_equal(before(X), after(X))
    assert before.threshold == after.threshold


def test_scores_are_calibrated_and_the_threshold_keeps_its_sensitivity_on_new_rows(monkeypatch):
    monkeypatch.setattr("gpufeat.learn.fitting.TUNING_ROWS", 600)
    (X, y), (unseen, truth) = ring(3000), ring(4000, 1)
    method = Method.of("full", classifier="svm", sensitivity=0.9, backend="cpu")
    predictor = fit(X, y, np.arange(3000), np.ones(3000, bool), method)[0]
    scores = predictor(unseen)
    assert np.mean(scores[truth == 1] >= predictor.threshold) == pytest.approx(0.9, abs=0.04)
    for side in (scores < 0.3, scores >= 0.3):
        assert scores[side].mean() == pytest.approx(truth[side].mean(), abs=0.05)


def test_the_benchmark_covers_both_classifiers():
    assert {("svm", "scikit-learn"), ("rf", "scikit-learn")} <= set(time_classifiers(40, 4))


def test_the_blends_line_is_no_freer_on_more_rows():
    scaled, labels = ring(1000)
    scaled[:, 0] += labels
    blend = CLASSIFIERS["blend"]
    choices = [blend.choices[0] | {"rounds": 1}]

    def line(times):
        rows = np.tile(scaled, (times, 1)), np.tile(labels, times)
        return blend.fit(*rows, choices, "scikit-learn", 0)[0].members[1].weights

    np.testing.assert_allclose(line(2), line(1), atol=1e-3)
