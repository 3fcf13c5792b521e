"""Every command sees the same files, classes and groups."""

import shutil

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat import GpufeatError
from gpufeat.cohort.labels.options import DECLARED, LabelKeywords
from gpufeat.io.tables import write_table
from tests.image_files import picture, put
from tests.tables import study, table_of

QUICK = {"classifier": "logistic", "workers": 1}


def messy_archive(seed, lesions=60):
    """With patients, second photographs, copies, failures, unknown diagnoses and absent labels."""
    draw = np.random.default_rng(seed)
    lesion = np.repeat(np.arange(lesions), draw.integers(1, 4, lesions))
    table = table_of(draw.normal(size=(len(lesion), 8)) + (lesion % 3 == 0)[:, None])
    labels = pd.DataFrame(
        {
            "image_id": table["id"],
            "dx": np.where(lesion % 3 == 0, "mel", "nv"),
            "lesion_id": [f"L{n}" for n in lesion],
            "patient_id": [f"P{n}" for n in draw.integers(0, 2 * lesions, lesions)[lesion]],
        }
    )
    labels.loc[draw.choice(len(labels), 3), "dx"] = "unknown"
    table.loc[draw.choice(len(table), 2), ["status", "error"]] = "failed", "cut"
    copies = table.sample(5, random_state=seed)
    whole = pd.concat([table, copies.assign(path="/again" + copies["path"])], ignore_index=True)
    whole.attrs = table.attrs
    return whole, labels.drop(draw.choice(len(labels), 2))


def partition(ids, groups):
    return {frozenset(members) for _, members in pd.Series(list(ids)).groupby(list(groups))}


def test_editors_see_every_option():
    assert list(LabelKeywords.__annotations__) == [one.name for one in DECLARED]


@pytest.mark.parametrize("drop", [(), "duplicates"])
@pytest.mark.parametrize("seed", range(3))
def test_split_audit_and_evaluate_agree_in_any_row_order(seed, drop):
    table, labels = messy_archive(seed)
    shuffled = [part.sample(frac=1, random_state=seed + 1) for part in (table, labels)]
    rows = gpufeat.split(table, labels, drop=drop)
    again = gpufeat.split(*shuffled, drop=drop)
    assert len(rows) == len(table)
    pd.testing.assert_frame_equal(
        *(one.sort_values("path", ignore_index=True) for one in (rows, again))
    )
    counted = rows[rows["dropped"] == ""]
    assert (counted.groupby("group")["split"].nunique() == 1).all()

    scored = gpufeat.evaluate(*shuffled, drop=drop, folds=3, **QUICK).predictions
    assert dict(zip(scored["id"], scored["label"], strict=True)) == dict(
        zip(counted["id"], counted["label"], strict=True)
    )
    assert partition(scored["id"], scored["group"]) == partition(counted["id"], counted["group"])
    straight = gpufeat.evaluate(table, labels, drop=drop, folds=3, **QUICK).predictions
    pd.testing.assert_frame_equal(*(one.set_index("id").sort_index() for one in (scored, straight)))

    audited = gpufeat.audit(*shuffled, drop=drop).images
    audited = audited[audited["dropped"] == ""].set_index("path").loc[counted["path"]]
    assert (audited["class"] == "melanoma").tolist() == [n == 1 for n in counted["label"]]
    assert partition(audited["id"], audited["group"]) == partition(counted["id"], counted["group"])
    assert len(audited) == len(counted)
    # The labels' own ids, with no code of ours.
    stated = counted.merge(labels, left_on="id", right_on="image_id")
    assert (stated.groupby("patient_id")["group"].nunique() == 1).all()
    assert stated["lesion_id"].is_unique == bool(drop)


def test_each_class_gets_the_asked_shares():
    table, labels = study(600, 2)
    labels["dx"] = np.repeat(["nv", "mel", "bcc", "df"], [800, 240, 120, 40])
    rows = gpufeat.split(table, labels, test=0.2, valid=0.1, multiclass=True)
    shares = pd.crosstab(rows["label"], rows["split"], normalize="index")
    np.testing.assert_allclose(shares[["train", "valid", "test"]], [[0.7, 0.1, 0.2]] * 4, atol=0.01)
    other = gpufeat.split(table, labels, test=0.2, valid=0.1, multiclass=True, seed=1)
    assert (other["split"] != rows["split"]).mean() > 0.3


