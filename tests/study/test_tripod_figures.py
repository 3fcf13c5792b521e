"""The figures of probabilities and of outcomes, each against an independent implementation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from gpufeat.study.metrics import Graded, Scored


def risks(draw, patients=150, copies=2):
    """Scores whose true calibration slope is 0.5. A patient's images share the label."""
    log_odds = draw.normal(-1, 1.5, patients)
    groups = np.repeat(np.arange(patients), copies)
    labels = 1 * (draw.random(patients) < expit(log_odds))[groups]
    return labels, expit(2 * log_odds[groups] + 0.01 * draw.normal(size=len(groups))), groups


def scored(labels, scores, groups):
    return Scored.of(labels, groups, scores[None], 1 * (scores[None] >= 0.5))


@pytest.mark.parametrize("seed", range(3))
def test_calibration_and_its_clustered_errors_match_statsmodels(seed):
    labels, scores, groups = risks(np.random.default_rng(seed))
    found = scored(labels, scores, groups).estimates
    assert found["brier"].value == pytest.approx(metrics.brier_score_loss(labels, scores))
    family, log_odds = sm.families.Binomial(), logit(np.clip(scores, 1e-6, 1 - 1e-6))
    models = {
        "calibration_slope": sm.GLM(labels, sm.add_constant(log_odds), family),
        "calibration_intercept": sm.GLM(labels, np.ones(len(labels)), family, offset=log_odds),
    }
    for name, model in models.items():
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
        assert found[name].value == pytest.approx(fit.params[-1], abs=1e-6)
        assert np.linalg.norm(found[name].influence) == pytest.approx(fit.bse[-1], rel=1e-4)


def test_what_cannot_be_estimated_is_undefined():
    labels, groups = np.arange(40) % 2, np.arange(40)
    apart = scored(labels, 0.2 + 0.2 * labels, groups).figures()
    assert apart["calibration_slope"]["value"] is apart["ppv"]["value"] is None
    assert apart["calibration_intercept"]["value"] > 0
    calls = scored(labels, 1.0 * (groups < 20), groups).figures()
    assert (calls["brier"]["value"], calls["calibration_intercept"]["value"]) == (0.5, None)
    logits = scored(labels, np.linspace(-1, 1, 40), groups)
    assert logits[groups >= 20].figures()["brier"]["value"] is None


def grades(draw, patients=60, copies=2):
    hidden = draw.normal(size=(2, patients))
    groups = np.repeat(np.arange(patients), copies)
    truth = np.clip(np.round(2 + 1.3 * hidden[0]), 0, 4)[groups]
    noise = 0.6 * hidden[1][groups] + 0.2 * draw.normal(size=len(groups))
    return truth, (2 + 0.8 * hidden[0][groups] + noise).round(1), groups


def outcome_estimates(truth, predicted, groups):
    continuous, ordinal = (
        Graded.of_values(truth, groups, predicted[None], levels).estimates
        for levels in ((), range(5))
    )
    return continuous | ordinal


@pytest.mark.parametrize("seed", range(3))
def test_figures_of_an_outcome_match_scipy_and_scikit_learn_with_ties(seed):
    truth, predicted, groups = grades(np.random.default_rng(seed))
    nearest = abs(predicted[:, None] - np.arange(5)).argmin(axis=1)
    found = outcome_estimates(truth, predicted, groups)
    assert {name: one.value for name, one in found.items()} == pytest.approx(
        {
            "spearman": stats.spearmanr(truth, predicted).statistic,
            "mae": metrics.mean_absolute_error(truth, predicted),
            "r2": metrics.r2_score(truth, predicted),
            "kappa": metrics.cohen_kappa_score(truth, nearest, weights="quadratic"),
        }
    )


def test_a_groups_influence_on_an_outcomes_figure_is_what_leaving_it_out_changes():
    truth, predicted, groups = grades(np.random.default_rng(0), 1000)
    whole = outcome_estimates(truth, predicted, groups)
    for group in range(5):
        kept = groups != group
        for name, one in outcome_estimates(truth[kept], predicted[kept], groups[kept]).items():
            change = whole[name].value - one.value
            assert change == pytest.approx(whole[name].influence[group], rel=0.03, abs=3e-6)


@pytest.mark.parametrize(
    ("sample", "estimate"),
    [(risks, lambda *rows: scored(*rows).estimates), (grades, outcome_estimates)],
    ids=["probabilities", "outcome"],
)
def test_intervals_cover_although_each_patient_has_four_images(sample, estimate):
    draw = np.random.default_rng(0)
    truth = estimate(*sample(draw, 100_000, 1))
    studies = [estimate(*sample(draw, 100, 4)) for _ in range(200)]
    for name, true in truth.items():
        assert np.mean([one[name].low <= true.value <= one[name].high for one in studies]) > 0.91
