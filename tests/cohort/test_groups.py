"""Grouping never fails open, and plain numbers tie nothing across archives."""

import pandas as pd
import pytest
from openpyxl import Workbook

from gpufeat import GpufeatError, load_dataset
from gpufeat.cohort.loading import read_dataset
from tests.tables import table_of, table_with_ids

DX = ["mel", "nv", "nv", "mel", "nv", "nv"]


def groups(options=None, **columns):
    labels = pd.DataFrame({"image": list("abcdef"), "dx": DX, **columns})
    return "".join(load_dataset(table_with_ids("abcdef"), labels, **(options or {}))[2])


@pytest.mark.parametrize("initials", ["SK", "MM", "NV", "NA", "N.A.", "UNK", "BCC"])
def test_no_value_unmakes_a_patient(initials):
    assert groups(patient=[initials, initials, "JD", "JD", "", "unknown"]) == "aaccef"


@pytest.mark.parametrize("values", [["SK", "SK", "MM"] * 2, [0, 1] * 3, ["1.001", "1.002"] * 3])
@pytest.mark.parametrize("name", ["patient initials", "PatientID_anon"])
def test_no_value_excuses_a_header_of_ids(name, values):
    assert len(set(groups(**{name: values}))) == 2


@pytest.mark.parametrize("year", ["2023", "202301"])
def test_ids_that_are_equal_only_as_decimals_are_different_patients(year):
    patients = [f"{year}.{n}" for n in ("1", "1", "10", "10", "100", "2")]
    assert groups(patient=patients) == "aaccef"
    images = pd.DataFrame({"image": list("abcdef"), "patient": patients})
    diagnoses = pd.DataFrame({"patient": patients[1::2], "dx": ["mel", "nv", "nv"]})
    y = load_dataset(table_with_ids("abcdef"), [images, diagnoses]).y
    assert y.to_dict() == {"a": 1, "b": 1, "c": 0, "d": 0, "f": 0}


def test_a_whole_number_is_one_patient_with_or_without_decimals():
    assert groups(patient=["7", "7.0", "70", "70.00", "007", "8"]) == "aaccaf"


def test_initials_are_no_diagnoses():
    labels = pd.DataFrame({"image": list("abc"), "patient": ["MM", "SK", "SK"], "gt": [0, 1, 1]})
    _, y, grouped = load_dataset(table_with_ids("abc"), labels)
    assert (list(y), "".join(grouped)) == ([0, 1, 1], "abb")


@pytest.mark.parametrize(
    "name",
    ["Patient ID (anon)", "lesion_name", "SubjectRef", "Patienten-Nr.", "paciente", "case ref"],
)
def test_a_header_that_names_a_patient_or_lesion_groups(name):
    column = {name: list("xxyyzz")}
    assert groups(**column) == groups({"group": name}, **column) == "aaccee"
    assert groups({"not_group": name}, **column) == "abcdef"
    assert groups(**{name: list("uvwxyz")}) == "abcdef"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Patient sex", list("ffmmff")),
        ("lesionLocation", ["arm"] * 6),
        ("lesion_itches", ["yes", "no"] * 3),
        ("lesion", ["melanoma", "nevus", "nevus"] * 2),
    ],
)
def test_what_a_patient_or_lesion_has_is_no_group(name, values):
    assert groups(**{name: values}) == "abcdef"


def test_lesions_that_are_counted_for_each_patient_do_not_tie_the_patients():
    assert groups(patient=list("xxyyzz"), lesion_no=[1, 2, 1, 1, 1, 2]) == "aaccee"
    assert groups(patient=["x", "x", "", "y", "z", "z"], lesion_no=[1, 2, 2, 3, 4, 5]) == "aaadee"


