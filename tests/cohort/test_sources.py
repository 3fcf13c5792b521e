"""Other formats than text, files of lesions or patients, and the file of `gpufeat split`."""

import json

import numpy as np
import pandas as pd
import pytest

from gpufeat import GpufeatError, load_dataset
from gpufeat.cohort.keyed import as_numbers, named_in, read_keyed
from gpufeat.cohort.loading import read_dataset
from tests.container_files import pack
from tests.tables import table_with_ids

IDS = ["a1", "a2", "a3", "a4"]
LABELS = pd.DataFrame({"file_name": [f"{n}.jpg" for n in IDS], "label": ["melanoma", "nevus"] * 2})


def labels_of(sources, ids=IDS, **options):
    return list(load_dataset(table_with_ids(ids), sources, **options)[1])


@pytest.mark.parametrize("ending", ["jsonl", "json", "parquet"])
def test_records(tmp_path, ending):
    path, rows = tmp_path / f"metadata.{ending}", LABELS.assign(boxes=[[1, 2]] * 4)
    if ending == "parquet":
        rows.to_parquet(path)
    else:
        rows.to_json(path, orient="records", lines=ending == "jsonl")
    assert labels_of(path) == [1, 0, 1, 0]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(GpufeatError, match=path.name):
        labels_of(path)


def test_parquet_files_of_images_are_their_own_labels(tmp_path):
    files = dict.fromkeys(LABELS["file_name"], b"image")
    options = {"columns": {"label": [0, 1, 0, 1]}, "classes": ["melanoma", "nevus"]}
    shard = pack(tmp_path / "data" / "train-00000-of-00001.parquet", files, **options)
    assert labels_of(shard) == labels_of(shard.parent) == [1, 0, 1, 0]


def test_shards_of_one_name_label_their_own_images(tmp_path):
    files = dict.fromkeys(LABELS["file_name"][:2], b"image")
    shards = [
        pack(tmp_path / part / "data.parquet", files, columns={"label": labels})
        for part, labels in (("train", [0, 1]), ("test", [1, 0]))
    ]
    table = table_with_ids(IDS[:2] * 2)
    table["path"] = [f"{shard}/{name}" for shard in shards for name in files]
    assert list(load_dataset(table, shards)[1]) == [0, 1, 1, 0]


def test_ground_truth_by_lesion_labels_its_dermoscopic_images(tmp_path):
    truth, metadata = tmp_path / "Set_GroundTruth.csv", tmp_path / "Set_Metadata.csv"
    truth.write_text("lesion_id,MEL,NV,SCCKA\nIL_2,0,0,1\nIL_1,1,0,0\nIL_3,0,1,0\nIL_9,1,0,0\n")
    kinds = ["dermoscopic", "clinical: close-up"]
    rows = [f"IL_{n // 2 + 1},{kinds[n % 2]},b{n}" for n in range(6)]
    metadata.write_text("\n".join(["lesion_id,image_type,isic_id", *rows]))
    ids = [f"b{n}" for n in range(6)]
    for sources in (truth, [truth, metadata], [metadata, truth]):
        assert load_dataset(table_with_ids(ids), sources)[1].to_dict() == {
            "b0": 1,
            "b2": 0,
            "b4": 0,
        }
    assert labels_of(truth, ids, positive="malignant") == [1, 1, 0]


def test_lesions_lead_on_to_patients():
    images = pd.DataFrame({"image": IDS, "lesion": ["L1", "L1", "L2", "L3"]})
    lesions = pd.DataFrame(
        {"lesion": ["l3", "l2", "l1"], "dx": ["nv", "nv", "mel"], "MRN": ["007", "8", "8"]}
    )
    patients = pd.DataFrame({"MRN": [7, 8], "age": [30, 60]})
    cohort = read_dataset(table_with_ids(IDS), [patients, lesions, images])
    assert list(cohort.labels) == [1, 1, 0, 0]
    assert list(cohort.details["age"]) == ["60", "60", "60", "30"]
    assert len(set(cohort.groups)) == 2


def test_labels_of_other_images_are_not_joined_by_their_patients():
    ours = LABELS.assign(patient_id=["P1", "P2", "P3", "P4"])
    others = pd.DataFrame({"photo": ["a8.jpg", "a9.jpg"], "dx": "nv", "patient_id": ["P1", "P3"]})
    assert labels_of([ours, others]) == [1, 0, 1, 0]


@pytest.mark.parametrize(("header", "ending"), [("image", ".jpg"), ("id", "")])
def test_patient_numbers_are_not_image_numbers(header, ending):
    names = [f"{n}{ending}" for n in "1234"]
    labels = pd.DataFrame({header: names, "dx": ["mel", "nv"] * 2, "patient_id": [4, 3, 1, 1]})
    ages = pd.DataFrame({"patient_id": [1, 2, 3, 4], "age": [10, 20, 30, 40]})
    table = table_with_ids("1234")
    assert list(read_dataset(table, [labels, ages]).details["age"]) == ["40", "30", "10", "10"]
    cohort = read_dataset(table, labels)
    assert list(read_keyed(ages, cohort.images, cohort.details)["age"]) == [40, 30, 10, 10]
    by_image = pd.DataFrame(
        {"Bild": [2, 1, 3, 4], "patient_id": [3, 4, 1, 1], "size": [6, 5, 7, 8]}
    )
    assert list(read_keyed(by_image, cohort.images, cohort.details)["size"]) == [5, 6, 7, 8]


