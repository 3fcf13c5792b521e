"""Matching fingerprints in `load_dataset`, `evaluate` and `train`."""

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat.cohort.loading import read_dataset
from tests.fingerprints import random_patterns, texts_of, worn
from tests.tables import study

LESIONS = 60
QUICK = {"folds": 3, "classifier": "svm", "workers": 1}


def printed(first=0, copies=1, **options):
    """Lesions `first` onwards, without their ids."""
    table, labels = study(LESIONS, copies, **options)
    patterns = np.repeat(random_patterns(2 * LESIONS)[first : first + LESIONS], copies, axis=0)
    table["fingerprint"] = texts_of(worn(patterns, 0.04, first))
    return table, labels.drop(columns="lesion_id")


def test_copies_share_a_group_and_random_labels_score_at_chance():
    table, labels = printed(copies=4, signal=0)
    features, _, groups = gpufeat.load_dataset(table, labels)
    assert groups.factorize()[0].tolist() == np.repeat(range(LESIONS), 4).tolist()
    assert "fingerprint" not in features
    leaking, honest = (
        gpufeat.evaluate(table, labels, not_group=spared, **QUICK).metrics["figures"]["auc"][
            "value"
        ]
        for spared in ("fingerprint", ())
    )
    assert leaking > 0.85
    assert honest < 0.65


def test_the_summary_counts_the_matches():
    table, labels = printed(copies=2)
    labels["lesion_id"] = [f"L{n // 2}" if n < 20 else f"M{n}" for n in range(len(labels))]
    said = " ".join(read_dataset(table, labels).summary())
    assert "60 pairs of images of the same lesion. 50 of these pairs have no lesion" in said
    assert (
        "60 groups. Of the images, 120 share their fingerprint and 20 share their lesion." in said
    )


def test_an_older_table_links_equal_rows_and_says_what_to_do():
    table, labels = study(LESIONS)
    table.attrs["gpufeat"]["roles"]["identity"].remove("fingerprint")
    table["fingerprint"] = "the user's own"
    features = table.filter(like="glcm_").columns
    table.loc[1, features] = table.loc[0, features]
    table.loc[2:4, features] = 0.0
    dataset = read_dataset(table, labels.drop(columns="lesion_id"))
    assert pd.Series(dataset.groups).duplicated().to_numpy().nonzero()[0].tolist() == [1]
    assert "that adds fingerprints" in " ".join(dataset.summary())


@pytest.mark.parametrize(("spared", "overlapping"), [((), 10), ("fingerprint", 0)])
def test_a_saved_model_knows_its_lesions(spared, overlapping, tmp_path):
    gpufeat.train(*printed(), not_group=spared, **QUICK).save(tmp_path / "model")
    other = printed(first=LESIONS - 10, seed=1, prefix="other")
    metrics = gpufeat.evaluate(*other, model=tmp_path / "model").metrics
    assert metrics["overlapping"] == overlapping
    assert metrics["counts"]["images"] == LESIONS - overlapping