def test_a_column_that_would_group_can_be_spared():
    assert groups({"not_group": "Case"}, case=list("xxyyzz")) == "abcdef"
    with pytest.raises(GpufeatError, match="Drop one"):
        groups({"not_group": "case", "group": "case"}, case=list("xxyyzz"))


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    book = Workbook()
    book.active.merge_cells("B3:B8")  # another worksheet's ranges must not apply
    sheet = book.create_sheet("R&D")
    sheet.append(["Our study"])
    sheet.append(["patient", "image", "dx"])
    for row in zip(
        ["P1", None, None, "P2", None, None], "abcdef", ["mel", None, *DX[2:]], strict=True
    ):
        sheet.append(row)
    for span in ("A1:C1", "A3:A5", "A6:A7", "C3:C4"):
        sheet.merge_cells(span)
    sheet["XFD900000"], sheet["XFC800000"] = " ", "stray"
    book.save(tmp_path / "labels.xlsx")
    _, y, grouped = load_dataset(table_with_ids("abcdef"), tmp_path / "labels.xlsx")
    assert (list(y), "".join(grouped)) == ([1, 1, 0, 1, 0, 0], "aaaddf")


def test_merged_cells_that_were_saved_as_text_are_not_taken_for_unknowns():
    with pytest.raises(GpufeatError, match=r"3 blanks, first in row 3.*`not_group"):
        groups(patient=["P1", "", "P2", "", "P3", ""])
    assert groups(patient_id=["IP_1", "", "IP_2", "", "IP_3", ""]) == "abcdef"


def test_dicom_patients_link_and_only_that_is_claimed():
    table, labels = table_with_ids("abcdef"), pd.DataFrame({"image": list("abcdef"), "dx": DX})
    assert read_dataset(table, labels).counts()["grouped_by"] == {}
    assert "No image has a patient" in read_dataset(table, labels).grouping()
    table["patient"] = ["00ff", "00ff", None, None, "1234", "1234"]
    dataset = read_dataset(table, labels.assign(lesion_id=list("uvwxyz")))
    assert "".join(dataset.group_names()) == "aacdee"
    assert dataset.counts()["grouped_by"] == {"DICOM patient": 4}
    assert "The groups follow DICOM's PatientID." in dataset.summary()[-1]
    assert "".join(load_dataset(table, labels, not_group="PatientID")[2]) == "abcdef"


def archive(folder, ids, dx, **columns):
    folder.mkdir()
    table = table_of([[0.0]] * len(ids), list(ids), prefix=folder.name)
    table["path"] = [str(folder / "images" / f"{name}.jpg") for name in ids]
    pd.DataFrame({"image": list(ids), "dx": dx, **columns}).to_csv(folder / "l.csv", index=False)
    return table, folder / "l.csv"


def test_pooled_archives_keep_their_own_numbers(tmp_path):
    one = archive(tmp_path / "one", "123", ["mel", "nv", "nv"], patient=[1, 1, 2])
    two = archive(tmp_path / "two", "1234", ["nv", "mel", "mel", "nv"], patient=[1, 2, 2, 3])
    with one[1].open("a") as file:
        file.write("4,mel,2\n")  # an image of the first archive that was not extracted
    dataset = read_dataset([one[0], two[0]], [two[1], one[1]])
    assert list(dataset.labels) == [1, 0, 0, 0, 1, 1, 0]
    assert list(pd.factorize(dataset.groups)[0]) == [0, 0, 1, 2, 3, 3, 4]
    assert set(dataset.links["kind"][dataset.links["portable"]]) == {"file"}
    with pytest.raises(GpufeatError, match="different files have that name"):
        read_dataset([one[0], two[0]], [pd.read_csv(one[1]), pd.read_csv(two[1])])


def test_numbered_patients_link_the_parts_of_one_archive(tmp_path):
    train = archive(tmp_path / "a", "ab", ["mel", "nv"], patient=[1, 2])
    test = archive(tmp_path / "b", "cd", ["mel", "nv"], patient=[2, 3])
    other = archive(tmp_path / "c", "ef", ["mel", "nv"], patient=[1, 2], sex="f")
    tables, labels = zip(train, test, other, strict=True)
    assert "".join(load_dataset(tables, labels)[2]) == "abbdef"
    assert "kept apart" in read_dataset(tables, labels).summary()[-1]
    assert "".join(load_dataset(tables, labels, group="patient")[2]) == "abbdab"