def test_a_split_needs_no_labels_and_keeps_equal_files_together():
    table = study(100)[0]
    table["hash"] = [f"bytes-{n // 2}" for n in range(100)]
    rows = gpufeat.split(table, folds=5)
    assert rows["label"].isna().all()
    assert rows["split"].value_counts().to_dict() == dict.fromkeys("01234", 20)
    assert rows["split"][::2].tolist() == rows["split"][1::2].tolist()


@pytest.mark.parametrize("parts", [{"test": 0.3, "valid": 0.1}, {"folds": 2}])
@pytest.mark.parametrize("multiclass", [False, True])
def test_the_file_serves_as_labels(tmp_path, parts, multiclass):
    table, labels = messy_archive(0)
    file, options = tmp_path / "splits.csv", {"multiclass": multiclass}
    rows = gpufeat.split(table, labels, output=file, drop="duplicates", **parts, **options)
    scored = gpufeat.evaluate(table, file, split="split", **options, **QUICK).predictions
    expected = rows[~rows["split"].isin(["", "train", "valid"])]
    assert scored[["id", "label"]].values.tolist() == expected[["id", "label"]].values.tolist()
    if "folds" in parts:
        assert scored["fold"].astype(str).tolist() == expected["split"].tolist()
    with pytest.raises(GpufeatError, match="exists"):
        gpufeat.split(table, labels, output=file)
    with pytest.raises(GpufeatError, match="one of the inputs"):
        gpufeat.split(table, file, output=file, overwrite=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": 20}, "are shares"),
        ({"test": 0.6, "valid": 0.4}, "are shares"),
        ({"test": float("nan")}, "are shares"),
        ({"test": 0.2, "folds": 3}, "Give either"),
        ({"folds": 40}, "too few for 40"),
        ({"multiclass": True}, "needs `labels`"),
        ({"drop": "blurry"}, "The flags are"),
        ({"drop": "blurred"}, "needs data that"),
    ],
)
def test_what_cannot_be_split(options, message):
    with pytest.raises(GpufeatError, match=message):
        gpufeat.split(study(30)[0], **options)


def dropped(table, labels=None, **options):
    rows = gpufeat.split(table, labels, **options)
    return rows["path"][rows["dropped"] != ""].tolist()


def test_duplicates_keep_the_likeliest_original():
    table, labels = study(20, 4)
    table["qc_frame"] = np.tile([0.3, 0, 0, 0.01], 20)
    table.attrs["gpufeat"]["roles"]["quality"].append("qc_frame")
    table["width"] = np.tile([900, 224, 600, 600], 20)
    table.loc[2::4, "id"] = labels.loc[2::4, "image_id"] = [f"aug_{n}" for n in range(20)]
    kept = set(table["path"]) - set(dropped(table, labels, drop="duplicates"))
    assert kept == set(table["path"][3::4])
    table.loc[3, "status"] = "failed"
    assert table["path"][1] not in dropped(table, labels, drop="duplicates")


@pytest.mark.parametrize(
    "text",
    [
        "img00003\nimg00007\n",
        "id\nIMG00003.JPG\n\nimg00007\n",
        "id,path,flag\nimg00003,/images/img00003.jpg,odd\nimg00007,/images/img00007.jpg,odd\n",
        "/images/img00003.jpg\r\n/images/img00007.jpg\r\n",
    ],
)
def test_a_list_drops_what_it_names(tmp_path, text):
    (tmp_path / "bad.csv").write_text(text)
    table = study(30)[0]
    assert dropped(table, drop=tmp_path / "bad.csv") == table["path"][[3, 7]].tolist()


def test_a_list_may_be_empty_and_its_strange_entries_are_named(tmp_path):
    table, file = study(30)[0], tmp_path / "bad.csv"
    for empty in ("", "id,path,flag,detail\n"):
        file.write_text(empty)
        assert dropped(table, drop=file) == []
    file.write_text("img00003\nimg00077\nimg00004\n")
    assert "of the table: img00077." in " ".join(gpufeat.split(table, drop=file).attrs["summary"])


def with_copies_in_two_parts():
    table, labels = study(40)
    folders = np.where(np.arange(40) < 25, "/data/train/", "/data/test/")
    table["path"] = folders + table["id"] + ".jpg"
    copies = table[:5].assign(path=table["path"].str.replace("train", "test")[:5])
    whole = pd.concat([table, copies], ignore_index=True)
    whole.attrs = table.attrs
    return whole, labels


