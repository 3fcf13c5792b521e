"""Cells and columns that look like a known one, but may mean the opposite, are questions."""

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat.cohort.labels.vocabulary import Meaning, meaning
from tests.tables import study

DOUBTFUL = """melanoma (-)|melanoma -|MM-|melanoma=0|melanoma 0|melanoma ❌|~melanoma|melanoma 10%
melanoma (2015)|BCC -|nevus, upgraded to pT1a|nevus Breslow 0.8 mm|nevus 8720/3|nevus, melonoma"""
CERTAIN = """Melanoma (0.76 to 1.5 mm)|melanoma - in situ|2_melanoma|MM|Melanoma, Breslow = 1.2
melanoma (>1.5mm)|non-invasive melanoma|Melanoma, Clark level 3."""


@pytest.mark.parametrize("value", DOUBTFUL.replace("\n", "|").split("|"))
def test_signs_numbers_and_stages_are_not_passed_over(value):
    assert meaning(value) is Meaning.UNRECOGNISED


@pytest.mark.parametrize("value", CERTAIN.replace("\n", "|").split("|"))
def test_measures_and_plain_marks_leave_a_melanoma_known(value):
    assert meaning(value) is Meaning.MELANOMA


@pytest.fixture
def archive():
    table, labels = study(60)
    return table, labels.assign(dx=np.where(labels.index % 10 < 2, "mel", "nv"))


def test_a_column_that_names_melanoma_in_unknown_words_is_a_rival(archive):
    table, labels = archive
    labels["PAD"] = np.where(labels.index % 10 == 9, "malignt melanom", "ua")
    with pytest.raises(gpufeat.OpenQuestions, match="Which column is the label"):
        gpufeat.load_dataset(table, labels)


def test_a_decided_class_is_spelled_as_the_labels_spell_it(archive, tmp_path):
    table, labels = archive
    image, file = labels["image_id"][5], tmp_path / "decisions.csv"
    file.write_text(f"decision,image,value\nclass,{image},melanoma\n")
    _, y, _ = gpufeat.load_dataset(table, labels, decisions=file, where="dx in ['nv', 'mel']")
    assert y[image] == 1


def test_decided_classes_hold_for_an_outcome_of_diagnoses(archive, tmp_path):
    table, labels = archive
    file = tmp_path / "decisions.csv"
    file.write_text(f"decision,image,value\nclass,{labels['image_id'][5]},melanoma\n")
    decided = gpufeat.associate(table, labels, "dx", decisions=file)
    labels.loc[5, "dx"] = "mel"
    pd.testing.assert_frame_equal(decided, gpufeat.associate(table, labels, "dx"))


def test_a_split_of_two_classes_has_no_diagnoses(archive, tmp_path):
    table, labels = archive
    gpufeat.split(table, labels, output=tmp_path / "splits.csv")
    with pytest.raises(gpufeat.GpufeatError, match="only the labels 0 and 1"):
        gpufeat.load_dataset(table, tmp_path / "splits.csv", multiclass=True)


def test_a_lone_confidence_is_not_taken_for_a_probability(archive):
    table, labels = archive
    scores = table[["id"]].assign(confidence=np.linspace(0.5, 1, len(table)))
    with pytest.raises(gpufeat.GpufeatError, match="whichever class was predicted"):
        gpufeat.evaluate(table, labels, scores=scores)
    assert gpufeat.evaluate(table, labels, scores=scores, score_column="confidence")


def test_of_two_numbered_probabilities_that_of_class_one_is_suggested(archive):
    table, labels = archive
    rising = np.linspace(0, 1, len(table))
    with pytest.raises(gpufeat.OpenQuestions) as stop:
        gpufeat.evaluate(table, labels, scores=table[["id"]].assign(p0=1 - rising, p1=rising))
    assert stop.value.keywords == {"score_column": "p1"}
