"""Folds, figures, scaling and classifiers, each against a reference."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import preprocessing
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

from gpufeat.cohort.folds import assign_folds
from gpufeat.diagnostics.benchmark import time_classifiers
from gpufeat.errors import GpufeatError
from gpufeat.learn import fitting, svm
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.fitting import Dataset, fit
from gpufeat.learn.network import fit_network
from gpufeat.learn.ranking import Ranking
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.training_set import TrainingSet
from tests.learn.sets import balanced, method_for


def dataset(X, y, **more):
    return Dataset(X, y, np.arange(len(y)), np.zeros(len(y), int), **more)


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


@pytest.mark.parametrize("name", ["rank", "standard", "minmax"])
def test_scaling_is_numpys_interpolation(name):
    draw = np.random.default_rng(0)
    values = draw.normal(size=(5000, 5)) * [1, 1e-200, 1e9, 0, 1]
    values[:, 4] = values[:, 4].round().clip(0)  # ties
    values[::7, 0], values[::11, 2] = np.nan, -np.inf
    scaling = Scaling.fit(values[:50], name)
    filled = np.where(np.isfinite(values), values, scaling.medians)
    lines = zip(filled.T, scaling.knots, scaling.levels, strict=True)
    expected = np.transpose([np.interp(*line) for line in lines])
    np.testing.assert_allclose(scaling(values), expected, rtol=1e-7, atol=1e-12)


def test_the_stored_svms_score_as_scikit_learns_own():
    (X, y), (unseen, _) = ring(200), ring(50, 1)
    (stored,) = CLASSIFIERS["svm"].fit_all(balanced(X, y), [{"C": 2, "gamma": 1}])
    own = SVC(C=2, gamma=1 / X.var(axis=0).sum(), class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(stored(unseen), own.decision_function(unseen), atol=5e-3)

    graded = TrainingSet(X, X[:, 0].astype(float) * X[:, 1], np.ones(200))
    (stored,) = CLASSIFIERS["svm"].fit_all(graded, [{"C": 2, "gamma": 1}])
    own = SVR(C=2, gamma=1 / X.var(axis=0).sum()).fit(X, graded.targets)
    np.testing.assert_allclose(stored(unseen), own.predict(unseen), atol=5e-3)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_forest_is_scikit_learns_up_to_its_random_draws(classes):
    (X, _), (unseen, _) = ring(240), ring(100, 1)
    values, settings = X[:, 0].astype(float) + X[:, 1], {"n_estimators": 300, "min_samples_leaf": 2}
    y = values.argsort().argsort() * classes // 240 if classes else values / values.std()
    (ours,) = CLASSIFIERS["rf"].fit_all(TrainingSet(X, y, np.ones(240)), [settings])
    kind = RandomForestClassifier if classes else RandomForestRegressor
    own = kind(max_features="sqrt", random_state=1, **settings).fit(X, y)
    theirs = (
        own.predict_proba(unseen)[:, classes == 2 :].squeeze() if classes else own.predict(unseen)
    )
    assert np.abs(ours(unseen) - theirs).mean() < 0.035


def test_a_forest_draws_rows_by_their_weights():
    X, y = np.zeros((400, 1), np.float32), (np.arange(400) < 40).astype(int)
    (forest,) = CLASSIFIERS["rf"].fit_all(balanced(X, y), CLASSIFIERS["rf"].choices)
    assert forest(X[:1]) == pytest.approx(0.5, abs=0.01)


def test_a_large_outcome_gets_kernel_ridge_regression(monkeypatch):
    monkeypatch.setitem(svm.EXACT_ROWS, "scikit-learn", 100)
    X = ring(300)[0]
    y = np.sin(X[:, 0].astype(float))
    (ours,) = svm.fit_svms(TrainingSet(X, y, np.ones(300)), [{"C": 2, "gamma": 1}])
    features = Nystroem(gamma=1 / X.var(axis=0).sum(), n_components=300).fit_transform(X)
    np.testing.assert_allclose(ours(X), Ridge(1 / 2).fit(features, y).predict(features), atol=0.02)


def test_a_huge_table_is_thinned_and_fitted_once_and_stays_calibrated(monkeypatch):
    monkeypatch.setattr(fitting, "GROUPS_FOR_ONE_FIT", 600)
    monkeypatch.setattr(fitting, "ROWS_OF_A_CLASS", 100)
    draw, sizes, real = np.random.default_rng(0), [], CLASSIFIERS["logistic"]
    y = (np.arange(40_000) % 20 == 0).astype(int)
    X = draw.normal(size=(len(y), 2)) + y[:, None]

    def counting(data, choices):
        sizes.append(np.bincount(data.targets))
        return real.fit_all(data, choices)

    monkeypatch.setitem(CLASSIFIERS, "logistic", replace(real, fit_all=counting, grid={"C": [1]}))
    train, method = np.arange(len(y)) < 20_000, method_for(classifier="logistic")
    scores = fit(dataset(X, y), train, method).predictor(X[~train])
    ((negatives, positives),) = sizes
    assert 600 < positives < 1000
    assert negatives == 3 * positives
    assert scores.mean() == pytest.approx(0.05, abs=0.005)


def test_svms_that_share_a_kernel_come_in_the_order_of_their_settings():
    (X, y), choices = ring(100), CLASSIFIERS["svm"].choices
    for choice, fitted in zip(choices, svm.fit_svms(balanced(X, y), choices), strict=True):
        own = SVC(C=choice["C"], gamma=choice["gamma"] / X.var(0).sum(), class_weight="balanced")
        np.testing.assert_allclose(fitted(X), own.fit(X, y).decision_function(X), atol=0.01)


def test_a_large_table_gets_a_bounded_svm_that_follows_the_exact_one(monkeypatch):
    (X, y), (unseen, _) = ring(1500), ring(300, 1)
    arguments = balanced(X, y), [{"C": 2, "gamma": 1}]
    (exact,) = svm.fit_svms(*arguments)
    monkeypatch.setitem(svm.EXACT_ROWS, "scikit-learn", 1000)
    monkeypatch.setattr(svm, "CENTRES", 200)
    (bounded,) = svm.fit_svms(*arguments)
    assert len(bounded.centres) == 200 < len(exact.centres)
    assert np.corrcoef(exact(unseen), bounded(unseen))[0, 1] > 0.98


def test_kernel_logistic_regression_finds_scikit_learns_solution():
    X, y = ring(300)
    y += X[:, 0] > 1
    ours = svm.fit_on_centres(balanced(X, y), {"C": 2, "gamma": 1}, svm.cross_entropy)(X)
    features = Nystroem(gamma=1 / X.var(axis=0).sum(), n_components=300).fit_transform(X)
    theirs = LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=1000)
    theirs.fit(features * 2**0.5, y)  # as with C = 2
    np.testing.assert_allclose(ours, theirs.decision_function(features * 2**0.5), atol=0.05)


def test_centres_may_all_be_alike():
    X, y = np.ones((2000, 3), np.float32), np.arange(2000) % 3
    X[0] = 1.001
    margins = svm.fit_on_centres(balanced(X, y), {"C": 2, "gamma": 1}, svm.cross_entropy)(X[1:])
    np.testing.assert_allclose(margins, 0, atol=0.01)


def test_the_network_learns_sectors_from_redundant_columns():
    draw = np.random.default_rng(0)
    points = draw.normal(size=(2500, 2))
    y = (np.arctan2(*points.T) // (np.pi / 3) % 3).astype(int)  # opposite sectors are one class
    X = (points @ draw.normal(size=(2, 100)) + 5).astype(np.float32)
    margins = fit_network(balanced(X[:2000], y[:2000]))(X[2000:])
    assert np.mean(margins.argmax(axis=1) == y[2000:]) > 0.9


@pytest.mark.parametrize("keyword", ["classifier", "select"])
@pytest.mark.parametrize("wrong", [SVC(), RandomForestClassifier(), SVC, ["svm"], 0])
def test_a_choice_that_is_no_name_is_refused(keyword, wrong):
    with pytest.raises(GpufeatError, match=f"{keyword}.* takes a name, .* Choose from"):
        method_for(**{keyword: wrong})


@pytest.mark.parametrize("select", ["none", "fisher", "cfs", "fcbf"])
def test_nothing_is_learned_from_rows_outside_the_training_fold(select):
    X, y = ring(80)
    X[::9, 0] = np.nan
    train, method = np.arange(80) < 60, method_for(select=select, backend="cpu")
    before = fit(dataset(X, y), train, method)[0]
    changed = dataset(np.where(train[:, None], X, 99), np.where(train, y, 1 - y))
    after = fit(changed, train, method)[0]
    np.testing.assert_array_equal(before(X), after(X))
    assert before.threshold == after.threshold


def test_scores_are_calibrated_and_the_threshold_keeps_its_sensitivity_on_new_rows(monkeypatch):
    monkeypatch.setattr("gpufeat.learn.fitting.TUNING_ROWS", 600)
    (X, y), (unseen, truth) = ring(3000), ring(4000, 1)
    method = method_for(classifier="svm", sensitivity=0.9, backend="cpu")
    predictor = fit(dataset(X, y), np.ones(3000, bool), method)[0]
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
        return blend.fit_all(balanced(*rows), choices)[0].members[1].weights

    np.testing.assert_allclose(line(2), line(1), atol=1e-3)
