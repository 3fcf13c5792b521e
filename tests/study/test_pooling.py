"""Figures that uneven folds and tiny sites cannot distort."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

from gpufeat import GpufeatError, calibrate, compare, evaluate, train
from gpufeat.cohort.folds import assign_folds
from gpufeat.study.metrics import Scored
from gpufeat.study.pooling import can_pool
from tests.tables import study, table_of

QUICK = {"classifier": "logistic", "backend": "cpu", "workers": 1}


def value(result, name="auc"):
    return result.metrics["figures"][name]["value"]


def uneven(signal=0.5):
    """One patient has most of the nevi, and another most of the melanomas."""
    sizes = [(300, 4), (4, 60), *[(5, 3)] * 8]
    patient = np.repeat(np.arange(10), np.sum(sizes, axis=1))
    positive = np.concatenate([np.repeat([False, True], size) for size in sizes])
    values = np.random.default_rng(0).normal(size=(len(patient), 3)) + signal * positive[:, None]
    table = table_of(values)
    labels = pd.DataFrame({"id": table["id"], "dx": np.where(positive, "mel", "nv")})
    return table, labels.assign(patient_id=[f"P{n}" for n in patient], fold=patient % 3)


@pytest.mark.parametrize(
    "design",
    [{"folds": 3}, {"folds": 3, "repeats": 2}, {"split": "fold"}, {"folds": 3, "multiclass": True}],
    ids=str,
)
def test_uneven_patients_get_the_mean_of_the_folds(design):
    result = evaluate(*uneven(), **QUICK | design)
    rows = result.predictions.rename(columns={"score_mel": "score"})
    rows["label"] = rows["label"].isin([1, "mel"])
    own = [roc_auc_score(f["label"], f["score"]) for _, f in rows.groupby(["repeat", "fold"])]
    assert value(result) == pytest.approx(np.mean(own))
    assert roc_auc_score(rows["label"], rows["score"]) < 0.5 < 0.6 < value(result)
    assert "mean of the folds" in result.metrics["cautions"][0]


def test_train_and_compare_average_the_folds_too():
    weak, strong = (evaluate(*uneven(s), folds=k, **QUICK) for s, k in ((0.5, 3), (1.5, 4)))
    about = train(*uneven(), folds=3, **QUICK).about
    assert about["figures"] == weak.metrics["figures"] and about["averaging"]
    found = compare(weak, strong).set_index("figure")["difference"]
    assert found["auc"] == pytest.approx(value(strong) - value(weak))


@pytest.mark.parametrize(("positives", "rows", "folds"), [(35, 140, 10), (15, 90, 10), (10, 30, 3)])
def test_stratified_folds_are_pooled(positives, rows, folds):
    labels = (np.arange(rows) < positives).astype(int)
    assert can_pool(labels, [assign_folds(labels, np.arange(rows), folds, 0)])


def test_the_mean_of_tiny_folds_has_honest_intervals():
    draw, labels, folds = np.random.default_rng(0), np.tile([1, 0, 0, 0], 8), np.arange(32) // 4
    true_auc, covered, differing = ndtr(1 / np.sqrt(2)), [], []
    for _ in range(100):
        one, other = (
            Scored.of(labels, np.arange(32), scores, 1 * (scores > 0.5), parts=folds)
            for scores in draw.normal(size=(2, 1, 32)) + labels
        )
        figures = one.figures()
        covered.append(figures["auc"]["low"] <= true_auc <= figures["auc"]["high"])
        differing.append(one.less(other, False)["auc"]["p"] < 0.05)
    assert np.mean(covered) >= 0.93 and np.mean(differing) <= 0.09
    assert figures["pr_auc"]["value"] is None


def test_given_folds_of_one_class_each_are_refused():
    table, labels = study(60)
    labels["fold"] = 2 * (labels.index % 2) + (labels["dx"] == "mel")
    with pytest.raises(GpufeatError, match="No fold has images of two classes"):
        evaluate(table, labels, split="fold", progress=pytest.fail, **QUICK)


def test_tiny_sites_are_named_and_not_averaged():
    table, labels = study(123)
    labels["site"] = ["north"] * 60 + ["south"] * 60 + ["west"] * 3
    labels.loc[120:, "dx"], labels.loc[122, "site"] = ["mel", "nv", "mel"], "east"
    result = evaluate(table, labels, leave_out="site", **QUICK)
    rows = result.predictions
    assert list(rows["site"]) == list(labels["site"])
    recalls = rows[:120].groupby(["label", "site"])["predicted"].mean()
    assert value(result, "sensitivity") == pytest.approx(recalls[1].mean())
    assert value(result, "balanced_accuracy") == pytest.approx(
        (recalls[1] + 1 - recalls[0]).mean() / 2
    )
    assert result.metrics["figures"]["specificity_at_95_sensitivity"]["low"] == 0
    assert "east (1 image), west (2 images)" in result.metrics["averaging"][0]


def test_calibration_needs_labels_that_the_model_predicts():
    model = train(*study(), folds=2, **QUICK)
    table, labels = study(seed=1, prefix="new")
    with pytest.raises(GpufeatError, match=r"(?s)no better than chance.*may be reversed"):
        calibrate(model, table, labels.replace({"mel": "nv", "nv": "mel"}))
    with pytest.raises(GpufeatError, match="no better than chance"):
        calibrate(model, table, labels.assign(dx=np.roll(labels["dx"], 7)))


@pytest.mark.parametrize("older", [False, True])
def test_archives_that_both_number_their_files_do_not_pair(older, tmp_path):
    def report(name, archive, seed=0):
        positive = np.arange(40) < 15
        values = np.random.default_rng(seed).normal(size=(40, 2)) + positive[:, None]
        table = table_of(values, [str(n + 1) for n in range(40)], prefix=archive)
        labels = pd.DataFrame({"id": table["id"], "dx": np.where(positive, "mel", "nv")})
        result = evaluate(table, labels, folds=2, **QUICK)
        metrics = {k: v for k, v in result.metrics.items() if not older or k != "numbered_files"}
        (tmp_path / name).mkdir()
        result.predictions.to_csv(tmp_path / name / "predictions.csv", index=False)
        (tmp_path / name / "metrics.json").write_text(json.dumps(metrics))
        return tmp_path / name

    first, second, other = report("1", "a"), report("2", "a", 1), report("3", "b", 2)
    assert compare(first, second).attrs["images"] == 40
    with pytest.raises(GpufeatError, match="same_images"):
        compare(first, other)
    assert compare(first, other, same_images=True).attrs["images"] == 40
