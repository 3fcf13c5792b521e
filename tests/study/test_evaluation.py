import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gpufeat import GpufeatError, evaluate
from gpufeat.learn.classifiers import CLASSIFIERS
from tests.tables import study

QUICK = {"folds": 3, "backend": "cpu", "workers": 1}

pytestmark = pytest.mark.usefixtures("small_searches")


def auc(result):
    return result.metrics["figures"]["auc"]["value"]


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize("select", ["none", "fisher", "cfs", "fcbf"])
def test_random_labels_score_at_chance(select, copies):
    # With 120 lesions the AUC of chance has an SD of 0.056.
    table, labels = study(120, copies, columns=100, signal=0)
    assert auc(evaluate(table, labels, select=select, **QUICK)) == pytest.approx(0.5, abs=0.15)


def test_the_same_random_labels_would_leak_without_their_lesion_ids():
    table, labels = study(120, 5, columns=100, signal=0)
    assert auc(evaluate(table, labels.drop(columns="lesion_id"), **QUICK)) > 0.9


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_finds_a_real_difference(classifier):
    assert auc(evaluate(*study(signal=2, columns=4), classifier=classifier, **QUICK)) > 0.9


def test_figures_follow_from_the_predictions_and_groups_stay_in_one_fold():
    steps = []
    result = evaluate(*study(45, 2), repeats=2, progress=lambda *step: steps.append(step), **QUICK)
    rows = result.predictions
    assert list(rows) == ["id", "label", "group", "repeat", "fold", "score", "predicted"]
    assert set(rows.groupby(["repeat", "group"])["fold"].nunique()) == {1}
    assert set(rows.groupby("id").size()) == {2}
    assert rows.groupby("id")["fold"].nunique().max() == 2
    each = [roc_auc_score(part["label"], part["score"]) for _, part in rows.groupby("repeat")]
    assert auc(result) == pytest.approx(np.mean(each))
    assert result.metrics["counts"]["with_ids"] == {"lesion": 90}
    assert steps == [(done, 6) for done in range(7)]


def test_the_seed_decides_the_result_and_the_workers_do_not(monkeypatch):
    monkeypatch.setattr("gpufeat.study.crossvalidation._ROWS_WORTH_A_PROCESS", 0)
    one, two, other = (
        evaluate(*study(), **QUICK | options).predictions
        for options in ({}, {"workers": 2}, {"seed": 1})
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert (one["fold"] != other["fold"]).any()


def test_too_few_cases_are_said_before_any_fitting():
    with pytest.raises(GpufeatError, match=r"from 4 independent groups.*`folds=4`"):
        evaluate(*study(12, copies=5), progress=pytest.fail)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivity": 95}, "such as 0.95"),
        ({"select": "lasso"}, "none, fisher, cfs, fcbf"),
        ({"by": "age"}, "no column 'age'"),
        ({"by": "lesion_id"}, "90 subgroups"),
        ({"classifier": "logistic", "backend": "cuda"}, "scikit-learn only"),
        ({"model": "any", "sensitivity": 0.9}, "tested as it was trained"),
    ],
)
def test_wrong_options_are_said_before_any_fitting(options, message):
    with pytest.raises(GpufeatError, match=message):
        evaluate(*study(), progress=pytest.fail, **options)


def test_subgroups_shortcuts_and_failures():
    table, labels = study()
    positive = labels["dx"] == "mel"
    table["width"] = np.where(positive, 1024, 600)
    table.loc[positive.idxmax(), "status"] = "failed"
    table.loc[positive.idxmin(), "qc_no_lesion"] = 1
    labels["clinic"] = ["north", "south"] * 45
    result = evaluate(table, labels, by=["clinic", "dx"], select="fisher", **QUICK)
    metrics = result.metrics

    assert metrics["shortcuts"] == {
        "image_size": 1,
        "source": pytest.approx(0.5, abs=0.2),
        "file_format": None,
        "name_pattern": None,
    }
    assert metrics["failures"] == {
        "positive": {"images": 30, "failed": 1, "no_lesion": 0},
        "negative": {"images": 60, "failed": 0, "no_lesion": 1},
    }
    north = result.predictions[result.predictions["id"].isin(labels["image_id"][::2])]
    reported = metrics["subgroups"]["clinic"][0]["figures"]["auc"]["value"]
    assert reported == pytest.approx(roc_auc_score(north["label"], north["score"]))
    melanomas = metrics["subgroups"]["dx"][0]["figures"]
    assert melanomas["auc"]["value"] is None
    assert melanomas["sensitivity"]["value"] == metrics["figures"]["sensitivity"]["value"]
    assert metrics["selected"]["glcm_0"] == 1 > metrics["selected"]["glcm_5"]
