"""A split stays as it is while its archive grows, shrinks and moves."""

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat import GpufeatError
from gpufeat.cohort.keeping import JOINS_PARTS
from gpufeat.io.pseudonyms import VARIABLE
from tests.fingerprints import random_patterns, texts_of, worn
from tests.tables import study, table_of

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}
DESIGNS = [{"test": 0.2, "valid": 0.1}, {"folds": 5}]


def clinic(seed, images=2000):
    """Lesions of several images, patients of several lesions, and three unequal classes."""
    draw = np.random.default_rng(seed)
    lesion = draw.integers(0, images, images)
    labels = {
        "dx": draw.choice(["nv", "mel", "bcc"], images, p=[0.75, 0.15, 0.1])[lesion],
        "lesion_id": [f"L{n}" for n in lesion],
        "patient_id": [f"P{n}" for n in draw.integers(0, images, images)[lesion]],
    }
    table = table_of(draw.normal(size=(images, 3)))
    return table, pd.DataFrame({"image_id": table["id"], **labels})


def parts(rows):
    return rows.set_index("id")["split"]


def said(rows):
    return " ".join(rows.attrs["summary"])


def assert_sound(rows, labels, design):
    counted = rows[rows["split"] != ""].merge(labels, left_on="id", right_on="image_id")
    for unit in ("group", "lesion_id", "patient_id"):
        assert counted.groupby(unit)["split"].nunique().max() == 1
    shares = pd.crosstab(counted["dx"], counted["split"], normalize="index")
    wanted = [0.2] * 5 if "folds" in design else [0.2, 0.7, 0.1]
    np.testing.assert_allclose(shares, [wanted] * 3, atol=0.03)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(2))
def test_few_images_move_when_some_are_added_or_removed(seed, design):
    table, labels = clinic(seed)
    fewer = table.sample(frac=0.98, random_state=seed)
    before, after = (
        gpufeat.split(one, labels, multiclass=True, seed=seed, **design) for one in (fewer, table)
    )
    both = before.merge(after, on="id")
    assert (both["split_x"] != both["split_y"]).mean() < 0.04
    assert (both["group_x"] != both["group_y"]).mean() < 0.03
    assert_sound(after, labels, design)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seed", range(2))
def test_no_image_moves_under_keep_over_months_of_changes(seed, design):
    table, labels = clinic(seed)
    old = gpufeat.split(table[:1200], labels, multiclass=True, **design)
    for month, size in enumerate((1600, 2000)):
        now = table[:size].sample(frac=0.97, random_state=month)
        now = now.assign(path=f"/disk{month}" + now["path"])
        new = gpufeat.split(now, labels, multiclass=True, keep=old, seed=month + 1)
        both = old.merge(new, on="id")
        assert both[["split_x", "group_x"]].values.tolist() == (
            both[["split_y", "group_y"]].values.tolist()
        )
        assert f"{len(new) - len(both)} images are new" in said(new)
        assert_sound(new, labels, design)
        old = new


def test_a_moved_and_renamed_archive_gets_the_same_split():
    table, _ = clinic(0, 200)
    moved = table.assign(id="x" + table["id"], path="/elsewhere/x" + table["id"] + ".jpg")
    first = gpufeat.split(table)
    for again in (gpufeat.split(moved[::-1])[::-1], gpufeat.split(moved, keep=first, seed=5)):
        assert (
            again[["group", "split"]].values.tolist() == first[["group", "split"]].values.tolist()
        )


def test_a_group_that_is_too_large_for_the_test_part_goes_to_training():
    table, labels = study(100)
    labels["patient_id"] = [f"P{max(n, 44)}" for n in range(100)]
    for seed in range(5):
        rows = gpufeat.split(table, labels, seed=seed)
        assert set(rows["split"][:45]) == {"train"} and (rows["split"] == "test").sum() == 20


def test_a_file_of_release_0_3_is_kept_after_a_move_although_cameras_reuse_names(tmp_path):
    table, _ = study(40)
    table["id"] = [f"{n % 4}" for n in range(40)]
    table["path"] = [f"/new/visit{n // 4}/{n % 4}.jpg" for n in range(40)]
    lines = [
        f"{n % 4},D:\\old\\visit{n // 4}\\{n % 4}.jpg,,g{n:06},{'train' if n % 3 else 'test'},"
        for n in range(30)
    ]
    (old := tmp_path / "old.csv").write_text(
        "\n".join(["id,path,label,group,split,dropped", *lines])
    )
    rows = gpufeat.split(table, keep=old, not_group="folder")
    assert list(rows["split"][:30]) == ["train" if n % 3 else "test" for n in range(30)]
    assert "10 images are new" in said(rows) and "outdated path for 30 images" in said(rows)


