"""The methods paragraph and the conclusions say what was done, and nothing else."""

import numpy as np
import pandas as pd
import pytest

from gpufeat import calibrate, evaluate, train
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}

pytestmark = pytest.mark.usefixtures("small_searches")


def check(metrics, said, unsaid=""):
    text = metrics["methods"]["text"]
    assert [words for words in said.split("|") if words not in text] == []
    assert [words for words in unsaid.split("|") if words and words in text] == []


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({}, "Hair was removed|median filter|frame|U-Net|rank-normalised", "mask"),
        ({"recipe": "kruk2015"}, "whole image|after Kruk|Fisher's score", "segmented|frame"),
        ({"recipe": "jaworek2016"}, "Gaussian|region growing|correlation-based", "U-Net"),
        ({"segmenter": "contrast", "clean": False}, "contrast|not cleaned", "U-Net|Hair"),
        ({"given_masks": True, "size": 0}, "given mask|kept at their size", "segmented"),
        ({"given_masks": True, "segment_missing": True}, "For 4 images|U-Net", ""),
        ({"features": "glcm"}, "8 features of the families glcm|whole image", "Jaworek"),
    ],
    ids=str,
)
def test_each_recipe_and_setting(settings, said, unsaid):
    table, labels = study(30, **settings)
    if settings.get("segment_missing"):
        table["qc_given_mask"] = 1.0 * (table.index < 4)
        table.attrs["gpufeat"]["roles"]["quality"].append("qc_given_mask")
    check(evaluate(table, labels, **QUICK).metrics, said, unsaid)


def test_settings_from_before_the_network_mean_the_contrast_segmenter():
    table, labels = study(30)
    settings = table.attrs["gpufeat"]["settings"]
    del settings["segmenter"], settings["segment_missing"]
    check(evaluate(table, labels, **QUICK).metrics, "contrast", "U-Net")


@pytest.mark.parametrize(
    ("classifier", "said", "unsaid"),
    [
        ("blend", "blend of an SVM and logistic regression", "trees|Nyström"),
        ("svm", "class-balanced SVM", "blend"),
        ("rf", "random forest", "SVM"),
        ("oneclass", "a one-class SVM", "class-balanced"),
    ],
)
def test_each_classifier(classifier, said, unsaid):
    check(evaluate(*study(30), **QUICK | {"classifier": classifier}).metrics, said, unsaid)


def test_subsets_drops_and_given_folds():
    table, labels = study(45, 2)
    labels = labels.assign(age=labels.index // 2, fold=labels.index // 2 % 3)
    options = {"where": "age >= 5", "drop": "duplicates", "split": "fold", "folds": 10}
    check(
        evaluate(table, labels, **QUICK | options).metrics,
        "age >= 5|subset: 10|further images of a lesion: 40|3-fold|given in the column fold",
        "stratified",
    )


def test_a_frozen_model_before_and_after_calibration():
    def clinic(seed, shift=0):
        table, labels = study(150, seed=seed, prefix=f"c{seed}-")
        table[list(table.filter(like="glcm_"))] += shift
        return table, labels.assign(age=35 + labels.index % 23)

    model = train(*clinic(0), extra="age", where="age > 35", sensitivity=0.9, **QUICK)
    lower = evaluate(*clinic(1, -1.5), model=model).metrics
    check(lower, "Further inputs (age)|age > 35|inner folds|90% sensitivity", "nested")
    assert "did not hold" in lower["conclusions"][0]
    later = evaluate(*clinic(3), model=calibrate(model, *clinic(2, -1.5))).metrics
    check(later, "separate calibration images|Further inputs (age)", "inner folds")
    assert "threshold held" in later["conclusions"][0]


def test_outside_scores_claim_only_the_check_that_was_made():
    table, labels = study(30, 2)
    scores = pd.DataFrame({"id": table["id"], "score": table["glcm_0"]})
    plain = evaluate(table, labels, scores=scores).metrics
    check(plain, "nothing was fitted|not checked", "Hair|features|No group")
    assert "not checked for overlap" in plain["cautions"][0]
    labels["fold"] = labels.index // 2 % 3
    labels.loc[0, "fold"] = 1
    folded = evaluate(table, labels, scores=scores, split="fold").metrics
    check(folded, "Of 60 test images, 2 were found|another fold", "No group")


def test_each_gain_stands_on_its_own_inputs_row():
    table, labels = study(150)
    labels["sex"] = np.random.default_rng(1).choice(["f", "m"], 150)
    metrics = evaluate(table, labels, extra="sex", **QUICK).metrics
    features, sex, together = (row["figures"]["auc"]["value"] for row in metrics["inputs"])
    adds = [row["adds"]["auc"]["difference"] for row in metrics["inputs"][:2]]
    assert adds == pytest.approx([together - sex, together - features])
    sentence, _ = metrics["conclusions"]
    assert sentence.startswith(
        f"Adding sex to the image features changes the AUC by {adds[1]:+.3f}"
    )


@pytest.mark.parametrize(("lesions", "bounded"), [(213, False), (216, True)])
def test_a_lower_bound_of_zero_says_why(lesions, bounded):
    table, labels = study(lesions, signal=3)
    result = evaluate(table, labels, scores=pd.DataFrame({"id": table["id"], "s": table["glcm_0"]}))
    figure = result.metrics["figures"]["specificity_at_95_sensitivity"]
    assert (figure["low"] > 0, "why" not in figure) == (bounded, bounded)