def test_a_path_drops_one_copy_and_an_id_all(tmp_path):
    table, labels = with_copies_in_two_parts()
    (tmp_path / "list.txt").write_text("/data/test/img00000.jpg\nimg00001\n")
    rows = gpufeat.split(table, labels, drop=tmp_path / "list.txt")
    assert rows.index[rows["dropped"] == "listed in list.txt"].tolist() == [1, 40, 41]
    assert rows["dropped"][0] == ""


def test_conflicting_labels_can_be_dropped():
    table, labels = study(30)
    labels = pd.concat([labels, labels[:2].assign(dx="mel"), labels[:2].assign(dx="nv")])
    for command in (gpufeat.split, gpufeat.evaluate):
        with pytest.raises(GpufeatError, match=r'conflict for 2.*`drop="conflicting_labels"`'):
            command(table, labels)
    assert dropped(table, labels, drop="conflicting-labels") == table["path"][:2].tolist()


def test_where_and_by_see_the_tables_columns():
    table, labels = study(60)
    table["width"], table["qc_no_lesion"] = [600, 800] * 30, [0.0] * 50 + [1.0] * 10
    result = gpufeat.evaluate(
        table, labels, where="qc_no_lesion == 0", by="width", folds=3, **QUICK
    )
    found = [(row["name"], row["images"]) for row in result.metrics["subgroups"]["width"]]
    assert found == [("600", 25), ("800", 25)]


def shards_of(table, folder, count, run="a"):
    files = [folder / f"{run}{number}.parquet" for number in range(count)]
    for number, file in enumerate(files):
        shard = table[number::count].copy()
        shard.attrs = {
            "gpufeat": table.attrs["gpufeat"] | {"shard": [number, count], "shard_of": run}
        }
        write_table(shard, file)
    return files


def test_shards_evaluate_exactly_as_the_whole_table(tmp_path):
    table, labels = study(90)
    labels["dx"] = np.where((table.index % 3 == 0) & (table.index > 9), "mel", "nv")
    labels.loc[[1, 2], "dx"] = "mel"  # the shards' classes differ, as those of archives do
    files = shards_of(table, tmp_path, 3)
    whole, parts = (gpufeat.evaluate(t, labels, folds=3, **QUICK) for t in (table, files[::-1]))
    pd.testing.assert_frame_equal(whole.predictions, parts.predictions, check_dtype=False)
    for name in ("figures", "shortcuts", "data_sha256", "archives"):
        assert whole.metrics[name] == parts.metrics[name]
    assert "these shards are missing: 2." in gpufeat.split(files[:2]).attrs["summary"][0]
    with pytest.raises(GpufeatError, match="runs over different files"):
        gpufeat.split([*files[:2], shards_of(table, tmp_path, 3, "b")[2]])


def test_the_old_folders_add_nothing_to_a_split_that_is_read_back():
    table, labels = with_copies_in_two_parts()
    rows = gpufeat.split(table, labels, test=0.5)
    found = gpufeat.audit(table, rows)
    assert found.leaks == {"test": (rows["split"] == "test").sum(), "lesion": 0, "group": 0}


@pytest.mark.parametrize("name", ["{}-00000-of-00001.parquet", "{}.tar", "ISIC-2017_{}ing_Data"])
def test_the_names_of_containers_and_folders_give_the_split(name):
    table, labels = with_copies_in_two_parts()
    for part in ("train", "test"):
        table["path"] = table["path"].str.replace(f"/{part}/", f"/{name.format(part)}/")
    assert gpufeat.audit(table, labels).leaks == {"test": 20, "lesion": 5, "group": 5}


def test_a_file_that_two_tables_list_survives_the_split_file():
    table, labels = study(30)
    rows = gpufeat.split([table[:10], table], labels)
    assert sorted(rows["id"]) == list(table["id"])
    assert len(gpufeat.load_dataset(table, rows)[0]) == 30


def test_a_split_for_another_class_is_read_back_as_that_class():
    table, labels = study(30)
    assert "positive" not in gpufeat.split(table, labels)
    rows = gpufeat.split(table, labels, positive="nv")
    assert set(rows["positive"]) == {"nevus"}
    for positive in (None, "nv"):
        model = gpufeat.train(table, rows, positive=positive, folds=3, **QUICK)
        assert model.question == {"column": None, "positive": ["nevus"]}
    assert gpufeat.load_dataset(table, rows)[1].sum() == 20
    with pytest.raises(GpufeatError, match="1 means “nevus”, and not “melanoma”"):
        gpufeat.load_dataset(table, rows, positive="melanoma")


