"""Judging the scores of a model that was trained elsewhere."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gpufeat
from gpufeat import GpufeatError
from tests.cohort.test_cohort import QUICK, with_copies_in_two_parts
from tests.tables import study


def test_outside_scores_with_and_without_repeated_lesions(tmp_path):
    table, labels = with_copies_in_two_parts()
    truth = (labels["dx"] == "mel").to_numpy()
    scores = np.random.default_rng(0).random(40)
    scores[:5] = truth[:5]  # what was trained on is known by heart
    test = np.r_[:5, 25:40]
    file = tmp_path / "scores.csv"
    pd.DataFrame({"image": table["id"][test], "p": scores[test]}).to_csv(file, index=False)
    result = gpufeat.evaluate(table, labels, scores=file, split="split")
    both, figures = result.metrics["with_repeats"], result.metrics["figures"]
    assert (both["images"], both["repeats"]) == (20, 5)
    assert both["figures"]["auc"]["value"] == pytest.approx(
        roc_auc_score(truth[test], scores[test])
    )
    assert figures["auc"]["value"] == pytest.approx(roc_auc_score(truth[25:], scores[25:]))
    assert figures["accuracy"]["value"] == pytest.approx(((scores >= 0.5) == truth)[25:].mean())
    assert result.predictions["score"].tolist() == pytest.approx(scores[25:], abs=0)
    assert "With and without" in gpufeat.write_report(result, tmp_path / "report").read_text()
    with pytest.raises(GpufeatError, match="no score for 20 of the 40"):
        gpufeat.evaluate(table, labels, scores=file)


def test_scores_on_any_scale_and_their_comparison(tmp_path):
    table, labels = study(90)
    scores = pd.DataFrame({"id": table["id"], "logit": 10 * table["glcm_0"]})
    result = gpufeat.evaluate(table, labels, scores=scores)
    auc = roc_auc_score(labels["dx"] == "mel", scores["logit"])
    assert result.metrics["figures"]["auc"]["value"] == pytest.approx(auc)
    assert result.metrics["figures"]["sensitivity"]["value"] is None
    gpufeat.write_report(result, tmp_path)
    ours = gpufeat.evaluate(table, labels, folds=3, **QUICK)
    found = gpufeat.compare(tmp_path, ours).set_index("figure")["difference"]
    assert found["auc"] == pytest.approx(ours.metrics["figures"]["auc"]["value"] - auc)
    cut = gpufeat.evaluate(table, labels, scores=scores, threshold=6).metrics["figures"]
    assert cut["sensitivity"]["value"] == (scores["logit"][labels["dx"] == "mel"] >= 6).mean()
    with pytest.raises(GpufeatError, match="nothing is fitted"):
        gpufeat.evaluate(table, labels, scores=scores, classifier="rf")
    with pytest.raises(GpufeatError, match="score_column='logit'"):
        gpufeat.evaluate(table, labels, scores=scores.assign(loss=0.5))


def test_the_labels_beside_the_scores_are_never_taken_for_them():
    table, labels = study(30)
    file = table[["id"]].assign(truth=1 * (labels["dx"] == "mel"), p=np.arange(30) / 30)
    with pytest.raises(gpufeat.OpenQuestions) as stop:
        gpufeat.evaluate(table, labels, scores=file)
    answered = gpufeat.evaluate(table, labels, scores=file, **stop.value.keywords)
    assert answered.predictions["score"].equals(file["p"])
    with pytest.raises(GpufeatError, match=r"must hold numbers, but it has '0\.5 approx'"):
        gpufeat.evaluate(table, labels, scores=table[["id"]].assign(p=[*"1" * 29, "0.5 approx"]))


def test_scores_for_each_class(tmp_path):
    table, labels = study(90)
    labels["dx"] = ["nv", "mel", "bcc"] * 30
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 90)
    scores = pd.DataFrame(chances, columns=["score_NV", "score_melanoma", "score_bcc"])
    result = gpufeat.evaluate(table, labels, scores=scores.assign(id=table["id"]), multiclass=True)
    expected = roc_auc_score(np.arange(90) % 3, chances, multi_class="ovr")
    assert result.metrics["figures"]["auc"]["value"] == pytest.approx(expected)
    assert result.predictions["score_mel"].tolist() == chances[:, 1].tolist()
    assert gpufeat.write_report(result, tmp_path).exists()


@pytest.mark.parametrize("header", ["score_{}", "{}", "{}_prob"])
def test_a_call_of_a_class_that_no_image_has_is_an_error(header, tmp_path):
    table, labels = study(90)
    labels["dx"] = ["nv", "mel", "bcc"] * 30
    chances = np.random.default_rng(0).dirichlet([1] * 4, 90)
    names = [header.format(name) for name in ("nevus", "MEL", "bcc", "df")]
    scores = pd.DataFrame(chances, columns=names).assign(id=table["id"], epoch=3)
    result = gpufeat.evaluate(table, labels, scores=scores, multiclass=True)
    right = np.mean(chances.argmax(axis=1) == np.arange(90) % 3)
    assert result.metrics["figures"]["balanced_accuracy"]["value"] == pytest.approx(right)

    gpufeat.write_report(result, tmp_path)
    spelt_out = labels.replace({"mel": "Melanoma"})
    ours = gpufeat.evaluate(table, spelt_out, folds=3, multiclass=True, **QUICK)
    found = gpufeat.compare(tmp_path, ours).set_index("figure")["difference"]
    for name, difference in found.items():
        before, after = (one.metrics["figures"][name]["value"] for one in (result, ours))
        assert difference == pytest.approx(after - before)


def test_the_scores_of_the_negative_class_are_not_taken_for_the_positive_ones():
    table, labels = study(90, signal=3)
    chance = 1 / (1 + np.exp(-table["glcm_0"]))
    both = table[["id"]].assign(p_benign=1 - chance, p_melanoma=chance)
    with pytest.raises(gpufeat.OpenQuestions, match="score_column='p_melanoma'"):
        gpufeat.evaluate(table, labels, scores=both)
    with pytest.raises(GpufeatError, match=r"p.benign.* another class than melanoma"):
        gpufeat.evaluate(table, labels, scores=both[["id", "p_benign"]])
    unnamed = gpufeat.evaluate(table, labels, scores=table[["id"]].assign(output=1 - chance))
    assert "scores are reversed" in " ".join(unnamed.metrics["cautions"])


@pytest.mark.parametrize("subset", [{"drop": "duplicates"}, {"where": "first == 1"}])
def test_a_lesion_in_two_folds_is_a_leak_although_only_one_of_its_images_counts(subset):
    table, labels = study(60, copies=2)
    fold = np.arange(120) // 2 % 4
    fold[1:20:2] = (fold[1:20:2] + 1) % 4
    labels = labels.assign(fold=fold, first=[1, 0] * 60)
    scores = table[["id"]].assign(score=table["glcm_0"])
    found = gpufeat.evaluate(table, labels, scores=scores, split="fold", **subset).metrics
    assert (found["with_repeats"]["repeats"], found["counts"]["images"]) == (10, 50)


def test_the_scores_of_one_fold_need_nothing_of_the_others():
    table, labels = study(90)
    labels["fold"] = np.arange(90) % 3
    scores = table[["id"]].assign(score=table["glcm_0"])[::3]
    found = gpufeat.evaluate(table, labels, scores=scores, split="fold", where="fold == 0")
    auc = roc_auc_score(labels["dx"][::3] == "mel", scores["score"])
    assert found.metrics["figures"]["auc"]["value"] == pytest.approx(auc)


def test_subgroups_by_table():
    table, labels = study(90)
    scores = table[["id"]].assign(score=table["glcm_0"])
    found = gpufeat.evaluate([table[:30], table[30:]], labels, scores=scores, by="table").metrics
    sizes = {row["name"]: row["images"] for row in found["subgroups"]["table"]}
    assert sizes == {"table 1": 30, "table 2": 60}


def with_three_parts():
    table, labels = study(240)
    labels["split"] = ["train", "val", "test", "test"] * 60
    return table, labels, table[["id"]].assign(score=1 / (1 + np.exp(-table["glcm_0"])))


def test_a_sensitivity_is_set_on_the_validation_images_alone():
    table, labels, scores = with_three_parts()
    options = {"split": "split", "sensitivity": 0.9}
    cut = gpufeat.evaluate(table, labels, scores=scores, **options).metrics["threshold"]
    own = scores["score"][(labels["split"] == "val") & (labels["dx"] == "mel")].sort_values()
    assert (own >= cut).mean() >= 0.9 > (own >= cut).mean() - 1 / len(own)
    changed = scores.assign(score=scores["score"].where(labels["split"] == "val", 0.5))
    assert gpufeat.evaluate(table, labels, scores=changed, **options).metrics["threshold"] == cut

    with pytest.raises(GpufeatError, match="60 of the 60 validation images"):
        gpufeat.evaluate(table, labels, scores=scores[labels["split"] == "test"], **options)
    for lacking in ({"labels": labels.replace({"val": "train"})}, {"split": None}):
        with pytest.raises(GpufeatError, match="never on the test images"):
            gpufeat.evaluate(table, scores=scores, **{"labels": labels} | options | lacking)
    with pytest.raises(GpufeatError, match="Leave out `threshold`"):
        gpufeat.evaluate(table, labels, scores=scores, threshold=0.3, **options)


def test_compare_says_when_thresholds_were_chosen_differently():
    table, labels, scores = with_three_parts()
    ours = gpufeat.evaluate(table, labels, split="split", sensitivity=0.9, **QUICK)
    fixed, aimed = (
        gpufeat.evaluate(table, labels, split="split", scores=scores, sensitivity=aim)
        for aim in (None, 0.9)
    )
    (note,) = gpufeat.compare(ours, fixed).attrs["notes"]
    assert "90% sensitivity" in note and "fixed at 0.5" in note
    assert "notes" not in gpufeat.compare(ours, aimed).attrs


@pytest.mark.parametrize("design", [{"split": "split"}, {"folds": 2}], ids=str)
def test_an_input_that_knows_its_training_images_by_heart_is_pointed_out(design):
    table, labels, honest = with_three_parts()
    known = (labels["split"] == "train") * np.where(labels["dx"] == "mel", 0.5, -0.5)
    for scores, pointed_out in (
        (honest, False),
        (honest.assign(score=honest["score"] + known), True),
    ):
        cautions = gpufeat.evaluate(table, labels, extra=scores, **QUICK | design).metrics[
            "cautions"
        ]
        assert any("out-of-fold" in line for line in cautions) == pointed_out


def test_an_infinite_score_is_called_that():
    table, labels = study(30)
    scores = table[["id"]].assign(logit=[np.inf, *table["glcm_0"][1:]])
    with pytest.raises(GpufeatError, match="img00000 is infinite"):
        gpufeat.evaluate(table, labels, scores=scores)


def test_a_leak_is_measured_or_said_to_be_unchecked():
    table, labels = study(60, 2)
    labels["split"] = np.where(np.arange(120) % 6 == 0, "train", "test")
    test = table[labels["split"] == "test"]
    options = {"scores": test[["id"]].assign(score=test["glcm_0"]), "split": "split"}
    found = gpufeat.evaluate(test, labels, **options).metrics
    change = found["with_repeats"]["figures"]["auc"]["value"] - found["figures"]["auc"]["value"]
    assert f"20 leaked images would change the AUC by {change:+.3f}" in found["conclusions"][0]
    assert "lesion ids" in found["cautions"][0]
    blind = gpufeat.evaluate(test, labels.drop(columns="lesion_id"), **options).metrics
    assert blind["with_repeats"]["repeats"] is None
    assert "not checked" in blind["cautions"][0] and "were found" not in blind["methods"]["text"]
