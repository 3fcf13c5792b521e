from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.impute import SimpleImputer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from gpufeat import CFSSelector, FCBFSelector, FisherSelector
from gpufeat.learn.information import discretise, symmetrical_uncertainty

each_selector = pytest.mark.parametrize("selector", [FisherSelector, CFSSelector, FCBFSelector])


def columns(rows=400):
    draw = np.random.default_rng(0)
    y = np.arange(rows) % 2
    strong = 2 * y + draw.normal(size=rows)
    X = {
        "noise": draw.normal(size=rows),
        "strong": strong,
        "echo": strong + 0.8 * draw.normal(size=rows),
        "second": 2 * y + draw.normal(size=rows),
        "constant": 0.1,
        "undefined": np.nan,
    }
    return pd.DataFrame(X), y


@each_selector
def test_estimator_checks(selector):
    check_estimator(selector(), on_skip=None)


@pytest.mark.parametrize(
    ("selector", "kept"),
    [
        (FisherSelector, ["strong", "echo", "second"]),
        (CFSSelector, ["strong", "second"]),
        (FCBFSelector, ["strong", "second"]),
    ],
)
def test_in_a_pipeline_with_named_outputs(selector, kept):
    X, y = columns()
    X.loc[::50, "second"] = np.nan
    pipeline = make_pipeline(selector(), SimpleImputer(), SVC()).set_output(transform="pandas")
    assert pipeline.fit(X, y).score(X, y) > 0.85
    assert list(pipeline[0].transform(X)) == kept


@pytest.mark.parametrize("selector", [FisherSelector(99), FCBFSelector(0.68, 0.5)])
def test_the_best_column_stays_when_none_qualifies(selector):
    assert list(selector.fit(*columns()).get_feature_names_out()) == ["strong"]


@each_selector
def test_constant_columns_leave_one(selector):
    assert selector().fit(np.ones((6, 3)), [0, 1] * 3).get_support().sum() == 1


def test_fisher_by_hand():
    X = [[1], [2], [3], [6], [8], [10]]
    assert FisherSelector().fit(X, [0, 0, 0, 1, 1, 1]).scores_ == pytest.approx([(8 - 2) / (1 + 2)])


@pytest.mark.parametrize("seed", range(5))
def test_cfs_finds_the_subset_that_trying_all_does(seed):
    draw = np.random.default_rng(seed)
    y = np.arange(100) % 2
    X = draw.normal(size=(100, 6)) + draw.normal(size=(100, 1)) / 2 + np.outer(y, draw.random(6))
    r = np.abs(np.corrcoef(np.column_stack([X, y]).T))

    def merit(subset):
        k = len(subset)
        r_ff = np.mean([r[pair] for pair in combinations(subset, 2)] or 0)
        return k * r[-1, subset].mean() / np.sqrt(k + k * (k - 1) * r_ff)

    best = max((s for k in range(1, 7) for s in combinations(range(6), k)), key=merit)
    fitted = CFSSelector().fit(X, y)
    assert tuple(fitted.get_support(indices=True)) == best
    assert fitted.merit_ == pytest.approx(merit(best))


def plain_mdl_cuts(x, y):
    def bits(part):
        return entropy(np.bincount(part), base=2)

    def remaining(cut):
        return sum(side.mean() * bits(y[side]) for side in (x < cut, x >= cut))

    if len(set(x)) < 2:
        return []
    cut = min(np.unique(x)[1:], key=remaining)
    sides = x < cut, x >= cut
    delta = np.log2(3 ** len(set(y)) - 2) - len(set(y)) * bits(y)
    delta += sum(len(set(y[side])) * bits(y[side]) for side in sides)
    if bits(y) - remaining(cut) <= (np.log2(len(x) - 1) + delta) / len(x):
        return []
    return [cut, *(found for side in sides for found in plain_mdl_cuts(x[side], y[side]))]


@pytest.mark.parametrize("seed", range(8))
def test_discretising_and_uncertainty_match_plain_references(seed):
    draw = np.random.default_rng(seed)
    y = draw.integers(3, size=120)
    x = (y * seed / 2 + draw.normal(size=120)).round(1)
    codes = discretise(x, y)
    np.testing.assert_array_equal(codes, np.digitize(x, sorted(plain_mdl_cuts(x, y))))
    assert symmetrical_uncertainty(codes, y) == pytest.approx(
        normalized_mutual_info_score(codes, y)
    )