def test_a_split_for_another_column_is_read_back_as_that_column():
    table, labels = study(30)
    labels["ulcerated"] = ["yes", "no"] * 15
    rows = gpufeat.split(table, labels, label_column="ulcerated")
    model = gpufeat.train(table, rows, folds=3, **QUICK)
    assert model.question == {"column": "ulcerated", "positive": ["yes"]}


@pytest.mark.parametrize("numbered", [False, True])
def test_a_split_file_serves_an_archive_that_was_moved(numbered):
    table, labels = with_copies_in_two_parts()
    if numbered:  # different images share each name
        table, labels = table[:40].copy(), None
        table["id"] = [str(n % 20) for n in range(40)]
        table["path"] = [f"/data/{'ab'[n // 20]}/{n % 20}.jpg" for n in range(40)]
    rows = gpufeat.split(table, labels, drop="duplicates")
    moved = table.assign(path=table["path"].str.replace("/data/", "/disk/copy/"))
    assert set(moved["path"]).isdisjoint(table["path"])
    rows["label"] = rows["label"].fillna(pd.Series(np.arange(len(rows)) % 3 % 2))
    before, after = (gpufeat.load_dataset(one, rows) for one in (table, moved))
    assert len(after[0]) == 40 and list(after[1]) == list(before[1])


def test_a_reports_predictions_serve_as_scores(tmp_path):
    table, labels = study(30, copies=2)
    table["hash"] = table["hash"].to_numpy()[np.arange(60) // 2 * 2]
    found = gpufeat.evaluate(table, labels.drop(columns="lesion_id"), folds=3, **QUICK)
    assert set(found.predictions["group"]) <= set(table["id"])
    found.predictions.to_csv(scores := tmp_path / "predictions.csv", index=False)
    again = gpufeat.evaluate(table, labels, scores=scores)
    assert list(again.predictions["score"]) == pytest.approx(list(found.predictions["score"]))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_class_folders_may_be_packed(tmp_path, kind):
    for number in range(6):
        name = f"archive/{['melanoma', 'nevus'][number > 1]}/{number % 4}.png"
        put(tmp_path / "images" / name, picture(number))
    packed = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "images")
    table = gpufeat.extract(packed, features="ks", size=64)
    rows = gpufeat.split(table, packed, test=0.5, not_group="fingerprint")
    assert list(rows["label"]) == ["/melanoma/" in path for path in rows["path"]]


def test_folders_give_the_split_where_one_of_two_label_files_has_none():
    table, labels = with_copies_in_two_parts()
    both = [labels[:25].assign(split="train"), labels[25:]]
    assert gpufeat.audit(table[:40], both).leaks["test"] == 15


def test_only_columns_that_tie_images_are_said_to_form_groups():
    table, labels = study(15, copies=2)
    labels["case_id"] = [f"case{n}" for n in range(30)]
    said = " ".join(gpufeat.split(table, labels).attrs["summary"])
    assert "The groups follow lesion_id. No two images have the same case_id." in said


def test_listing_the_mislabelled_image_leaves_its_lesions_class_open(tmp_path):
    table, labels = study(15, copies=2)
    labels.loc[0, "dx"] = {"mel": "nv", "nv": "mel"}[labels["dx"][0]]
    assert gpufeat.audit(table, labels).counts["conflicting_labels"] == 2
    (wrong := tmp_path / "wrong.txt").write_text("img00000\n")
    assert gpufeat.audit(table, labels, drop=wrong).counts["conflicting_labels"] == 1
    rows = gpufeat.split(table, labels, drop=["conflicting_labels", wrong])
    assert rows.index[rows["dropped"] != ""].tolist() == [0, 1]


def test_class_folders_that_each_count_from_1_keep_their_groups():
    table, _ = study(40)
    table["id"] = [str(n % 20 + 1) for n in range(40)]
    table["path"] = [f"/data/{['nv', 'mel'][n // 20]}/{n % 20 + 1}.jpg" for n in range(40)]
    rows = gpufeat.split(table, test=0.5).assign(label=np.arange(40) // 20)
    assert gpufeat.load_dataset(table, rows)[2].nunique() == 40
    found = gpufeat.evaluate(table, rows, split="split", **QUICK)
    assert found.predictions["group"].nunique() == 20
    others = gpufeat.split(table, rows, test=0.4, seed=1)
    common = (rows["split"] == "test") & (others["split"] == "test")
    again = gpufeat.evaluate(table, others, split="split", **QUICK)
    assert gpufeat.compare(found, again).attrs["images"] == common.sum()
