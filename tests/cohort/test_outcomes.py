import numpy as np
import pandas as pd
import pytest

from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.outcomes import read_outcome
from gpufeat.cohort.questions import OpenQuestions
from gpufeat.errors import GpufeatError
from tests.tables import table_of


def read(cells, order=(), **options):
    table = table_of(np.arange(len(cells))[:, None])
    labels = pd.DataFrame({"image": table["id"], "Finding": cells})
    column = OutcomeColumn("finding", order)
    return read_outcome(table, labels, column, (), LabelOptions(**options))[1]


@pytest.mark.parametrize(
    ("cells", "ranks"),
    [
        (["1,2 mm", "0.9", "10", "1.20mm", "n/a", ""], [2, 1, 3, 2]),
        (["0.8", "<0.8", ">4", "4", "< 0,8 mm"], [2, 1, 4, 3, 1]),
        (["40-49", "85+", "5-9", "≤4"], [3, 4, 2, 1]),
        (["1-2 mm", "<1 mm", ">4 mm", "2-4 mm"], [2, 1, 4, 3]),
        (["<0.8", ">4.0-Inf", ">0.8-1.0", ">1.0-2.0", ">3.0-4.0"], [1, 5, 2, 3, 4]),
        (["-2", "-1", "3", "1e-3"], [1, 2, 4, 3]),
        (["Yes", "no", "Y", "0", "unknown"], [2, 1, 2, 1]),
        (["x", "", "x", ""], [2, 1, 2, 1]),
        (["present", "Absent", "none"], [2, 1, 1]),
        (["Male", "female", "male"], [2, 1, 2]),
        (["severe", "None", "mild", "moderate"], [4, 1, 2, 3]),
        (["low", "high", "low"], [1, 2, 1]),
        (["Clark IV", "Clark II", "clark V"], [2, 1, 3]),
        (["grade 10", "Grade 2", "grade 3"], [3, 1, 2]),
        (["++", "-", "+", "+++"], [3, 1, 2, 4]),
        (["nv"] * 14 + ["mel", "bkl", "df"], [1] * 14 + [2, 1, 1]),
        (["nv", "mel", "bcc", "Melanoma", "unknown"], [1, 2, 1, 2]),
    ],
)
def test_values_get_their_order(cells, ranks):
    assert read(cells).values.rank(method="dense").tolist() == ranks


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["<0.8", "0.5", "2"], "both '<0.8' and '0.5'"),
        (["≤1", "1", "2"], "not certain which is higher"),
        (["1 mm", "0.3 cm", "2 mm"], "mixes units"),
        (["1", "0.3 cm", "2"], "mixes units"),
        (["1,200", "800", "950"], "thousands or decimals"),
        (["0.5", "1.5", "2", "in situ"], "but also 'in situ'"),
        (["0.5", "1.5", "2", "01.Feb"], "but also '01.Feb'"),
        (["0.5", "1.5", "2", "999"], "Is 999 in finding a code"),
        (["0", "1", "-1"], "Is -1 in finding a code"),
        (["flat", "nodular", "palpable"], "no certain order"),
        (["3", "3", ""], "two different values"),
        (["nv", "bcc", "nv"], "Name the diagnosis"),
    ],
)
def test_doubtful_values_are_named(cells, message):
    with pytest.raises(GpufeatError, match=message):
        read(cells)


def test_a_stated_order():
    order = "Nevus", "indeterminate", "melanoma"
    outcome = read(["mel", "nv", "indeterminate", "nevus"], order)
    assert (outcome.kind, outcome.values.tolist()) == ("ordinal", [2, 0, 1, 0])
    with pytest.raises(GpufeatError, match="lacks 'bcc'"):
        read(["mel", "nv", "bcc"], order)


def test_positive_chooses_a_side():
    assert read(["nv", "mel", "bcc"], positive="bcc").values.tolist() == [0, 0, 1]
    assert read(["Y", "no", "yes"], positive="no").values.tolist() == [0, 1, 0]
    outcome = read(["flat", "nodular", "palpable"], positive=["Nodular", "palpable"])
    assert outcome.describe().endswith("Nodular or palpable (2) against flat (1).")
    with pytest.raises(GpufeatError, match="'raised', which no image has"):
        read(["flat", "nodular"], positive="raised")


def test_the_diagnosis_does_not_matter_but_the_outcome_must_agree():
    table = table_of(np.arange(6)[:, None])
    ids = table["id"].tolist()
    diagnoses = pd.DataFrame({"image": [*ids, ids[0]], "dx": ["mel", "?", "odd", *["nv"] * 4]})
    depths = pd.DataFrame({"image": ids[:5], "depth": [1, 2, 3, 4, 5], "age": [9, 8, None, 7, 6]})
    asked = OutcomeColumn("depth"), ("age",)
    cohort, outcome, ages = read_outcome(table, [diagnoses, depths], *asked, LabelOptions())
    assert (outcome.values.tolist(), ages["age"].tolist()) == ([1, 2, 4, 5], list("9876"))
    assert cohort.left_out == {"age missing or unknown": 1, "outcome missing or unknown": 1}

    twice = pd.concat([depths, depths[:1].assign(depth=7)])
    with pytest.raises(GpufeatError, match="given twice"):
        read_outcome(table, twice, *asked, LabelOptions())
    outcome = read_outcome(table, twice, *asked, LabelOptions(drop="conflicting_labels"))[1]
    assert outcome.values.tolist() == [2, 4, 5]


@pytest.mark.parametrize("options", [{}, {"positive": 1}, {"where": "width > 0"}])
def test_an_outcome_coded_0_1_and_9_is_a_question(options):
    with pytest.raises(OpenQuestions) as stop:
        read([0, 1, 9] * 3, **options)
    assert read([0, 1, 9] * 3, **options | stop.value.keywords).values.tolist() == [0, 1] * 3
    assert read([0, 1, 9] * 3, ("0", "1", "9")).kind == "ordinal"


@pytest.mark.parametrize(("count", "is_number"), [(6, False), (20, False), (21, True)])
def test_few_whole_numbers_are_categories_to_adjust_for(count, is_number):
    table = table_of(np.arange(42)[:, None])
    labels = table[["id"]].assign(age=np.arange(42) + 30, clinic=np.arange(42) % count + 1)
    adjusted = read_outcome(table, labels, OutcomeColumn("age"), ("clinic",), LabelOptions())[2]
    assert (adjusted["clinic"].dtype == float, adjusted["clinic"].nunique()) == (is_number, count)
