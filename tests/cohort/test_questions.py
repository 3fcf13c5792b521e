"""What is positive, and what each image's class is."""

import io
import json

import pandas as pd
import pytest

from gpufeat import GpufeatError
from gpufeat.cohort.keyed import read_keyed
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.loading import read_cohort, usable
from gpufeat.cohort.target import MELANOMA, conflict
from tests.tables import table_with_ids


def read(text, question=None, **options):
    labels = pd.read_csv(io.StringIO(text), sep=";", dtype=str)
    names = [f"a{n}" for n in range(len(labels))]
    table, labels = table_with_ids(names), labels.assign(image=names)
    return usable(read_cohort(table, labels, LabelOptions(**options), question))


@pytest.mark.parametrize(
    "name", ["benign", "Is Benign", "isBenign", "nevus", "not_melanoma", "non-malignant", "healthy"]
)
def test_a_column_named_for_the_negative_class_is_not_guessed(name):
    text = f"{name}\nyes\nno\nyes"
    for options in ({}, {"label_column": name}):
        with pytest.raises(GpufeatError, match="`positive=0`"):
            read(text, **options)
    dataset = read(text, positive=0)
    assert (list(dataset.labels), dataset.question) == ([0, 1, 0], MELANOMA)
    assert conflict(read(text, positive=1).question, MELANOMA)


@pytest.mark.parametrize("name", ["Melanoma (yes/no)", "benign_malignant", "diagnosis", "y_true"])
def test_other_columns_of_yes_and_no_are_read(name):
    assert list(read(f"{name}\n1\n0").labels) == [1, 0]


def test_classes_that_are_numbered_by_the_alphabet_are_not_inverted():
    text = "label;class_name\n0;melanoma\n1;nevus"
    with pytest.raises(GpufeatError, match="label_column='class_name'"):
        read(text)
    with pytest.raises(GpufeatError, match="positive='0'"):
        read(text, label_column="label")
    assert list(read(text, positive=0).labels) == [1, 0]


def test_a_lone_column_of_something_else_is_not_melanoma():
    with pytest.raises(GpufeatError, match="`positive=0`"):
        read("harmless\n1\n0")
    assert read("harmless\n1\n0", positive=0).question == MELANOMA
    with pytest.raises(GpufeatError, match="`positive=1`"):
        read("bcc\n1\n0")
    assert read("bcc\n1\n0", label_column="bcc").question["positive"] == ["basal cell carcinoma"]


@pytest.mark.parametrize(
    "value",
    [
        "melanoma (in situ)",
        "Melanoma (0.76 to 1.5 mm)",
        "melanoma, Breslow 2 mm or more, no ulceration",
        "Melanoma, not otherwise specified",
        "nevoid melanoma pT1a",
        "melanoma arising in a dysplastic nevus",
        "Lentigo maligna (face)",
        "SSM",
        "melanoma (in situ or invasive)",
    ],
)
@pytest.mark.parametrize("positive", [(), "melanoma", "MEL"])
def test_a_qualified_melanoma_is_one(value, positive):
    dataset = read(
        f"dx\n{value}\nmelanosis (8 mm)\nmelanoma\nreed or spitz nevus", positive=positive
    )
    assert (list(dataset.labels), dataset.question) == ([1, 0, 1, 0], MELANOMA)


@pytest.mark.parametrize(
    "value",
    [
        "r/o melanoma",
        "melanoma excluded",
        "melanoma / nevus",
        "melanoma-like",
        "V.a. Melanom",
        "MM?",
    ],
)
def test_a_doubtful_melanoma_is_asked_about(value):
    text = f"dx\n{value}\nnevus\nmelanoma"
    for positive in (None, "melanoma", "malignant"):
        with pytest.raises(GpufeatError, match="What do these values"):
            read(text, positive=positive)


