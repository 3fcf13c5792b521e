import numpy as np
import pandas as pd
import pytest

from gpufeat import GpufeatError, evaluate, load_dataset, train
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.subsets import subgroups
from gpufeat.io.tables import write_table
from gpufeat.run.runner import Job
from gpufeat.settings import Settings
from tests.tables import study, table_with_ids


def labels_of(names, dx, **columns):
    return pd.DataFrame({"image": list(names), "dx": dx.split(), **columns})


def test_only_features_of_usable_rows_are_returned():
    table, labels = study(12)
    table.loc[0, "status"] = "failed"
    table["age"] = 50
    X, y, groups = load_dataset(table, labels[:-1].sample(frac=1, random_state=0))
    assert list(X) == [f"glcm_{n}" for n in range(8)]
    assert list(X.index) == list(y.index) == list(groups.index) == list(table["id"][1:-1])
    np.testing.assert_array_equal(X, table.filter(like="glcm_")[1:-1])
    np.testing.assert_array_equal(y, labels["dx"][1:-1] == "mel")


def test_links_are_transitive_and_blanks_link_nothing():
    table = table_with_ids("abcdefg")
    table.loc[2, "hash"] = table.loc[1, "hash"]
    labels = labels_of(
        ["a", "absent", *"bcdefg"],
        "mel nv nv nv nv nv nv mel",
        lesion_id=["L1", "L1", "", "", "", "unknown", "unknown", "P1"],
        Patient=["", "P1", "p1", "", "", "", "", ""],
        camera=[1, 2, 3, 4, 5, 6, 7, 7],
    )
    assert "".join(load_dataset(table, labels)[2]) == "aaadefg"
    assert "".join(load_dataset(table, labels, group="camera")[2]) == "aaadeff"
    assert read_dataset(table, labels).counts()["with_ids"] == {"lesion": 2, "patient": 1}


def test_different_lesion_ids_for_one_image_are_links():
    one = labels_of("ab", "mel mel", lesion_id=["X", "X"])
    other = labels_of("bcd", "mel mel nv", lesion_id=["Y", "Y", "Z"])
    assert "".join(load_dataset(table_with_ids("abcd"), [one, other])[2]) == "aaad"


def test_one_isic_id_counts_once():
    table = table_with_ids(
        ["ISIC_0000001", "ISIC_0000001", "ISIC_0000002_downsampled", "ISIC_0000002"]
    )
    table.loc[0, "path"] = "/dicom/ISIC_0000001.dcm"
    dataset = read_dataset([table, table], labels_of(["ISIC_0000001", "ISIC_0000002"], "mel nv"))
    assert list(dataset.features["glcm_0"]) == [1, 3]
    assert dataset.left_out == {"further copies of an image": 6}


def test_namesakes_need_labels_that_tell_them_apart():
    table = table_with_ids(["x", "x", "x"])
    table["path"] = ["/a/left/x.jpg", "/a/right/x.jpg", "/a/right/x.png"]
    with pytest.raises(GpufeatError, match=r"different files .*/a/left/x.jpg, /a/right/x.jpg"):
        load_dataset(table, labels_of(["x.jpg", "x.png"], "mel nv"))
    _, y, groups = load_dataset(table, labels_of(["x.png", "right\\x.jpg", "left/x"], "nv nv mel"))
    assert list(y) == [1, 0, 0]
    assert groups.nunique() == 3


def test_tables_must_share_their_settings(tmp_path):
    table, labels = study(12)
    with pytest.raises(GpufeatError, match="size is 300, not 600"):
        load_dataset([table, study(12, size=300)[0]], labels)
    write_table(table, tmp_path / "table.csv")
    (tmp_path / "table.csv.json").unlink()
    with pytest.raises(GpufeatError, match=r"which settings.*\.json"):
        load_dataset(tmp_path / "table.csv", labels)


def test_where_reads_numbers_and_truth_values_and_leaves_out_blanks():
    table = table_with_ids("abcde")
    labels = labels_of(
        "abcde",
        "mel nv nv nv nv",
        size_mm=["4,5", "3", "10", "", "2"],
        biopsy=["True", "True", "True", "True", ""],
    )
    assert "".join(load_dataset(table, labels, where="size_mm < 5 and biopsy")[1].index) == "ab"
    for where, message in (
        ("age > 5", "no column 'age'"),
        ("size_mm <", "Write it"),
        ("dx", "true"),
    ):
        with pytest.raises(GpufeatError, match=message):
            load_dataset(table, labels, where=where)


