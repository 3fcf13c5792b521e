"""The lists only allow: what they do not know about a column or a value is asked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpufeat import GpufeatError, load_dataset
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import read_labels
from gpufeat.cohort.labels.vocabulary import Meaning, meaning
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.questions import OpenQuestions
from gpufeat.cohort.target import MELANOMA, conflict
from tests.tables import study, table_with_ids

ROWS = np.arange(120)
IDS = [f"img_{n:03}" for n in ROWS]
MELANOMAS = ROWS % 4 == 1
PATIENTS = ROWS // 2
DRAW = np.random.default_rng(0)


def either(yes, no):
    return np.where(MELANOMAS, np.resize(yes, 120)[ROWS // 4], np.resize(no, 120)[ROWS // 4])


def read(columns, **options):
    return read_dataset(table_with_ids(IDS), pd.DataFrame({"photo": IDS} | columns), **options)


def labels(columns, **options):
    return list(read(columns, **options).labels)


def suggested(columns, **options):
    """The keywords that the stop ends with, or none if there is no stop."""
    try:
        read(columns, **options)
    except OpenQuestions as stop:
        return stop.keywords
    return {}


DX = {"dx": either("mel", "nv")}


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            Meaning.MELANOMA,
            "Malignes Melanom|Mélanome de Dubreuilh|melanoom|Меланома|Μελάνωμα|恶性黑色素瘤|C43.5"
            "|8742/2|Melanoma su nevo|Skin, arm: melanoma in situ, margins free"
            "|non-invasive melanoma|Nodular MM|M87433|Margins negative. Melanoma in situ"
            "|malignant- melanoma|Superficial spreading melanoma, Breslow 0.8mm, pT1b",
        ),
        (
            Meaning.BENIGN,
            "Nävuszellnävus|nævus|Невус|queratosis|D22.5|8720/0|hidradenoma|kein Melanom"
            "|not malignant melanoma|痣|Histiozytom|Hemanjiom|eccrine poroma|benign- nevus"
            "|Compound naevus, 5 mm, with mild atypia, completely removed",
        ),
        (
            Meaning.OTHER_CANCER,
            "Basaliom|karsinom|cutaneous lymphoma|C44.519|基底细胞癌|plasmacytoma|malignant- ak"
            "|Basal cell carcinoma, nodular|Plattenepithelkarzinom|Bowen's disease",
        ),
        (
            Meaning.MISSING,
            "awaiting histology|ausstehend|not biopsied|keine Histologie|Non-diagnostic|D48.5"
            "|Neoplasm of uncertain behavior of skin",
        ),
        (
            Meaning.UNRECOGNISED,
            "Melanomverdacht|sospecha de melanoma|melenoma|lentigo meligna|malignant blue nevus"
            "|nevus, cannot exclude melanoma|previous BCC|melanocytoma|no ulceration|黑色素瘤疑似"
            "|Hutchinson's melanotic freckle|MIS in naevus|melanosarcoma|恶性雀斑样痣|nelanoma"
            "|Nevus: no; Melanoma: yes|negative biopsy|no diagnostic abnormality|symptom|syndrome"
            "|melanoma, or a non-pigmented tumour|Compound nevus. No evidence of melanoma."
            "|melanoma: family|BCC ruled out|Karzinomverdacht|pseudolymphoma|chordoma|not benign"
            "|C43.5 suspected|nevus with BCC|wart-like SCC|nevus?",
        ),
    ],
)
def test_diagnoses_in_the_words_of_clinics(kind, values):
    assert [value for value in values.split("|") if meaning(value) is not kind] == []


@pytest.mark.parametrize("guess", ["Diagnosis", "Referral", "Melanoma (clinic)"])
@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("Histopathological diagnosis", "melanoma", "nevus"),
        ("PA", "melanoma", ["nevus", "XQ"]),
        ("Lab", "pT1a", "B9"),
        ("Melanoma (histology)", 1, 0),
        ("Histology result", 1, [2, 3]),
        ("Histology result", "M", "B"),
        ("Path report", "positive", "negative"),
    ],
)
def test_a_clinical_guess_is_not_used_against_the_histology(guess, header, yes, no):
    guessed = ("yes", "no") if "Melanoma" in guess else ("melanoma", "nevus")
    columns = {guess: np.where(MELANOMAS | (ROWS % 12 == 4), *guessed), header: either(yes, no)}
    assert suggested(columns)["label_column"] == header
    if "XQ" not in str(no):
        assert labels(columns, label_column=header, positive=yes) == list(MELANOMAS)


def test_an_unlisted_header_is_a_question_unless_it_is_the_only_one():
    found = {"Befund": either("Melanom", "Nävus")}
    assert labels(found | {"patient": PATIENTS}) == list(MELANOMAS)
    assert suggested(found | {"age": ROWS, "histology done": ROWS % 2}) == {
        "label_column": "Befund"
    }


def test_redcaps_checkboxes_are_ticks_and_another_diagnosis_is_never_called_melanoma():
    boxes = {"Nevus": either("Unchecked", "Checked"), "Melanoma": either("Checked", "Unchecked")}
    columns = {f"Final diagnosis (choice={name})": ticks for name, ticks in boxes.items()}
    assert labels(columns) == list(MELANOMAS)
    cohort = read({"diagnosis_bcc": either(1, 0)}, label_column="diagnosis_bcc")
    assert cohort.question == {"column": "diagnosis_bcc", "positive": ["yes"]}
    codes = {"morphology": either("8743/3", "8090/3"), "site": "C44.5"}
    assert read(codes, label_column="morphology").question == MELANOMA


def test_a_column_that_only_overturns_melanomas_disagrees():
    assert "label_column" in suggested(DX | {"Revised": np.where(ROWS % 16 == 1, "nevus", "")})


def test_a_plain_file_needs_no_option():
    columns = {
        "Patient ID": PATIENTS + 100,
        "Age": DRAW.integers(18, 95, 60)[PATIENTS],
        "Sex": np.resize(["F", "F", "M", "M"], 120),
        "Site": np.resize([f"{side} {part}" for side in "LR" for part in "abcdefgh"], 120),
        "Histology": either(["Melanoma in situ", "SSM"], ["Compound naevus", "BCC", "Seb K"]),
    }
    cohort = read(columns)
    assert (list(cohort.labels), cohort.counts()["groups"]) == (list(MELANOMAS), 60)


@pytest.mark.parametrize("positive", [None, "melanoma", "malignant", "bcc"])
def test_an_unknown_diagnosis_is_never_taken_to_be_negative(positive):
    found = suggested({"dx": either(["mel", "bcc"], ["nv", "chordoma"])}, positive=positive)
    assert found == {"classes": "classes.csv"}


def test_a_code_for_unknown_is_not_negative():
    assert "classes" in suggested({"label": either(1, [0, 0, 9])}, positive=1)
    assert labels({"label": either(4, [0, 1, 5, 6])}, positive=4) == list(MELANOMAS)


@pytest.mark.parametrize("place", [0, 121])
def test_a_legend_beside_the_table_explains_its_codes(tmp_path, place):
    codes = either(2, [1, 3])
    lines = ["photo;Sex;Diagnosis", *(f"{IDS[n]};{1 + n % 2};{codes[n]}" for n in ROWS)]
    lines.insert(place, "Sex: 1 = male, 2 = female\nDiagnosis: 1 = nevus, 2 = melanoma, 3 = BCC")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    found = read_labels([tmp_path / "labels.csv"], set(IDS), LabelOptions())
    assert list(found.rows["label"]) == list(MELANOMAS)


@pytest.mark.parametrize("header", ["is_mel", "isMelanoma", "y_true", "true label"])
def test_a_usual_header_may_be_qualified(header):
    assert labels({header: either(1, 0), "y_pred": ROWS % 2}) == list(MELANOMAS)


@pytest.mark.parametrize(
    "other",
    [
        {"unit": "mm", "site": np.resize(["other", "back", "normal"], 120)},
        {"url": [f"https://example.org/{'melanoma' if n % 3 else 'nevus'}/{n}" for n in ROWS]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_columns_are_no_rivals_of_the_diagnosis(other):
    assert labels({"Diagnose": either("Melanom", "Nävus")} | other) == list(MELANOMAS)


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        *[("Melanoma", *pair) for pair in ["✓✗", "✔x", "+-", ("✓", ""), ("X", "")]],
        ("Melanoma on histology?", "Ja", "Nein"),
        ("melanoma", "1.00", ".00"),
        ("Diagnosis (1=melanoma, 2=naevus)", 1, 2),
        ("Melanoma (0=yes, 1=no)", 0, 1),
    ],
)
def test_ticks_signs_and_explained_codes(header, yes, no):
    assert labels({header: either(yes, no)}) == list(MELANOMAS)
    columns = {header: either(yes, no), "Previous melanoma?": np.resize(["yes", "no", "no"], 120)}
    assert suggested(columns) == {"label_column": header}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Medical Record Number", 4830000 + 37 * PATIENTS),
        ("Hospital No", [f"RX{100 + n}" for n in PATIENTS]),
        ("病历号", 4830000 + 37 * (ROWS // 10)),
        ("DNI", [f"12.345.{n:03}" for n in PATIENTS]),
    ],
)
def test_listed_headers_and_long_recurring_codes_are_groups(header, values):
    assert read(DX | {header: values}).group_columns == [header]


@pytest.mark.parametrize(
    "values",
    [
        ROWS // 10 + 1,
        DRAW.choice(3000, 60, replace=False)[PATIENTS],
        PATIENTS + 40001,
        [f"K{n}" for n in ROWS // 10],
        [f"{n % 5:02}-{n:02}" for n in PATIENTS],
        [f"{'ABCDEFGH'[n % 8]}a {'ABCDEFGH'[n // 8]}o" for n in PATIENTS],
        ["abcdefgh"[n % 8] + "stuvwxyz"[n // 8] + "q" for n in PATIENTS],
    ],
)
def test_other_recurring_values_are_asked_about_while_no_patient_is_known(values):
    columns = DX | {"Akte": values}
    assert suggested(columns) == {"group": "Akte"}
    assert read(columns, group="Akte").counts()["groups"] == len(set(values))
    assert read(columns, not_group="Akte").counts()["groups"] == 120
    assert suggested(columns | {"patient": ROWS // 3}) == {}


def test_a_patient_word_outweighs_a_listed_attribute_unless_the_values_are_small_numbers():
    assert suggested(DX | {"Patient (source)": [f"K{n}" for n in PATIENTS]}) != {}
    assert suggested(DX | {"Patient age": 20 + PATIENTS}) == {}


def test_of_two_unlisted_columns_of_diagnoses_the_later_is_suggested():
    guess = np.where(ROWS % 3, "nevus", "melanoma")
    columns = {"Vermutung": guess, "Urteil": either("melanoma", "nevus")}
    assert suggested(columns) == {"label_column": "Urteil"}


def test_the_suggested_groups_do_not_cut_across_each_other():
    columns = DX | {"Gewicht": DRAW.integers(55, 90, 120), "Akte": ROWS // 4, "Stelle": PATIENTS}
    assert suggested(columns) == {"group": ["Stelle", "Akte"], "not_group": "Gewicht"}


def test_of_scattered_ids_the_column_with_the_most_values_is_suggested():
    columns = DX | {"Arzt": ROWS % 11, "Akte": ROWS % 60}
    assert suggested(columns) == {"group": "Akte", "not_group": "Arzt"}
    assert read(columns, **suggested(columns)).counts()["groups"] == 60


def test_sheets_that_head_and_pad_their_patients_differently_are_linked():
    rows = pd.DataFrame({"photo": IDS} | DX)
    for spelled in ("{:07}", "P-{:04}"):
        one = rows[::2].assign(**{"Hospital number": list(map(spelled.format, range(60)))})
        other = rows[1::2].assign(patient=[f"{spelled[0].strip('{')}{n}" for n in range(60)])
        assert load_dataset(table_with_ids(IDS), [one, other])[2].nunique() == 60


def test_attributes_are_no_groups():
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(PATIENTS * 5, "D")
    attributes = {
        "lesion_symptoms": DRAW.choice(["none", "bleeding", "itch"], 120),
        "patient_phototype": DRAW.choice(["I", "II", "III"], 120),
        "Patientenalter": DRAW.integers(18, 95, 60)[PATIENTS],
        "height": DRAW.integers(150, 200, 120),
        "year": DRAW.integers(1950, 2020, 120),
        "size": [f"{n} mm" for n in DRAW.integers(2, 60, 120)],
        "depth": DRAW.uniform(0, 5, 60).round(2)[PATIENTS],
        "No. of naevi": DRAW.integers(0, 60, 120),
        "pixels_x": DRAW.choice([600, 1024, 6000], 120),
        "lesion_type_code": ROWS % 3,
        "snomed": either([93655004, 254730000], 400096001 + np.arange(9)),
    }
    dates = ["%Y-%m-%d", "%d/%m/%y", "%d-%b-%Y", "%Y%m%d", "%B %d, %Y", "%Y-%m", "%d.%m.%Y %H:%M"]
    attributes |= {f"at {n}": days.strftime(f) for n, f in enumerate(dates)}
    assert read(DX | attributes).group_columns == []


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(6)))
def test_row_order_changes_nothing(order):
    names = [*IDS[:3], "c81f0e2a", "lost", "5e82a45bc5d78bd24ae9202d194423f8"]
    rows = pd.DataFrame({"Bild": names, "dx": ["mel", "nv"] * 3, "patient": list("ABCABD")})
    found = read_labels([rows.iloc[order]], set(IDS), LabelOptions())
    assert dict(zip(found.rows["id"], found.details["patient"], strict=True)) == dict(
        zip(names, "ABCABD", strict=True)
    )


@pytest.mark.parametrize(
    ("encoding", "yes", "no"),
    [
        ("cp1251", "Меланома", "Невус"),
        ("gbk", "黑色素瘤", "色素痣"),
        ("cp932", "悪性黒色腫", "母斑"),
    ],
)
def test_other_scripts_are_read_in_unicode_and_their_code_pages_are_not_guessed(
    tmp_path, encoding, yes, no
):
    path = tmp_path / "labels.csv"
    rows = pd.DataFrame({"id": IDS, "dx": either(yes, no)})
    rows.to_csv(path, index=False, encoding=encoding)
    with pytest.raises(GpufeatError, match=r"as CSV \(UTF-8\)"):
        read_labels([path], set(IDS), LabelOptions())
    rows.to_csv(path, index=False)
    assert list(read_labels([path], set(IDS), LabelOptions()).rows["label"]) == list(MELANOMAS)


def test_a_stored_question_in_words_that_were_not_known_still_fits():
    found = read({"wynik": either("czerniak", "znamię")}, positive=["czerniak"])
    assert found.question == MELANOMA
    assert not conflict({"column": "wynik", "positive": ["czerniak"]}, found.question)


def test_childrens_ages_are_no_serial_numbers():
    table, labels = study(100)
    labels = labels.drop(columns="lesion_id").assign(age=np.arange(100) % 50)
    assert load_dataset(table, labels)[2].nunique() == 100
