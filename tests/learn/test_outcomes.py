"""Models of an ordinal or continuous outcome."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from gpufeat import GpufeatError, calibrate, evaluate, load_model, train
from gpufeat.io.tables import write_table
from tests.cli.test_tools import run
from tests.tables import table_of

QUICK = {"folds": 3, "backend": "cpu", "workers": 1}
GRADES = np.array(["thin", "middling", "thick"])

pytestmark = pytest.mark.usefixtures("small_searches")


def graded(rows=150, seed=0):
    """The first two columns decide most of the depth, which is skewed as thicknesses are."""
    draw = np.random.default_rng(seed)
    values = draw.normal(size=(rows, 5))
    hidden = (values[:, 0] + values[:, 1] + 0.4 * draw.normal(size=rows)) / 1.5
    table, step = table_of(values, prefix=f"set{seed}x"), np.digitize(hidden, [-0.4, 0.6])
    labels = {"depth": np.exp(hidden / 2).round(3), "grade": GRADES[step], "points": 2 * step + 1}
    return table, pd.DataFrame({"id": table["id"], **labels})


@pytest.mark.parametrize("classifier", ["blend", "svm", "rf", "logistic"])
def test_each_regressor_predicts_new_images_on_the_outcomes_scale(tmp_path, classifier):
    (table, labels), (new, truth) = graded(), graded(300, 1)
    train(table, labels, outcome="depth", classifier=classifier, **QUICK).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    rows = model.predict(new)
    assert (model.outcome, model.threshold, "predicted" in rows) == ("continuous", None, False)
    assert spearmanr(rows["score"], truth["depth"]).statistic > 0.8
    assert (rows["score"] - truth["depth"]).abs().mean() < truth["depth"].std() / 2
    assert rows["score"].min() >= labels["depth"].min()


def test_an_outcome_that_the_features_cannot_tell_gets_its_mean():
    table, labels = graded()[0], graded(seed=2)[1].assign(id=graded()[0]["id"])
    model = train(table, labels, outcome="depth", select="fisher", **QUICK)
    assert model.about["figures"]["spearman"]["value"] < 0.15
    assert model.predict(graded(seed=1)[0])["score"].std() < labels["depth"].std() / 3


def test_grades_keep_the_models_scale_in_an_archive_that_lacks_one():
    model = train(*graded(), outcome="grade", order="thin,middling,thick", **QUICK)
    assert model.levels == {"thin": 0, "middling": 1, "thick": 2}
    new, truth = graded(200, 1)
    new.loc[0, "status"] = "failed"
    rows = model.predict(new)
    assert rows.loc[0, ["score", "predicted"]].isna().all()
    assert list(rows["predicted"][1:]) == list(GRADES[rows["score"][1:].round().astype(int)])

    truth = truth[1:].query("grade != 'thin'")
    errors = rows["score"][truth.index] - truth["grade"].map(model.levels)
    figures = evaluate(new, truth, model=model).metrics["figures"]
    assert figures["mae"]["value"] == pytest.approx(errors.abs().mean())


def test_numbered_grades_keep_their_numbers():
    model = train(*graded(), outcome="points", **QUICK)
    assert model.levels == {"1": 1, "3": 3, "5": 5}
    new, truth = graded(seed=1)
    truth.loc[0, "points"] = 7  # beyond the training images'
    error = (model.predict(new)["score"] - truth["points"]).abs().mean()
    assert evaluate(new, truth, model=model).metrics["figures"]["mae"]["value"] == pytest.approx(
        error
    )


def test_an_outcome_with_two_values_is_two_classes():
    table, labels = graded()
    labels["ulcerated"] = np.where(labels["depth"] > 1, "yes", "no")
    model = train(table, labels, outcome="ulcerated", **QUICK)
    assert model.outcome is None
    assert model.about["counts"]["positive"] == (labels["depth"] > 1).sum()
    assert model.about["figures"]["auc"]["value"] > 0.9


def test_a_further_input_and_a_first_model_serve_an_outcome_too():
    first = train(*graded(300), outcome="depth", **QUICK)
    (table, labels), (new, truth) = graded(30, 1), graded(300, 2)
    table["glcm_1"] = 0.0  # so that only the first model can have learned this column
    alone, adapted = (train(table, labels, outcome="depth", extra=e, **QUICK) for e in ((), first))
    own, both = (spearmanr(m.predict(new)["score"], truth["depth"])[0] for m in (alone, adapted))
    assert both > own + 0.1

    labels["size"] = labels["depth"] + np.random.default_rng(0).normal(0, 0.3, 30)
    helped = train(table, labels, outcome="depth", extra="size", **QUICK)
    assert helped.about["figures"]["mae"]["value"] < alone.about["figures"]["mae"]["value"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"outcome": "depth", "sensitivity": 0.9}, "no use with an outcome"),
        ({"outcome": "depth", "classifier": "oneclass"}, "no use with an outcome"),
        ({"outcome": "grade"}, "no certain order"),
        ({"order": "thin,thick"}, "needs `outcome`"),
    ],
)
def test_what_has_no_meaning_for_an_outcome_is_refused(asked, message):
    with pytest.raises(GpufeatError, match=message):
        train(*graded(), **asked, **QUICK)


def test_the_commands(tmp_path):
    table, labels = graded()
    write_table(table, file := tmp_path / "t.parquet")
    labels.to_csv(tmp_path / "l.csv", index=False)
    model, order = tmp_path / "m", ("--outcome", "grade", "--order", "thin,middling,thick")
    run("train", file, "--labels", tmp_path / "l.csv", *order, "--folds", 3, "-o", model)
    run("predict", model, file, "-o", tmp_path / "scores.csv")
    assert (pd.read_csv(tmp_path / "scores.csv")["predicted"] == labels["grade"]).mean() > 0.7
    with pytest.raises(GpufeatError, match=r"`calibrate` works on .* predicts the outcome grade"):
        calibrate(model, *graded(seed=1))


def test_the_hash_of_the_data_covers_the_outcomes_values():
    table, labels = graded()
    scores = table[["id"]].assign(score=labels["depth"])
    same_halves = labels.assign(depth=labels["depth"] ** 2)
    first, second = (
        evaluate(table, own, outcome="depth", scores=scores).metrics["data_sha256"]
        for own in (labels, same_halves)
    )
    assert first != second


def test_scores_that_number_the_grades_otherwise_are_not_taken_in_silence():
    table, labels = graded()
    labels["step"] = labels["points"] // 2
    own, from_one = (table[["id"]].assign(score=labels["step"] + start) for start in (0, 1))
    words = {"outcome": "grade", "order": list(GRADES)}
    assert evaluate(table, labels, scores=own, **words).metrics["figures"]["mae"]["value"] == 0
    shrunken = from_one.assign(score=1 + from_one["score"] / 2)  # within the grades' range
    for scores in (from_one, shrunken):
        with pytest.raises(GpufeatError, match="thin is 0, middling is 1 and thick is 2"):
            evaluate(table, labels, scores=scores, **words)
    for scores in (own, from_one):
        cautions = evaluate(table, labels, scores=scores, outcome="step").metrics["cautions"]
        assert ("another scale" in " ".join(cautions)) == (scores is from_one)


def test_a_reversed_order_stops_a_models_test_and_its_adaptation():
    model = train(*graded(), outcome="grade", order=list(GRADES), **QUICK)
    table, labels = graded(seed=1)
    labels["size"] = labels["grade"].map(dict(zip(GRADES, ["a", "b", "c"], strict=True)))
    found = evaluate(table, labels, model=model, outcome="size", order="a,b,c")
    assert found.metrics["figures"]["spearman"]["value"] > 0.7
    for use in ({"model": model}, {"extra": model}):
        with pytest.raises(GpufeatError, match="in their order: thin, middling, thick"):
            evaluate(table, labels, order="thick,middling,thin", **use)
        with pytest.raises(GpufeatError, match="seems to be reversed"):
            evaluate(table, labels, outcome="size", order="c,b,a", **use)
