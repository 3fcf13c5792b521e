"""Training that starts from a model of other archives."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gpufeat import GpufeatError, evaluate, load_model, train
from gpufeat.learn.contributions import Explainer, families_of, log_odds
from gpufeat.learn.fitting import Dataset, fit
from tests.learn.sets import method_for
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 3, "backend": "cpu", "workers": 1}
WEAK = {"columns": 40, "signal": 0.9}


@pytest.fixture(scope="module")
def first():
    return train(*study(600, prefix="public", **WEAK), **QUICK)


def clinic(lesions=45, seed=1, **options):
    return study(lesions, seed=seed, prefix=f"clinic{seed}x", **WEAK | options)


def test_the_new_model_beats_the_local_one_and_needs_no_other_file(first, tmp_path):
    first.save(tmp_path / "first")
    adapted = train(*clinic(), extra=tmp_path / "first", **QUICK)
    adapted.save(tmp_path / "new")
    (tmp_path / "first").unlink()
    new, truth = clinic(600, 2)
    scores = load_model(tmp_path / "new").predict(new)["score"]
    local = train(*clinic(), **QUICK).predict(new)["score"]
    np.testing.assert_array_equal(scores, adapted.predict(new)["score"])
    ill = truth["dx"] == "mel"
    assert roc_auc_score(ill, scores) > roc_auc_score(ill, local) + 0.05
    assert adapted.about["first_model"]["counts"]["images"] == 600


@pytest.mark.parametrize("rows", [50, 300])
def test_the_local_images_count_by_their_number(first, rows):
    table, labels = clinic(rows)
    X, y = table[first.columns].to_numpy(), (labels["dx"] == "mel").to_numpy(int)
    data = Dataset(X, y, np.arange(rows), 0 * y, first_model=first.predictor)
    whole, _, alone = fit(data, y >= 0, method_for(classifier="logistic"))
    new = clinic(2000, 2)[0][first.columns].to_numpy()
    parts = np.transpose([one.margins(new) / one.margins(new).std() for one in alone])
    (local, other), residual, *_ = np.linalg.lstsq(parts, whole.margins(new))
    assert residual < 1e-6
    assert local / (local + other) == pytest.approx(rows / (rows + 100), abs=0.06)


def test_no_image_that_either_model_has_seen_is_a_test_image(first):
    (own, labels), (seen, known) = clinic(), study(600, prefix="public", **WEAK)
    tables, sheets = [own, seen[:20]], [labels, known[:20]]
    adapted = train(tables, sheets, extra=first, **QUICK)
    assert adapted.about["counts"]["images"] == 45
    tested = evaluate(tables, sheets, extra=first, **QUICK).predictions["id"]
    assert sorted(tested) == sorted(own["id"])
    new, truth = clinic(30, 2)
    tested = evaluate([*tables, new], [*sheets, truth], model=adapted).predictions["id"]
    assert sorted(tested) == sorted(new["id"])


def test_a_first_model_keeps_its_inputs_and_classes():
    def with_more(table, labels):
        kinds = np.where(labels["dx"] == "mel", "mel", np.where(table["glcm_4"] > 0, "bcc", "nv"))
        return table, labels.assign(dx=kinds, site=np.resize(["arm", "back", "leg"], len(table)))

    first = train(*with_more(*study(150, prefix="public")), multiclass=True, extra="site", **QUICK)
    table, labels = with_more(*study(60, seed=1))
    labels["site"] = labels["site"].replace("back", "leg")
    adapted = train(table, labels, extra=first, **QUICK)
    assert (adapted.classes, adapted.extra) == (first.classes, {"site": ["arm", "back", "leg"]})
    new, truth = with_more(*study(150, seed=2, prefix="new"))
    rows = adapted.predict(new, extra=truth[["image_id", "site"]])
    assert (rows["predicted"] == truth["dx"]).mean() > 0.7
    with pytest.raises(GpufeatError, match="need all its classes, and lack n"):
        train(table, labels[labels["dx"] != "nv"], extra=first, **QUICK)


def test_a_column_that_both_models_read_is_explained_once(first):
    model = train(*clinic(), extra=first, **QUICK)
    predictor, row = model.predictor, clinic()[0][model.columns].to_numpy()[1:2]
    assert list(families_of(predictor, model.columns)) == ["glcm"]
    effects = Explainer(predictor, model.columns, model.training).of_columns(
        predictor.scaled(row)[0]
    )
    changed = np.repeat(row, 3, axis=0)
    changed[:, 0] = model.training.at(np.c_[[0.1, 0.5, 0.9]])[:, 0]
    own, ordinary = (log_odds(predictor, predictor.scaled(x))[:, 1].mean() for x in (row, changed))
    assert effects[predictor.selected == 0, 1] == pytest.approx([own - ordinary, 0], abs=1e-6)


def test_what_cannot_be_started_from_is_refused(first, tmp_path):
    (tmp_path / "cut.model").write_bytes(b"PK")
    table, labels = clinic()
    for extra, asked, message in [
        ([first, first], {}, "takes one model"),
        (tmp_path / "cut.model", {}, "damaged"),
        (str(tmp_path / "absent.gpufeat"), {}, "There is no model"),
        (first, {"positive": "nv"}, "define the classes differently"),
        (first, {"outcome": "depth"}, "predicts classes"),
    ]:
        with pytest.raises(GpufeatError, match=message):
            train(table, labels.assign(depth=table["glcm_0"]), extra=extra, **asked, **QUICK)
    with pytest.raises(GpufeatError, match="other settings"):
        train(*clinic(size=300), extra=first, **QUICK)
    with pytest.raises(GpufeatError, match="such as glcm_8"):
        train(*clinic(columns=8), extra=first, **QUICK)
    with pytest.raises(GpufeatError, match="holds the model that it started from"):
        evaluate(table, labels, model=first, extra=first)