def splits(ids, **more):
    columns = {"id": ids, "path": [f"/moved/{name}.jpg" for name in ids], "label": [1, 0, 0, None]}
    rest = {"group": ["g000001"] * 2 + ["g000002"] * 2, "split": "train", "dropped": ""}
    return pd.DataFrame(columns | rest | more)


def test_a_file_of_splits_needs_no_inference():
    rows = splits(IDS, dx=["nv", "mel", "mel", "nv"], patient_id=["P1", "P2", "P2", "P3"])
    _, y, groups = load_dataset(table_with_ids(IDS), rows)
    assert (list(y), list(groups)) == ([1, 0, 0], ["a1", "a1", "a3"])
    with pytest.raises(GpufeatError, match="1 means “melanoma”"):
        labels_of(rows, positive="bcc")


def test_the_groups_of_two_files_of_splits_stay_apart():
    others = ["b1", "b2", "b3", "b4"]
    groups = load_dataset(table_with_ids(IDS + others), [splits(IDS), splits(others)])[2]
    assert groups.nunique() == 4


@pytest.mark.parametrize(
    "text", ["a3\na1\n", "id\na1\na3", "drop these\n/images/a1.jpg\nA3.JPG\nz"]
)
def test_one_column_names_images(tmp_path, text):
    (tmp_path / "drop.txt").write_text(text)
    assert list(named_in(tmp_path / "drop.txt", table_with_ids(IDS))[0]) == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "cells",
    [
        "1,234.5|-0.25|7",
        "1.234,5|0,25-|7",
        "1 234,5|(0,25)|7",
        "1'234.5|\N{MINUS SIGN}0.25|\N{FULLWIDTH DIGIT SEVEN}",
        "123450%|-25 %|700%",
    ],
)
def test_numbers_in_a_spreadsheets_formats(cells):
    numbers = as_numbers(pd.Series([*cells.split("|"), "n/a", None], dtype=object))
    np.testing.assert_allclose(numbers, [1234.5, -0.25, 7, np.nan, np.nan])


@pytest.mark.parametrize(
    "content",
    [
        {"exported": "today", "images": LABELS.to_dict("records")},
        LABELS.to_dict(),
        LABELS.to_dict("list"),
        dict(LABELS.to_numpy()),
        LABELS.set_index("file_name").to_dict("index"),
    ],
    ids=["wrapped", "pandas", "lists", "mapping", "mapping to records"],
)
def test_one_json_object(tmp_path, content):
    (tmp_path / "labels.json").write_text(json.dumps(content))
    assert labels_of(tmp_path / "labels.json") == [1, 0, 1, 0]


def test_lesions_that_are_counted_for_each_patient_join_by_both_numbers():
    images = pd.DataFrame({"image": IDS, "patient": [7, 7, 7, 8], "lesion": [1, 1, 2, 1]})
    lesions = pd.DataFrame({"patient": [8, 7, 7], "lesion": [1, 2, 1], "dx": ["nv", "nv", "mel"]})
    cohort = read_dataset(table_with_ids(IDS), [images, lesions])
    assert list(cohort.labels) == [1, 1, 0, 0]
    sizes = lesions.drop(columns="dx").assign(size=[3.5, 4.5, 9.5])
    found = read_keyed(sizes, cohort.images, cohort.details)
    assert found.to_dict("list") == {"size": [9.5, 9.5, 4.5, 3.5]}


@pytest.mark.parametrize("header", ["Akte", "Patient ID"])
@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("seed", range(3))
def test_a_file_of_patients_joins_though_its_ages_are_also_image_numbers(header, kind, seed):
    ids, patients = list(map(str, range(1, 61))), np.arange(60) // 2 + 1
    files = [f"{n}.jpg" for n in ids]
    labels = pd.DataFrame({"image": files, "dx": ["mel", "nv"] * 30, header: patients})
    cohort = read_dataset(table_with_ids(ids), labels, group=header)
    ages = pd.DataFrame({header: np.arange(1, 31, dtype=kind), "age": np.arange(59, 29, -1)})
    found = read_keyed(ages.sample(frac=1, random_state=seed), cohort.images, cohort.details)
    assert list(found["age"]) == list(60 - patients)


def test_ages_are_not_taken_for_images_because_the_other_column_is_of_patients():
    ages = pd.DataFrame({"patient": range(1, 31), "age": range(75, 45, -1)})
    with pytest.raises(GpufeatError, match=r"both 'patient' and 'age'.*file extension"):
        read_keyed(ages, table_with_ids(list(map(str, range(1, 61)))))


def test_an_ambiguous_comma_is_reported_with_its_column():
    with pytest.raises(GpufeatError, match="'income'"):
        as_numbers(pd.Series(["34,153", "7,200"], dtype=object, name="income"))


def test_a_file_of_patients_does_not_join_by_a_number_of_something_else():
    images = pd.DataFrame({"image": IDS, "lesion_id": [1, 2, 3, 4], "patient": [2, 2, 1, 1]})
    cohort = read_dataset(table_with_ids(IDS), images.assign(dx=["mel", "nv"] * 2))
    ages = pd.DataFrame({"Patient ID": [1, 2, 3, 4], "age": [10, 20, 30, 40]})
    assert list(read_keyed(ages, cohort.images, cohort.details)["age"]) == [20, 20, 10, 10]
