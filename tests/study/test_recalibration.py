import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gpufeat
from gpufeat import GpufeatError
from gpufeat.io.tables import write_table
from gpufeat.study.recalibration import recalibrated
from tests.cli.test_tools import run
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}


def clinic(lesions, seed=1):
    """Its camera lowers every value."""
    table, labels = study(lesions, seed=seed, prefix=f"clinic{seed}-")
    table[list(table.filter(like="glcm_"))] -= 1
    return table, labels


@pytest.fixture(scope="module")
def model():
    return gpufeat.train(*study(200), sensitivity=0.9, **QUICK)


def test_the_order_stays_and_the_scale_is_mended(model, tmp_path):
    gpufeat.calibrate(model, *clinic(300)).save(tmp_path / "model")
    table, labels = clinic(1500, seed=2)
    with pytest.warns(UserWarning, match="training images"):
        before = model.predict(table)
    after, positive = gpufeat.load_model(tmp_path / "model").predict(table), labels["dx"] == "mel"
    assert roc_auc_score(positive, after["score"]) == roc_auc_score(positive, before["score"])
    assert before["predicted"][positive].mean() < 0.6 < 0.83 < after["predicted"][positive].mean()
    assert after["score"].mean() == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize("positives", [10, 20])
def test_the_sensitivity_holds_on_average_with_few_positives(model, positives):
    table, labels = clinic(3000)
    values, truth = table[model.columns].to_numpy(), (labels["dx"] == "mel").to_numpy(int)
    draw, reached = np.random.default_rng(0), []
    for _ in range(100):
        rows = np.r_[*(draw.choice(np.flatnonzero(truth == k), positives) for k in (0, 1))]
        new = recalibrated(model.predictor, values[rows], truth[rows], 0.9)
        reached.append(new.calls(new(values[truth == 1])).mean())
    assert np.mean(reached) == pytest.approx(0.9, abs=0.025)


def test_the_command_leaves_out_what_was_seen_and_remembers_the_rest(model, tmp_path):
    table, labels = clinic(90)
    labels.loc[0, "lesion_id"], table.loc[1, "qc_no_lesion"] = "img-lesion5", 1
    write_table(table, tmp_path / "t.parquet")
    labels[:60].to_csv(tmp_path / "l.csv", index=False)
    model.save(tmp_path / "old")
    given = "calibrate", tmp_path / "old", tmp_path / "t.parquet", "--labels", tmp_path / "l.csv"
    printed = run(*given, "--sensitivity", 0.8, "-o", tmp_path / "new")
    assert "out 1 image (sharing" in printed and "calibrated on 58 further" in printed
    result = gpufeat.evaluate(table, labels, model=tmp_path / "new")
    assert result.metrics["overlapping"] == 59 and result.method.sensitivity == 0.8
    assert "calibrated on 58 more" in result.metrics["methods"]["text"]
    with pytest.raises(GpufeatError, match="one of the inputs"):
        run(*given, "-o", tmp_path / "old", "--overwrite")


def test_too_few_cases_and_another_question_are_stops(model):
    with pytest.raises(GpufeatError, match="positive has 4 of 6"):
        gpufeat.calibrate(model, *clinic(12))
    with pytest.raises(GpufeatError, match="positive has 10 of 19"):
        gpufeat.calibrate(model, *clinic(30), sensitivity=1)
    with pytest.raises(GpufeatError, match="a share above 0"):
        gpufeat.calibrate(model, *clinic(30), sensitivity=90)
    with pytest.raises(GpufeatError, match="define the classes differently"):
        gpufeat.calibrate(model, *clinic(60), positive="nv")


def test_several_classes_with_a_further_input():
    def three(table, labels):
        dx = labels["dx"].where(table["glcm_4"] < table["glcm_4"].quantile(0.7), "bcc")
        return table, labels.assign(dx=dx, age=40 + 9 * table["glcm_0"] + labels.index % 30)

    model = gpufeat.train(*three(*study(200)), multiclass=True, extra="age", **QUICK)
    table, labels = three(*clinic(200))
    new = gpufeat.calibrate(model, table, labels)
    means = new.predict(table, extra=labels[["image_id", "age"]]).filter(like="score_").mean()
    shares = pd.get_dummies(labels["dx"]).mean()[new.classes]
    np.testing.assert_allclose(means, shares, atol=0.02)
    with pytest.raises(GpufeatError, match="bcc has 0 of 5"):
        gpufeat.calibrate(model, table, labels[labels["dx"] != "bcc"])
    with pytest.raises(GpufeatError, match="needs two classes"):
        gpufeat.calibrate(model, table, labels, sensitivity=0.9)
