"""Boosted trees, against their definition and against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import ExtraTreeRegressor

from gpufeat.learn.boosting import fit_boosted_trees, grow_tree
from gpufeat.learn.trees import Trees
from tests.learn.sets import balanced


def test_boosting_learns_a_curve_as_well_as_scikit_learns():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(3000, 20)).astype(np.float32)
    y = (X[:, 0] ** 2 + X[:, 2] + draw.normal(size=3000) / 2 > 2).astype(int)
    ours = fit_boosted_trees(balanced(X[:2000], y[:2000]), 200)(X[2000:])
    theirs = HistGradientBoostingClassifier().fit(X[:2000], y[:2000]).decision_function(X[2000:])
    reference = roc_auc_score(y[2000:], theirs)
    assert roc_auc_score(y[2000:], ours) > reference - 0.03 > 0.9


def test_leaves_hold_weighted_means_and_fit_as_well_as_scikit_learns():
    draw = np.random.default_rng(0)
    X = draw.integers(2**16, size=(1600, 50), dtype=np.uint16)
    rows, weights = np.arange(0, 1600, 2), draw.uniform(0.1, 3, 800)
    targets = X[rows, :10].sum(axis=1) / 2**16 - 5
    errors = []
    for seed in range(40):
        tree, leaves = grow_tree(X.T.copy(), rows, targets, weights, draw)
        np.testing.assert_array_equal(Trees.of([tree])(X), tree.value[leaves])
        assert len(set(leaves)) == 20
        for leaf in set(leaves):
            own = leaves[rows] == leaf
            assert own.sum() >= 10
            mean = np.average(targets[own], weights=weights[own])
            assert tree.value[leaf] == pytest.approx(mean, abs=1e-6)
        theirs = ExtraTreeRegressor(
            max_leaf_nodes=20, max_features=0.12, min_samples_leaf=10, random_state=seed
        ).fit(X[rows], targets, weights)
        fits = tree.value[leaves[rows]], theirs.predict(X[rows])
        errors.append([weights @ (fit - targets) ** 2 for fit in fits])
    ours, reference = np.mean(errors, axis=0)
    assert ours == pytest.approx(reference, rel=0.05)


def test_the_one_column_that_varies_is_found_and_none_gives_one_score():
    X, y = np.full((400, 30), 7, np.float32), np.arange(400) % 2
    assert np.ptp(fit_boosted_trees(balanced(X, y), 3)(X)) == 0
    X[:, 17] += y
    assert roc_auc_score(y, fit_boosted_trees(balanced(X, y), 1)(X)) == 1
