"""A column is what its values show, whatever its header."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpufeat import GpufeatError, load_dataset
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import read_labels
from gpufeat.cohort.labels.vocabulary import Meaning, meaning
from gpufeat.cohort.target import MELANOMA, conflict
from tests.tables import study

ROWS = np.arange(120)
IDS = [f"img_{n:03}" for n in ROWS]
MELANOMAS = ROWS % 4 == 1
PATIENTS = ROWS // 2
DRAW = np.random.default_rng(0)


def either(yes, no):
    return np.where(MELANOMAS, np.resize(yes, 120)[ROWS // 4], np.resize(no, 120)[ROWS // 4])


def read(columns, **options):
    return read_labels([pd.DataFrame({"photo": IDS} | columns)], set(IDS), LabelOptions(**options))


def labels(columns, **options):
    return list(read(columns, **options).rows["label"])


def links(**columns):
    return read({"dx": either("mel", "nv")} | columns).link_columns


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (
            Meaning.MELANOMA,
            "Malignes Melanom|Mélanome de Dubreuilh|melanoom|Меланома|Μελάνωμα|恶性黑色素瘤|C43.5"
            "|8742/2|Melanoma su nevo|Skin, arm: melanoma in situ, margins free"
            "|non-invasive melanoma|Nodular MM|M87433|Margins negative. Melanoma in situ"
            "|Melanoma, 0.8 mm, no lymphovascular invasion, margins not involved"
            "|Melanoma. Ulceration: absent.",
        ),
        (
            Meaning.BENIGN,
            "Nävuszellnävus|nævus|Невус|queratosis|D22.5|8720/0|hidradenoma|kein Melanom"
            "|Compound nevus. No evidence of melanoma.|not malignant melanoma|痣"
            "|keratosis; no dysplasia or malignancy|Histiozytom|Hemanjiom|eccrine poroma",
        ),
        (Meaning.OTHER_CANCER, "Basaliom|karsinom|cutaneous lymphoma|C44.519|基底细胞癌"),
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
            "|melanoma, or a non-pigmented tumour",
        ),
    ],
)
def test_diagnoses_in_the_words_of_clinics(kind, values):
    assert [value for value in values.split("|") if meaning(value) is not kind] == []


@pytest.mark.parametrize("header", ["Histopathological diagnosis", "PA", "column"])
@pytest.mark.parametrize("benign", ["nevus", ["nevus", "XQ", "XQ"]])
def test_a_clinical_guess_is_not_used_against_the_histology(header, benign):
    histology = either("melanoma", benign)
    guess = np.where(MELANOMAS | (ROWS % 12 == 4), "melanoma", "nevus")
    columns = {"Clinical diagnosis": guess, header: histology}
    with pytest.raises(GpufeatError, match="could both be the label") as error:
        read(columns)
    assert all(repr(name) in str(error.value) for name in columns)
    assert labels(columns, label_column=header, positive=["melanoma"]) == list(MELANOMAS)


@pytest.mark.parametrize("header", ["Melanoma (histology)", "melanoma_confirmed", "Melanoma?"])
@pytest.mark.parametrize(("guess", "yes", "no"), [("dx", "mel", "nv"), ("Melanoma (clinic)", 1, 0)])
def test_nor_against_a_histology_that_is_ticked(header, guess, yes, no):
    columns = {guess: np.where(MELANOMAS | (ROWS % 12 == 4), yes, no), header: either(1, 0)}
    with pytest.raises(GpufeatError, match="could both be the label"):
        read(columns)
    assert labels(columns, label_column=header) == list(MELANOMAS)


@pytest.mark.parametrize(("yes", "no"), [(1, [2, 3]), ("M", "B"), ("positive", "negative")])
def test_nor_against_a_histology_in_codes(yes, no):
    guess = np.where(MELANOMAS | (ROWS % 12 == 4), "melanoma", "nevus")
    columns = {"Referral": guess, "Histology result": either(yes, no)}
    with pytest.raises(GpufeatError, match="'Referral' and column 'Histology result' could both"):
        read(columns)
    found = labels(columns, label_column="Histology result", positive=[str(yes).lower()])
    assert found == list(MELANOMAS)


def test_a_strange_diagnosis_is_not_left_out_because_its_row_is_malignant():
    kind = np.where(MELANOMAS | (ROWS % 4 == 2), "malignant", "benign")
    subtype = np.where(ROWS % 4 == 2, "BCC", either(["SSM", "NM"], ["SK", "CN"]))
    with pytest.raises(GpufeatError, match="whether 'NM' in column 'subtype'"):
        read({"category": kind, "subtype": subtype})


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


def test_an_unrecognised_code_is_not_negative_against_its_row():
    columns = {"main_class": either("melanoma", "nevus"), "label": either(["mel", "anm"], "acb")}
    assert labels(columns) == labels(columns, positive=["melanoma"]) == list(MELANOMAS)
    with pytest.raises(GpufeatError, match=r"'anm' .* column 'main_class' makes those rows"):
        read(columns, label_column="label", positive=["melanoma"])


def test_an_unrecognised_cancer_is_malignant_if_its_row_says_so():
    columns = {"label": either(["melanoma", "MF"], "PsO"), "kind": either("malignant", "benign")}
    assert labels(columns, positive=["malignant"]) == list(MELANOMAS)
    found = read(
        columns | {"label": either(["melanoma", "MF", "bcc"], "PsO")}, positive=["melanoma"]
    )
    assert set(found.rows["label"][found.details["label"] == "MF"].fillna(-1)) == {-1}


@pytest.mark.parametrize(
    "other",
    [
        {"Family history": np.resize(["melanoma", "none", "BCC"], 120)},
        {"seen by": np.resize(["MM", "SK", "JD"], 120)},
        {"unit": "mm", "site": np.resize(["other", "back", "normal"], 120)},
        {"comorbidity": np.resize(["arthritis", "psoriasis", ""], 120)},
        {"topography": np.resize(["C44.5", "C44.7", "C44.3"], 120)},
        {"url": [f"https://example.org/{'melanoma' if n % 3 else 'nevus'}/{n}" for n in ROWS]},
        {"melanoma_ulcerated": either([0, 1], 0), "melanoma suspected": ROWS % 2},
        {"label": either(4, [0, 1, 2])},
        {"histology done": np.where(MELANOMAS | (ROWS % 12 == 4), "yes", "no")},
        {"code": [f"C{n:02}" for n in PATIENTS]},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_columns_are_no_rivals_of_the_diagnosis(other):
    assert labels({"Befund": either("Melanom", "Nävus")} | other) == list(MELANOMAS)


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        *[("Melanoma", *pair) for pair in ["✓✗", "✔x", "+-", "ON", ("✓", ""), ("X", "")]],
        ("Melanoma on histology?", "Ja", "Nein"),
        ("melanoma", "1.00", ".00"),
        ("Diagnosis (1=melanoma, 2=naevus)", 1, 2),
        ("Melanoma (0=yes, 1=no)", 0, 1),
    ],
)
def test_ticks_signs_and_explained_codes(header, yes, no):
    columns = {header: either(yes, no), "Previous melanoma?": np.resize(["yes", "no", "no"], 120)}
    assert labels(columns) == list(MELANOMAS)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Medical Record Number", 4830000 + 37 * PATIENTS),
        ("Hospital No", [f"RX{100 + n}" for n in PATIENTS]),
        ("病历号", 4830000 + 37 * (ROWS // 10)),
        ("DNI", [f"12.345.{n:03}" for n in PATIENTS]),
        ("Akte", PATIENTS + 1),
        ("Dossier", DRAW.choice(3000, 60, replace=False)[PATIENTS]),
        ("record_id", 20 + ROWS // 5),
        ("ID", ROWS // 10),
        ("Akte", [f"K{n}" for n in ROWS // 10]),
        ("Akte", PATIENTS + 2001),
        ("Akte", PATIENTS + 40001),
        ("Chart #", [f"12-03-{n:02}" for n in PATIENTS]),
        ("Nom", [f"{'ABCDEFGH'[n % 8]}a {'ABCDEFGH'[n // 8]}o" for n in PATIENTS]),
    ],
)
def test_recurring_codes_are_groups(header, values):
    assert links(**{header: values}) == [header.casefold().strip(" #").replace("_", " ")]


@pytest.mark.parametrize(
    "values",
    [
        137 + PATIENTS,
        [f"{n % 5:02}-{n:02}" for n in PATIENTS],
        [f"{n}{'ABC'[n % 3]}" for n in PATIENTS],
        ["abcdefgh"[n % 8] + "stuvwxyz"[n // 8] for n in PATIENTS],
    ],
)
@pytest.mark.parametrize("order", [ROWS, np.random.default_rng(1).permutation(120)])
def test_values_whose_rows_agree_in_an_attribute_are_groups(values, order):
    sex = np.random.default_rng(2).choice(["f", "m"], 60)[PATIENTS]
    assert links(Akte=np.array(values)[order], sex=sex[order]) == ["akte"]
    assert links(Akte=np.array(values)[order], sex=np.resize(["f", "f", "m"], 120)[order]) == []


def test_a_measurement_is_no_group_for_having_bins():
    weight = 55 + np.random.default_rng(3).integers(0, 60, 120)
    assert links(weight=weight, band=weight // 10, pounds=weight * 2.2) == []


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
    assert links(**attributes, **{f"at {n}": days.strftime(f) for n, f in enumerate(dates)}) == []


def test_what_cuts_across_the_patients_is_no_group():
    records = {"Hospital No": 4830000 + PATIENTS}
    assert links(**records, doctor=9000000 + ROWS % 11, lesion_no=ROWS % 2 + 1) == ["hospital no"]
    with pytest.raises(GpufeatError, match=r"`group`.*`not_group`"):
        links(**records, other=7000000 + ROWS % 50)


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