def printed(images, alike):
    """Each row of `alike` is another photograph of the row that it maps to."""
    table, labels = study(images)
    patterns = random_patterns(images)[[alike.get(row, row) for row in range(images)]]
    table["fingerprint"] = texts_of(worn(patterns, 0.03, 0))
    return table, labels.drop(columns="lesion_id").assign(dx=["mel", "nv"] * (images // 2))


def test_new_images_follow_their_lesion_and_one_that_joins_two_parts_is_left_out():
    table, labels = printed(40, {36: 0, 38: 2})
    labels["patient_id"] = [f"P{4 if n == 38 else n}" for n in range(40)]
    old = gpufeat.split(table[:36], labels)
    old.loc[[0, 2, 4], "split"] = "test", "test", "train"
    new = gpufeat.split(table, labels, keep=old)
    assert list(new["split"][:36]) == list(old["split"])
    assert (new["split"][36], new["group"][36]) == ("test", old["group"][0])
    assert (new["split"][38], new["dropped"][38]) == ("", JOINS_PARTS)
    assert "4 images are new. Of these, 2 repeat an old lesion: img00036, img00038." in said(new)
    assert new[new["split"] != ""].groupby("group")["split"].nunique().max() == 1
    assert gpufeat.split(table, labels, keep=new)["dropped"][38] == JOINS_PARTS


def test_a_patient_stays_in_their_part_when_their_old_images_are_gone():
    table, labels = study(60)
    labels["patient_id"] = [f"P{n % 30}" for n in range(60)]
    old = gpufeat.split(table[:30], labels[:30])
    new = gpufeat.split(table[30:], labels[30:], keep=old, seed=3)
    assert list(new["split"]) == list(old["split"])


def test_an_image_that_is_dropped_for_a_while_returns_to_its_part():
    table, labels = study(40)
    old = gpufeat.split(table, labels)
    between = gpufeat.split(table, labels.assign(age=range(40)), keep=old, where="age >= 20")
    assert list(gpufeat.split(table, labels, keep=between, seed=9)["split"]) == list(old["split"])


def test_keep_is_offered_first_and_updates_a_file_unless_that_loses_rows(tmp_path):
    (table, labels), file = study(40), tmp_path / "splits.csv"
    old = gpufeat.split(table[:30], labels, output=file)
    with pytest.raises(GpufeatError, match=r"exists.*`keep=.*`overwrite"):
        gpufeat.split(table, labels, output=file)
    with pytest.raises(GpufeatError, match="would lose the parts of 5 images"):
        gpufeat.split(table[5:], labels, output=file, keep=file)
    with pytest.raises(GpufeatError, match="keeps them all"):
        gpufeat.split(table, labels, keep=file, folds=3)
    gpufeat.split(table, labels, output=file, keep=file)
    assert list(pd.read_csv(file)["split"][:30]) == list(old["split"])


def test_other_bytes_under_an_old_name_are_not_guessed_at():
    table, _ = study(20)
    other = table.assign(path="/b" + table["path"], hash="other" + table["hash"])
    old = gpufeat.split(table)
    with pytest.raises(GpufeatError, match="converted or replaced"):
        gpufeat.split(other, keep=old)
    assert list(gpufeat.split(other, keep=old.drop(columns="hash"))["split"]) == list(old["split"])


def test_dead_paths_are_reported(tmp_path):
    table, _ = study(10)
    table["path"] = [str(tmp_path / name) for name in ["a.zip/0.jpg", *"123456789"]]
    for name in ["a.zip", *"12345678"]:
        (tmp_path / name).touch()
    assert f"no file at 1 of the paths, such as {tmp_path / '9'}." in said(gpufeat.split(table))


def test_edited_groups_and_labels_stand():
    table, labels = printed(40, {2: 0})
    labels["lesion_id"] = [f"L{4 if n == 6 else n}" for n in range(40)]
    rows = gpufeat.split(table, labels)
    assert rows["group"].nunique() == 38
    rows.loc[[2, 6, 9], "group"] = "mine", "mine too", rows["group"][11]
    rows.loc[2, "label"] = 0
    _, y, groups = gpufeat.load_dataset(table, rows)
    assert list(y) == list(rows["label"])
    assert list(groups.factorize()[0]) == list(rows["group"].factorize()[0])
    assert gpufeat.split(table, labels, keep=rows)["group"][2] == "mine"


def test_ids_that_a_splits_file_never_knew_still_tie_its_groups():
    table, labels = study(40)
    rows = gpufeat.split(table, labels)
    patients = labels.assign(patient_id=[f"P{n // 2}" for n in range(40)])
    assert gpufeat.load_dataset(table, [rows, patients]).groups.nunique() == 20


def patients_from(first, prefix, form="P{}"):
    table, labels = study(60, signal=2, seed=ord(prefix), prefix=prefix)
    ids = [form.format(first + n // 2) for n in range(60)]
    return table, labels.drop(columns="lesion_id").assign(patient_id=ids)


@pytest.mark.parametrize("form", ["P{}", "483-00{:02}"])
def test_a_model_from_a_splits_file_recognises_its_patients(tmp_path, form):
    (table, labels), later = patients_from(0, "a", form), patients_from(25, "b", form)
    gpufeat.split(table, labels, output=(file := tmp_path / "splits.csv"))
    assert not any(patient in file.read_text() for patient in labels["patient_id"])
    model = gpufeat.train(table, file, **QUICK)
    for tested in (later[1], gpufeat.split(*later)):
        assert gpufeat.evaluate(later[0], tested, model=model).metrics["overlapping"] == 10
        assert gpufeat.load_dataset([table, later[0]], [file, tested]).groups.nunique() == 55


def test_short_numbers_in_a_splits_file_are_still_a_question():
    first, later = patients_from(1, "a", "{}"), patients_from(26, "b", "{}")
    model = gpufeat.train(first[0], gpufeat.split(*first), **QUICK)
    for tested in (later[1], gpufeat.split(*later)):
        with pytest.raises(GpufeatError, match="10 images have short numbers"):
            gpufeat.evaluate(later[0], tested, model=model)


def test_a_splits_file_under_another_key_says_that_it_cannot_tell(monkeypatch):
    first = patients_from(0, "a")
    with monkeypatch.context() as colleague:
        colleague.setenv(VARIABLE, "c0" * 32)
        rows = gpufeat.split(*first)
    with pytest.raises(GpufeatError, match="another private key"):
        gpufeat.evaluate(*patients_from(25, "b"), model=gpufeat.train(first[0], rows, **QUICK))


def test_a_splits_file_whose_images_have_moved_says_so():
    table, labels = study(30)
    rows, moved = gpufeat.split(table, labels), table.assign(path="/new" + table["path"])
    assert "outdated path for 30 images" in said(gpufeat.split(moved, rows))
    assert "outdated" not in said(gpufeat.split(table, rows))


def test_a_melanoma_split_is_not_read_as_another_class():
    table, labels = study(30)
    with pytest.raises(GpufeatError, match="melanoma"):
        gpufeat.load_dataset(table, gpufeat.split(table, labels), positive="bcc")


def test_an_edited_label_outranks_the_label_file():
    table, labels = study(30)
    rows = gpufeat.split(table, labels)
    rows.loc[0, "label"] = 1 - rows["label"][0]
    assert list(gpufeat.load_dataset(table, [labels, rows]).y) == list(rows["label"])


def test_a_merged_table_a_series_and_further_columns():
    table = table_of(np.random.default_rng(0).normal(size=(30, 2)))
    table = table.rename(columns={"glcm_0": "ks_d12", "glcm_1": "ks_d13"})
    labels = study(30)[1].assign(age=np.arange(30.0), sex=["f", "m", "m"] * 10)
    merged = table.merge(labels, left_on="id", right_on="image_id")
    merged.attrs = {}
    wanted = list(labels["dx"] == "mel")
    for source in (merged, labels, labels.set_index("image_id")["dx"]):
        features, y, _ = gpufeat.load_dataset(merged, source, extra=["age", "sex"])
        assert list(y) == wanted and list(features["with_age"]) == list(range(30))
        assert list(features) == ["ks_d12", "ks_d13", "with_age", "with_sex=f", "with_sex=m"]
    with pytest.raises(GpufeatError, match="pandas drops them in a merge"):
        gpufeat.train(merged, merged, **QUICK)


def test_a_row_of_totals_is_no_fold(tmp_path):
    table, file = study(30)[0], tmp_path / "folds.csv"
    gpufeat.split(table[:20], folds=2, output=file)
    file.write_text(file.read_text() + "Total,,,,10,,\n")
    assert set(gpufeat.split(table, keep=file)["split"]) == {"0", "1"}
