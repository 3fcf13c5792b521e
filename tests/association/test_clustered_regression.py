import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, stats

from gpufeat.association.clustered_regression import Design, regressions
from gpufeat.association.effects import predictor, scored


def unadjusted(responses, outcome, groups):
    return regressions(pd.DataFrame(responses), outcome, np.empty((len(groups), 0)), groups)


def by_the_book(response, design, groups):
    """The last coefficient, with its CR2 error and degrees of freedom from whole matrices."""
    fit = sm.WLS(response, design, 1 / np.bincount(groups)[groups]).fit()
    inverse = np.linalg.pinv(fit.model.wexog)
    maker = np.eye(len(groups)) - fit.model.wexog @ inverse
    parts = np.array(
        [
            maker[:, rows] @ linalg.inv(linalg.sqrtm(maker[np.ix_(rows, rows)])) @ inverse[-1, rows]
            for rows in (groups == group for group in np.unique(groups))
        ]
    )
    roots = np.linalg.eigvalsh(parts @ parts.T)
    error = linalg.norm(parts @ fit.model.wendog)
    return fit.params[-1], error, roots.sum() ** 2 / (roots**2).sum()


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_whole_matrices(seed):
    draw = np.random.default_rng(seed)
    groups = draw.permutation(np.repeat(np.arange(14), draw.integers(1, 9, 14)))
    outcome, covariates = draw.normal(size=len(groups)), draw.normal(size=(len(groups), 2))
    response = draw.normal(size=len(groups)) * outcome**2  # so that the sandwich is the wider
    response[:5] = np.nan
    row = regressions(pd.DataFrame({"a": response}), outcome, covariates, groups).loc["a"]
    design = np.column_stack([np.ones(len(groups)), covariates, outcome])
    effect, error, freedom = by_the_book(response[5:], design[5:], groups[5:])
    assert row["effect"] == pytest.approx(effect)
    assert (row["low"], row["high"]) == pytest.approx(
        stats.t.interval(0.95, freedom, effect, error)
    )
    assert row["p"] == pytest.approx(2 * stats.t.sf(abs(effect) / error, freedom))


def test_two_equal_classes_of_single_images_get_students_test():
    draw = np.random.default_rng(0)
    outcome, values = np.arange(16) % 2, draw.normal(size=(16, 20))
    table = unadjusted(values + outcome[:, None], outcome, np.arange(16))
    student = stats.ttest_ind(values[1::2] + 1, values[::2]).pvalue
    assert (table["p"] >= student * (1 - 1e-9)).all()
    assert np.isclose(table["p"], student).sum() >= 5
    assert table["q"].to_numpy() == pytest.approx(stats.false_discovery_control(table["p"]))


def test_copies_within_a_group_add_nothing():
    draw = np.random.default_rng(0)
    outcome, values = draw.normal(size=30), draw.normal(size=(30, 5))
    rows = np.repeat(np.arange(30), draw.integers(1, 40, 30))
    once = unadjusted(values, outcome, np.arange(30))
    pd.testing.assert_frame_equal(unadjusted(values[rows], outcome[rows], rows), once)


@pytest.mark.parametrize("likeness", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("sizes", "positive"),
    [([20] * 8, 4), ([200, 100, 50, *[5] * 7, *[1] * 20], 10), ([1, 2, 3] * 60, 5)],
    ids=["few groups", "uneven groups", "a rare class"],
)
def test_few_false_alarms(sizes, positive, likeness):
    """Half of the features are 0 in most images."""
    draw = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    outcome = (draw.permutation(len(sizes)) < positive)[groups]
    values = likeness * draw.normal(size=(len(sizes), 2000))[groups]
    values += (1 - likeness) * draw.normal(size=values.shape)
    values[:, ::2] = np.maximum(values[:, ::2], values.std())
    p = unadjusted(values, predictor(outcome), groups)["p"].dropna()
    assert 0.005 < (p < 0.05).mean() < 0.06
    assert (p < 0.001).mean() < 0.003


def test_intervals_cover_a_true_effect_and_find_it():
    draw = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 3)
    outcome = groups % 2
    values = draw.normal(size=(100, 1000))[groups] + draw.normal(size=(300, 1000))
    table = unadjusted(values + outcome[:, None], outcome, groups)
    assert 0.94 < ((table["low"] < 1) & (table["high"] > 1)).mean() < 0.99
    assert (table["q"] < 0.05).mean() > 0.95


def test_what_cannot_be_tested_is_nan_and_no_part_of_q():
    draw = np.random.default_rng(0)
    outcome = np.arange(40) % 2
    values = pd.DataFrame({"usual": draw.normal(size=40), "constant": 3.0, "empty": np.nan})
    values["of one class"] = values["usual"].where(outcome == 1)
    values["of one case"] = values["usual"].where((outcome == 1) | (values.index == 0))
    table = unadjusted(scored(values), outcome, np.arange(40))
    assert table.drop("usual").isna().all(axis=None)
    assert table.at["usual", "q"] == table.at["usual", "p"]


def test_a_covariate_may_be_the_group_itself():
    draw = np.random.default_rng(0)
    groups = np.repeat(np.arange(6), 10)
    assert Design.of(draw.normal(size=60), np.eye(6)[groups], groups).freedom > 3
    assert Design.of(groups % 2, np.eye(6)[groups], groups) is None