def test_ticks_under_a_qualified_melanoma_count_and_unknown_ones_are_asked_about():
    assert list(read("melanoma;Melanoma (in situ);nevus\n1;0;0\n0;1;0\n0;0;1").labels) == [1, 1, 0]
    with pytest.raises(GpufeatError, match=r"mean: NM \(1\)"):
        read("melanoma;NM;nevus\n1;0;0\n0;1;0\n0;0;1")


@pytest.mark.parametrize(
    ("name", "yes", "no"), [("target", 1, 0), ("class", "malignant", "benign")]
)
def test_a_target_that_means_any_cancer_is_not_melanoma(name, yes, no):
    text = f"{name};iddx_3\n{yes};Melanoma in situ\n{yes};Basal cell carcinoma\n{no};Nevus"
    with pytest.raises(GpufeatError, match="label_column='iddx_3'"):
        read(text)
    assert list(read(text, label_column="iddx_3").labels) == [1, 0, 0]
    assert read(text, label_column=name).question["positive"] == ["malignant"]
    assert read(text.replace(f"{yes};Basal", f"{no};Basal")).question == MELANOMA


def test_ticks_for_a_carcinoma_show_the_same():
    with pytest.raises(GpufeatError, match="Which column is the label"):
        read("target;BCC\n1;0\n1;1\n0;0")


def test_a_question_is_the_same_in_any_archives_words():
    short, long = "dx\nmel\nbcc\nnv", "diagnosis\nBasal cell carcinoma\nnevus\nmelanoma (in situ)"
    question = json.loads(json.dumps(read(short, positive=["BCC", "mel"]).question))
    asked = read(long, question=question)
    assert (list(asked.labels), asked.question) == ([1, 0, 1], question)
    assert conflict(question, read(long).question)
    coded = read("label\n2\n1\n0", positive=2).question
    assert not conflict(coded, MELANOMA)
    assert conflict(coded, read("label\n2\n1\n0", positive=1).question)
    hair = read("dx;hair\nmel;0\nnv;1", label_column="hair").question
    assert conflict(hair, MELANOMA)
    assert list(read("dx;Hair\nmel;no\nnv;yes", question=hair).labels) == [0, 1]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("dx\nwart\nWart\nunknown\nsuspected melanoma", ["wart", "wart", "suspected melanoma"]),
        ("grade\n3\n1\n2", ["3", "1", "2"]),
        ("dx;label\nnv;0\nmel;1\nbcc;2", ["nv", "mel", "bcc"]),
        ("MEL;NV;INF;UNK\n1;0;0;0\n0;0;1;0\n0;0;0;1\n0;1;0;0", ["MEL", "INF", "NV"]),
        ("cat;dog\n1;0\n0;1", ["cat", "dog"]),
    ],
)
def test_each_value_may_be_a_class(text, names):
    dataset = read(text, multiclass=True)
    assert dataset.classes == sorted(set(names))
    assert [dataset.classes[label] for label in dataset.labels] == names
    assert dataset.counts()["classes"] == {name: names.count(name) for name in names}


def test_details_follow_the_tables_rows():
    table = table_with_ids("bab").set_axis([7, 8, 9])
    ages = pd.DataFrame({"file": ["a.jpg", "b.jpg"], "Age": [30, 40]})
    assert read_keyed(ages, table)["age"].to_dict() == {7: 40, 8: 30, 9: 40}


def test_signs_tell_values_apart_and_synonyms_do_not():
    assert read("gene\nBRAF+\nBRAF-\nbraf+", multiclass=True).classes == ["BRAF+", "BRAF-"]
    assert list(read("dx\nmel\nnv\nMelanoma", multiclass=True).labels) == [0, 1, 0]
    thick = read("depth\n>0.8 mm\n<0.8 mm\n> 0.8 mm", label_column="depth", positive=">0.8 mm")
    assert list(thick.labels) == [1, 0, 1]


def test_classes_that_are_no_diagnoses_belong_to_their_column():
    text = "target;ulcer\n0;1\n1;0\n0;0"
    question = read(text, multiclass=True, label_column="ulcer").question
    assert list(read(text, question=question).labels) == [1, 0, 0]
