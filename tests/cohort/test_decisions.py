"""What a person overruled holds in every command."""

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat import GpufeatError
from tests.cohort.test_lasting_splits import QUICK, printed, said
from tests.tables import study


@pytest.fixture
def decide(tmp_path):
    def write(*rows):
        (file := tmp_path / "decisions.csv").write_text("\n".join(["decision,image,value", *rows]))
        return {"decisions": file}

    return write


def together(rows, *numbers):
    return rows["group"][list(numbers)].nunique() == 1


def test_every_command_honours_them(decide):
    table, labels = printed(40, {2: 0})
    options = decide(
        "drop,img00005,a ruler",
        "class,/images/img00007.jpg,melanoma",
        "different,img00000,img00002",
        "same,img00001,IMG00003.jpg",
        "drop,img99999,",
    )
    rows = gpufeat.split(table, labels, **options)
    assert (rows["dropped"][5], rows["label"][7]) == ("dropped by decision: a ruler", 1)
    assert together(rows, 1, 3) and not together(rows, 0, 2)
    assert "name no image here: img99999." in said(rows)
    scored = gpufeat.evaluate(table, labels, **options, **QUICK).predictions
    _, y, groups = gpufeat.load_dataset(table, labels, **options)
    assert list(scored["label"]) == list(y) == list(rows["label"].drop(5))
    assert scored["group"].nunique() == groups.nunique() == 38
    pairs = gpufeat.audit(table, labels, **options).same_lesion
    assert pairs[["id_a", "id_b", "link"]].values.tolist() == [["img00001", "img00003", "decision"]]


@pytest.mark.parametrize("by", ["fingerprint", "lesion id"])
@pytest.mark.parametrize("odd", [0, 4])
def test_an_image_leaves_its_lesion_and_the_others_stay_together(decide, by, odd):
    table, labels = printed(20, {2: 0, 4: 0} if by == "fingerprint" else {})
    if by == "lesion id":
        labels["lesion_id"] = [f"L{0 if n in (2, 4) else n}" for n in range(20)]
    rest = sorted({0, 2, 4} - {odd})
    rows = gpufeat.split(
        table, labels, **decide(*(f"different,img{odd:05},img{n:05}" for n in rest))
    )
    assert together(rows, *rest) and not together(rows, odd, rest[0])
    rows = gpufeat.split(table, labels, **decide("different,img00000,img00004"))
    assert not together(rows, 0, 4) and rows["group"].nunique() == 19


def test_different_lesions_of_one_patient_stay_in_one_group(decide):
    table, labels = printed(20, {2: 0})
    labels["patient_id"] = [f"P{n // 4}" for n in range(20)]
    assert together(gpufeat.split(table, labels, **decide("different,img00000,img00002")), 0, 2)


def test_dropping_a_copy_does_not_settle_its_class_and_a_class_does(decide):
    table, labels = study(30)
    table = pd.concat([table, table[:1].assign(path="/test/img00000.jpg")], ignore_index=True)
    labels = table[["path"]].assign(dx=["mel", *labels["dx"][1:], "nv"])
    leak = "drop,/test/img00000.jpg,leak"
    with pytest.raises(GpufeatError, match="conflict for 1"):
        gpufeat.split(table, labels, **decide(leak))
    assert gpufeat.audit(table, labels, **decide(leak)).counts["conflicting_labels"] == 1
    rows = gpufeat.split(table, labels, **decide(leak, "class,img00000,nv"))
    assert (rows["label"][0], rows["dropped"][0]) == (0, "")


def test_classes_may_be_new_or_unknown_and_where_sees_them(decide):
    table, labels = study(30)
    labels.loc[3, "dx"] = np.nan
    options = decide("class,img00003,mel", "class,img00004,bcc", "class,img00005,unknown")
    rows = gpufeat.split(table, labels, multiclass=True, **options)
    assert list(rows["label"][3:5]) == ["mel", "bcc"] and rows["split"][5] == ""
    assert gpufeat.split(table, labels, where="dx != 'bcc'", **options)["split"][4] == ""


def test_paths_are_found_after_a_move_and_a_shared_name_is_not_guessed_at(decide):
    table, _ = study(20)
    table["id"] = [str(n % 2) for n in range(20)]
    table["path"] = [f"/new/visit{n // 2}/{n % 2}.jpg" for n in range(20)]
    rows = gpufeat.split(
        table, not_group="folder", **decide("drop,C:\\old\\visit3\\1.jpg,", "drop,/old/gone/0.jpg,")
    )
    assert list(rows.index[rows["dropped"] != ""]) == [7]
    with pytest.raises(GpufeatError, match="different files have that name"):
        gpufeat.split(table, not_group="folder", **decide("drop,1,"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["keep,img00001,"], "Row 2 .* has the decision 'keep'"),
        (["drop,,blurred"], "names no image"),
        (["same,img00001,"], "needs another image"),
        (["class,img00001,zzz"], "not known"),
        (["class,img00001,mel", "class,img00001,nv"], "Row 3 .* another class"),
        (["same,img00001,img00002", "different,img00002,img00001"], "call them the same"),
    ],
)
def test_a_faulty_row_is_named(decide, rows, message):
    with pytest.raises(GpufeatError, match=message):
        gpufeat.split(*study(20), **decide(*rows))


def test_a_file_that_a_spreadsheet_saved(tmp_path):
    text = "Review of May;;\r\n;;\r\nImage;Decision;Value\r\n img00004 ;DROP;'=blurred\r\n;;\r\n"
    (file := tmp_path / "d.csv").write_bytes(text.encode("utf-16"))
    assert gpufeat.split(*study(20), decisions=file)["dropped"][4].endswith(": =blurred")


def test_a_class_is_read_for_the_positive_class_of_a_splits_file(decide):
    table, labels = study(30)
    options = decide("class,img00000,Melanoma", "class,img00001,naevus", "class,img00002,bcc")
    for positive, wanted in {"mel": [1, 0, 0], "nv": [0, 1, 0]}.items():
        rows = gpufeat.split(table, labels, positive=positive)
        assert list(gpufeat.load_dataset(table, rows, **options).y[:3]) == wanted
    with pytest.raises(GpufeatError, match="made without labels"):
        gpufeat.load_dataset(table, gpufeat.split(table))
