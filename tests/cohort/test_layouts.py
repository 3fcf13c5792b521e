"""Archives whose labels lie in folders, or in Derm7pt's files."""

import pytest

from gpufeat import GpufeatError
from gpufeat.cohort.loading import read_dataset
from gpufeat.io.find import find_images
from tests.tables import table_with_ids


def table_of_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    table = table_with_ids([(root / name).stem for name in names])
    return table.assign(path=[str(root / name) for name in names])


def test_folders_name_classes_and_splits(tmp_path):
    root = tmp_path / "test" / "data"
    names = "train/melanoma/1.jpg train/nevus/1.jpg val/Melanoma/2.jpg test/nevus/1.jpg loose.jpg"
    table = table_of_files(root, *names.split())
    dataset = read_dataset(table, root)
    assert list(dataset.labels) == [1, 0, 1, 0]
    assert list(dataset.details["split"]) == ["train", "train", "valid", "test"]
    assert dataset.counts()["groups"] == 4
    assert read_dataset(table, root, multiclass=True).classes == ["melanoma", "nevus"]
    assert list(read_dataset(table[1:], [root / "train", root / "val"]).labels) == [0, 1]


def test_the_exact_diagnosis_among_nested_folders_is_the_class(tmp_path):
    names = "malignant/melanoma/images/a.jpg malignant/bcc/images/b.jpg benign/images/c.jpg"
    assert list(read_dataset(table_of_files(tmp_path, *names.split()), tmp_path).labels) == [
        1,
        0,
        0,
    ]


def test_folders_below_the_classes_may_be_patients(tmp_path):
    table = table_of_files(tmp_path, "mel/pat1/a.jpg", "nv/pat1/b.jpg", "nv/pat2/c.jpg")
    with pytest.raises(GpufeatError, match="group='folder'"):
        read_dataset(table, tmp_path)
    assert "".join(read_dataset(table, tmp_path, group="folder").group_names()) == "aac"


def test_unclear_folders_are_refused(tmp_path):
    table = table_of_files(tmp_path, "sick/a.jpg", "well/b.jpg")
    with pytest.raises(GpufeatError, match="`positive`"):
        read_dataset(table, tmp_path)
    assert list(read_dataset(table, tmp_path, positive="sick").labels) == [1, 0]
    with pytest.raises(GpufeatError, match="no subfolders"):
        read_dataset(table, tmp_path / "sick")
    (tmp_path / "well" / "a.jpg").touch()  # another image of that name, which was not extracted
    assert list(read_dataset(table, tmp_path, positive="sick").labels) == [1, 0]


def test_derm7pt_gives_its_dermoscopic_images_and_its_split(tmp_path):
    names = [f"images/Abc/Abc00{n}.jpg" for n in range(1, 7)]
    table = table_of_files(tmp_path, *names)
    meta = tmp_path / "meta" / "meta.csv"
    meta.parent.mkdir()
    rows = [
        "1,melanoma (in situ),ABC/ABC001.JPG,ABC/abc002.JPG",
        "2,melanosis,Abc/Abc003.jpg,Abc/Abc004.jpg",
        "3,miscellaneous,Abc/Abc005.jpg,Abc/Abc006.jpg",
    ]
    for part, row in (("train", 2), ("valid", 0), ("test", 1)):
        meta.with_name(f"{part}_indexes.csv").write_text(f"indexes\n{row}\n")
    for order in (rows[::-1], rows):
        meta.write_text("\n".join(["case_num,diagnosis,clinic,derm", *order]))
        dataset = read_dataset(table, meta)
        assert list(dataset.images["id"]) == ["Abc002", "Abc004", "Abc006"]
        assert list(dataset.labels) == [1, 0, 0]
        assert list(dataset.details["split"]) == ["valid", "test", "train"]
    assert dataset.left_out == {"not dermoscopic": 3}
    assert dataset.images["source"].nunique() == 1
    assert [image.path for image in find_images([meta]).images] == list(table["path"][1::2])
    with pytest.raises(GpufeatError, match="No image of the table"):
        read_dataset(table[::2], meta)
