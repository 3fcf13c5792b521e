import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from gpufeat import GpufeatError, load_dataset
from gpufeat.cohort.loading import read_dataset
from tests.shared_data import DATA, needs_data
from tests.tables import table_with_ids

IDS = ["a1", "a2", "a3", "a4"]
CLEAN = "image,diagnosis\na1,melanoma\na2,nevus\na3,melanoma\na4,nevus\n"
EXPECTED = {"a1": 1, "a2": 0, "a3": 1, "a4": 0}


@pytest.fixture
def read(tmp_path):
    def labels_of(*contents, ids=IDS, **options):
        paths = [tmp_path / f"labels{n}.csv" for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(table_with_ids(ids), paths, **options)[1].to_dict()

    return labels_of


def valued(yes, no, header="image,label"):
    return CLEAN.replace("image,diagnosis", header).replace("melanoma", yes).replace("nevus", no)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.upper(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("image,", "Präparat,").encode("cp1252"),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", ".JPG,").replace("image.JPG", "file"),
        CLEAN.replace("\na", "\nphotos\\a"),
        CLEAN.replace(",m", "_downsampled,m"),
        CLEAN.split("\n", 1)[1],
        "Our study\nExported:,2 May\n\n" + CLEAN + "\nTotal,4\n",
        "sep=;\n" + valued("1.0", "0.0").replace(",", ";").replace(".", ","),
        CLEAN + CLEAN,
        valued("1.0E+00", "0E-01"),
        valued("malignant", "benign", "photo,verdict"),
        valued("TRUE", "FALSE", ",melanoma"),
        valued("Melanoma in situ", "Basal cell carcinoma"),
        valued("Yes", "no", "photo,target"),
        valued("melanoma", "non-melanoma"),
        "diagnosis,sex,picture\nmel,f,a1\nnv,m,a2\nmel,m,a3\nbcc,f,a4\n",
        "image,melanoma,seborrheic_keratosis\na1,1.0,0.0\na2,0.0,0.0\na3,1.0,0.0\na4,0.0,1.0\n",
        "image,diagnosis,target\na1,melanoma,1\na2,unknown,0\na3,melanoma,1\na4,nevus,0\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize("unknown", ["", "unknown", "N/A", "?", "NaN", "-", "#REF!", "malignant"])
def test_an_unknown_label_is_not_benign(read, unknown):
    assert read(CLEAN.replace("a4,nevus", f"a4,{unknown}")) == {"a1": 1, "a2": 0, "a3": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (valued("2", "1"), "`positive`"),
        (CLEAN.replace("a4,nevus", "a4,melanona"), r"melanona \(1\).*\n.*\n  classes="),
        (CLEAN.replace("a4,nevus", "a4,suspected melanoma"), "suspected melanoma"),
        (CLEAN.replace("a4,nevus", "a4,nevus?"), "nevus\\?"),
        (CLEAN + "a2,melanoma\n", "a2 is positive in row 6 .* negative in row 3"),
        ("image,first,second\na1,1,0\na2,0,1\n", "(?s)image, first, second.*label_column="),
        ("image,label,target\na1,1,0\na2,0,1\n", "(?s)row 2.*label_column="),
        ("image,label,label\na1,1,0\na2,0,1\n", "label #3"),
        ("image,MEL,NV\na1,1,1\na2,0,1\n", "Which column is the label"),
        (CLEAN.replace("\na", "\nb"), "No image of the table is named"),
        (CLEAN.replace("a2,", 'a2,"'), "quotation mark"),
        (valued("nevus", "nevus"), "Both positive and negative"),
        ("", "No image"),
        (bytes(range(256)), "Cannot read"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(GpufeatError, match=message):
        read(content)


def test_options_settle_an_ambiguous_file(read):
    content = "image,first,second\na1,A,0\na2,B,1\na3,C,-1\na4,,0\n"
    assert read(content, label_column="First", positive=["a", "c"]) == {"a1": 1, "a2": 0, "a3": 1}
    assert read(content, label_column="second", positive=1) == {"a1": 0, "a2": 1, "a4": 0}
    with pytest.raises(GpufeatError, match="no column 'third'"):
        read(content, label_column="third")
    with pytest.raises(GpufeatError, match="no column 'third'"):
        read(content, id_column="third")


def test_positive_values_match_however_they_are_spelled(read):
    content = "a1,Mélanome\na2,verrue\na3,me\N{COMBINING ACUTE ACCENT}lanome\na4,verrue\n"
    assert read(content, positive="mélanome") == EXPECTED
    content = "a1,MEL\na2,wart\na3,Melanoma in situ\na4,wart\n"
    assert read(content, positive="melanoma") == EXPECTED


def test_one_files_code_does_not_turn_anothers_melanomas_negative(read):
    with pytest.raises(GpufeatError, match=r"no value of .* is “melnoma”"):
        read(CLEAN, positive="melnoma")
    files = "a1,2\na2,0\n", "a3,mel\na4,nv\n"
    with pytest.raises(GpufeatError, match=r"labels1.csv, no value of .* is “2”"):
        read(*files, positive=2)
    assert read(*files, positive=["2", "mel"]) == EXPECTED


def test_ids_that_a_spreadsheet_changed_still_join(read):
    content = "id,label\n7,1\n100,0\nleft\N{NO-BREAK SPACE}arm,1\n8,1\n"
    ids = ["007", "100", "left arm", "08", "008"]
    assert read(content, ids=ids) == {"007": 1, "100": 0, "left arm": 1}


def test_numbered_images_are_not_confused_with_row_numbers(read):
    content = ",patient,image,label\n1,2,4,1\n2,1,3,1\n3,4,2,0\n4,3,1,0\n"
    assert read(content, ids="1234") == {"1": 0, "2": 0, "3": 1, "4": 1}


def test_file_names_outweigh_plain_numbers(read):
    content = "id,filename,dx\n1,3.jpg,mel\n2,1.jpg,nv\n3,2.jpg,nv\n4,lost.jpg,mel\n"
    assert read(content, ids="1234") == {"1": 0, "2": 0, "3": 1}


@pytest.mark.parametrize(
    ("header", "ending"),
    [("id,image", ""), ("id,Bild", ""), ("Image 1,Image 2", ".jpg"), ("before,after", ".jpg")],
)
def test_two_columns_that_name_different_images_must_be_settled(read, header, ending):
    content = (
        header + f",dx\n1{ending},3{ending},mel\n2{ending},1{ending},nv\n3{ending},2{ending},nv\n"
    )
    with pytest.raises(GpufeatError, match=r"(?s)row 2 different ones.*id_column="):
        read(content, ids="123")
    first, second = header.split(",")
    assert read(content, ids="123", id_column=first) == {"1": 1, "2": 0, "3": 0}
    assert read(content, ids="123", id_column=second.upper()) == {"1": 0, "2": 0, "3": 1}


def test_ages_and_cross_references_are_no_rivals_of_the_ids(read):
    ids = list(map(str, range(1, 61)))
    rows = [f"{n},{20 + 5 * (int(n) % 9)},{int(n) % 2},{'7.jpg' * (n == '9')}" for n in ids]
    assert read("\n".join(["id,age,label,copy of", *rows]), ids=ids) == {n: int(n) % 2 for n in ids}


def test_one_hot_unknowns_and_other_questions(read):
    content = "image,MEL,NV,BCC,UNK\na1,1,0,0,0\na2,0,1,0,0\na3,0,0,1,0\na4,0,0,0,1\n"
    assert read(content) == read(content, label_column="MEL") == {"a1": 1, "a2": 0, "a3": 0}
    assert read(content, positive=["MEL", "BCC"]) == {"a1": 1, "a2": 0, "a3": 1}


def test_the_archives_hierarchy(read):
    rows = [
        "Malignant,Malignant melanocytic proliferations (Melanoma),dermoscopic",
        "Benign,,dermoscopic",
        "Malignant,Malignant epidermal proliferations,dermoscopic",
        "Malignant,,dermoscopic",
        "Benign,Benign melanocytic proliferations,clinical: close-up",
        "Indeterminate,Indeterminate melanocytic proliferations,dermoscopic",
    ]
    content = "isic_id,diagnosis_1,diagnosis_2,image_type\n"
    content += "\n".join(f"a{n},{row}" for n, row in enumerate(rows))
    ids = [f"a{n}" for n in range(6)]
    assert read(content, ids=ids) == {"a0": 1, "a1": 0, "a2": 0}
    assert read(content, ids=ids, positive="malignant") == {"a0": 1, "a1": 0, "a2": 1, "a3": 1}


def test_ph2_text_with_its_legend_below(read):
    content = """||   Name || Histological Diagnosis || Clinical Diagnosis || Asymmetry | Colors ||
|| IMD901 ||          ||  0 ||  2 |  3 4 ||
|| IMD902 ||          ||  1 ||  0 |    4 ||
|| IMD903 ||          ||  2 ||  1 |    3 ||
|| IMD904 || Melanoma ||  2 ||  2 |    5 ||

Codes, as used above:
   0 - Common Nevus;
   2 - Melanoma.
"""
    ids = [f"IMD90{n}" for n in (1, 2, 3, 4)]
    assert list(read(content, ids=ids).values()) == [0, 0, 1, 1]


def test_a_workbook_with_ticks_under_a_legend(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        [None, None, "Legend", 0, "Symmetric"],
        [None, None, "Clinical Diagnosis"],
        ["Image Name", "Histological Diagnosis", "Common Nevus", "Melanoma", "White"],
        ["a1", None, None, "X", "X"],
        ["a2", None, "X"],
        ["a3", "Melanoma", None, "x"],
        ["a4", None, None, None, "X"],
    ):
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    y = load_dataset(table_with_ids(IDS), tmp_path / "labels.xlsx")[1]
    assert y.to_dict() == {"a1": 1, "a2": 0, "a3": 1}


def test_files_add_up_and_one_may_only_describe(read):
    ages = "image,age,sex\na1,70,f\na2,60,m\na3,20,f\na4,65,f\n"
    halves = "a1,1\na2,0\n", "image_id,dx\na3,mel\na4,nv\n"
    assert read(*halves) == EXPECTED
    assert read(*halves, ages, where="Age > 50 and sex == 'f'") == {"a1": 1, "a4": 0}
    assert read(halves[0], ages) == {"a1": 1, "a2": 0}


@pytest.mark.parametrize(
    ("columns", "companion"),
    [
        ("MEL,NV,SCC,UNK", "ISIC_2019_Training_Metadata.csv"),
        ("MEL,NV,AKIEC,DF", "ISIC2018_Task3_Training_LesionGroupings.csv"),
    ],
)
def test_ground_truth_needs_its_lesion_ids(tmp_path, columns, companion):
    ids = ["ISIC_0030001", "ISIC_0030002", "ISIC_0030003"]
    truth = tmp_path / "truth.csv"
    truth.write_text("image,{}\n{},1,0,0,0\n{},1,0,0,0\n{},0,1,0,0\n".format(columns, *ids))
    with pytest.raises(GpufeatError, match=companion):
        load_dataset(table_with_ids(ids), truth)
    (tmp_path / companion).write_text("image,lesion_id\n{},L\n{},L\n{},\n".format(*ids))
    assert list(load_dataset(table_with_ids(ids), truth)[2]) == [ids[0], ids[0], ids[2]]


@needs_data
@pytest.mark.parametrize(
    ("name", "id_column", "is_positive"),
    [
        ("HAM10000_metadata.csv", "image_id", "dx == 'mel'"),
        ("ISIC-2017_Training_Part3_GroundTruth.csv", "image_id", "melanoma == 1"),
        ("ISIC_2019_Training_GroundTruth.csv", "image", "MEL == 1"),
        ("ISIC_2020_Training_GroundTruth.csv", "image_name", "target == 1"),
        ("ISBI2016_ISIC_Part3_Training_GroundTruth.csv", "ISIC_0000000", "benign != 'benign'"),
    ],
)
def test_distributed_files(name, id_column, is_positive):
    rows = pd.read_csv(DATA / "labels" / name)
    y = load_dataset(table_with_ids(rows[id_column]), DATA / "labels" / name)[1]
    np.testing.assert_array_equal(y, rows.eval(is_positive))


@needs_data
def test_distributed_archive_downloads():
    paths = sorted(DATA.glob("labels/archive_*"))
    rows = pd.concat(map(pd.read_csv, paths))
    dataset = read_dataset(table_with_ids(rows["isic_id"]), paths)
    dermoscopic = rows[rows["image_type"] == "dermoscopic"]
    np.testing.assert_array_equal(dataset.labels, dermoscopic["diagnosis_1"] == "Malignant")
    assert dataset.left_out == {"not dermoscopic": len(rows) - len(dermoscopic)}