def test_a_comma_that_may_mark_thousands_is_not_guessed():
    labels = labels_of("ab", "mel nv", width=["1,024", "600"])
    with pytest.raises(GpufeatError, match="1,024 may mark thousands"):
        load_dataset(table_with_ids("ab"), labels, where="width > 500")


def test_many_numbers_fall_into_quartiles():
    ages = pd.DataFrame({"age": [*map(str, range(12, 0, -1)), None]})
    for numbers, first in [
        (np.arange(1, 13) / 700, "0.00143 to 0.00429"),
        (np.arange(1021, 1033), "1021 to 1023"),
    ]:
        assert subgroups(pd.DataFrame({"x": numbers.astype(str)}), "x")[0] == first
    assert subgroups(ages, "Age").value_counts(sort=False).to_dict() == {
        "1 to 3": 3,
        "4 to 6": 3,
        "7 to 9": 3,
        "10 to 12": 3,
        "not stated": 1,
    }


@pytest.mark.parametrize(
    "name",
    ["pid", "MRN", "Patient Name", "patient_uid", "ID patient", "participant_id", "lesionUID"],
)
def test_the_usual_names_of_a_patient_or_lesion_link(name):
    labels = labels_of("abcd", "mel nv nv mel", **{name: list("xyyz")})
    assert "".join(load_dataset(table_with_ids("abcd"), labels)[2]) == "abbd"


@pytest.mark.parametrize("name", ["patient_age", "lesion_size", "pT", "group"])
def test_other_columns_link_nothing(name):
    labels = labels_of("abcd", "mel nv nv mel", **{name: list("3446")})
    assert "".join(load_dataset(table_with_ids("abcd"), labels)[2]) == "abcd"


def test_a_further_group_keeps_isic_2019s_lesions(tmp_path):
    truth, table = tmp_path / "ISIC_2019_Training_GroundTruth.csv", table_with_ids("abcd")
    truth.write_text("image,MEL,NV,SCC,UNK\na,1,0,0,0\nb,1,0,0,0\nc,0,1,0,0\nd,0,1,0,0\n")
    labels = [truth, pd.DataFrame({"image": list("abcd"), "site": list("pqrr")})]
    assert "".join(load_dataset(table, labels, group="site")[2]) == "abcc"
    metadata = tmp_path / "ISIC_2019_Training_Metadata.csv"
    metadata.write_text("image,lesion_id\na,L1\nb,L1\nc,L2\nd,L3\n")
    assert "".join(load_dataset(table, labels, group="site")[2]) == "aacc"
    assert "".join(load_dataset(table, truth, group="lesion_id")[2]) == "aacd"


def test_a_column_that_is_only_named_like_a_feature_is_no_input():
    table, labels = study(30, columns=2)
    table = table.rename(columns={"glcm_0": "ks_d12", "glcm_1": "shape_area"})
    table.attrs["gpufeat"] = Job(Settings.of()).description.to_dict()
    table["color_label"] = labels["dx"] == "mel"
    options = {"classifier": "logistic", "folds": 3}
    metrics = evaluate(table, labels, **options).metrics
    assert list(metrics["selected"]) == ["ks_d12", "shape_area"]
    assert "not used: color_label" in " ".join(metrics["summary"])
    assert train(table, labels, **options).columns == ["ks_d12", "shape_area"]
    assert list(load_dataset(table, labels)[0]) == ["ks_d12", "shape_area"]


def test_where_refuses_a_value_in_the_wrong_letter_case():
    table = table_with_ids("abcd")
    labels = labels_of("abcd", "mel nv nv mel", site=["back", "arm", "back", "arm"])
    with pytest.raises(GpufeatError, match="spell 'back'"):
        load_dataset(table, labels, where="site != 'Back'")
    for where in ("site != 'back'", "site.str.upper() != 'BACK'", "site in ['arm', 'leg']"):
        assert list(load_dataset(table, labels, where=where)[0].index) == ["b", "d"]


@pytest.mark.parametrize("labels", [np.array([0, 1]), pd.Series([0, 1]), {"a": 0, "b": 1}])
def test_bare_labels_are_told_what_to_be(labels):
    with pytest.raises(GpufeatError, match=r"pd\.DataFrame"):
        load_dataset(table_with_ids("ab"), labels)
