"""What the audit finds, in made-up tables whose faults are known."""

from hashlib import md5

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gpufeat
from gpufeat import GpufeatError
from gpufeat.auditing.findings import LEAKS
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.splits import LEAKED, stated_split
from tests.fingerprints import random_patterns, texts_of, worn
from tests.tables import study


def archive(lesions=60, prefix="img", seed=0, **quality):
    table, labels = study(lesions, prefix=prefix, seed=seed)
    table["fingerprint"] = texts_of(random_patterns(lesions, seed))
    table[list(quality)] = pd.DataFrame(quality, table.index)
    table.attrs["gpufeat"]["roles"]["quality"] += list(quality)
    return table, labels.drop(columns="lesion_id")


def repeat(table, row, of, wear=0.03):
    """`row` becomes another photograph of the lesion `of` in the first archive."""
    table.loc[row, "fingerprint"] = texts_of(worn(random_patterns(60)[[of]], wear, row))[0]


def flagged(found, flag):
    return found.flags.index[found.flags["flag"] == flag].tolist()


def test_conflicts_come_first_and_then_lesions_in_different_tables():
    (one, first), (other, second) = archive(), archive(prefix="new", seed=1)
    labels = pd.concat([first, second], ignore_index=True)
    repeat(one, 1, of=0, wear=0)
    repeat(other, 2, of=2)
    repeat(one, 5, of=4, wear=0.06)
    repeat(one, 7, of=6)
    labels.loc[[0, 1, 2, 62, 4, 5, 6, 7], "dx"] = ["nv"] * 5 + ["mel", "nv", "bkl"]
    found = gpufeat.audit([one, other], labels)
    assert list(found.same_lesion)[:5] == ["id_a", "id_b", "path_a", "path_b", "similarity"]
    assert found.same_lesion["id_b"].tolist() == ["img00005", "new00002", "img00007", "img00001"]
    assert found.flags["detail"].to_dict() == {
        4: "It is labelled nv, but img00005 of the same lesion is labelled mel.",
        5: "It is labelled mel, but img00004 of the same lesion is labelled nv.",
    }
    assert "labels, 1 in different tables and 1 with different diagnoses" in found.summary[1]
    assert found.same_lesion["lesion"].tolist() == [0, 1, 2, 3]


def test_one_lesion_id_with_two_labels_is_flagged():
    table, labels = study(30, copies=2)
    labels.loc[[6, 7], "dx"] = "nv", "mel"
    found = gpufeat.audit(table, labels)
    assert flagged(found, "conflicting_labels") == [6, 7]
    assert found.same_lesion.loc[0, ["link", "class_a", "class_b"]].tolist() == [
        "lesion id",
        "not melanoma",
        "melanoma",
    ]


def test_every_leaked_test_image_is_found_as_the_evaluation_finds_it():
    table, labels = study(300, copies=2)
    test = np.random.default_rng(0).random(600) < 0.3
    labels["split"] = np.where(test, "test", "train")
    labels["patient_id"] = [
        f"patient{row // (4 if row < 100 else 2)}-{row < 100}" for row in range(600)
    ]
    lesion, patient = (
        test & labels[name].isin(labels[name][~test]) for name in ("lesion_id", "patient_id")
    )
    found = gpufeat.audit(table, labels)
    assert found.leaks == {"test": test.sum(), "lesion": lesion.sum(), "group": patient.sum()}
    assert ((found.images["leak"] == LEAKS["lesion"]) == lesion).all()
    assert ((found.images["leak"] != "") == patient).all()
    assert stated_split(read_dataset(table, labels), "split")[0].left_out == {LEAKED: patient.sum()}
    assert gpufeat.audit(table, labels.assign(split="test")).leaks == {}


def test_an_image_with_two_labels_is_a_finding_where_a_study_stops():
    table, labels = archive()
    labels.loc[3, "dx"] = "nv"
    labels.loc[60] = "img00003", "mel"
    with pytest.raises(GpufeatError, match="conflict for 1 of the images"):
        gpufeat.load_dataset(table, labels)
    found = gpufeat.audit([table, table[2:4]], labels)
    assert flagged(found, "conflicting_labels") == [3, 61]
    assert found.same_lesion["id_a"].tolist() == ["img00003", "img00002"]


def test_unlabelled_failed_and_copied_rows_stay_and_where_chooses():
    table, labels = archive()
    table.loc[9, ["status", "error", "fingerprint"]] = "failed", "cut short", None
    labels["age"] = range(60)
    found = gpufeat.audit([table, table[:2]], labels[:50])
    assert found.images["class"].isna().tolist() == [False] * 50 + [True] * 10 + [False] * 2
    assert found.flags.to_numpy().tolist() == [
        ["img00009", "/images/img00009.jpg", "failed", "cut short"]
    ]
    assert found.repeats["table"].tolist() == [True, True]
    repeat(table, 41, of=40)
    chosen = gpufeat.audit(table, labels, where="age >= 30", multiclass=True)
    assert chosen.images.index.tolist() == list(range(30, 60))
    assert set(chosen.images["class"]) == {"mel", "nv"}
    assert chosen.same_lesion["id_a"].tolist() == ["img00040"]
    with pytest.raises(GpufeatError, match=r"no column .* for `where`"):
        gpufeat.audit(table, where="age > 3")


def test_each_flag_finds_its_image():
    table, _ = archive(qc_blur=0.5, qc_frame=0.0, qc_doubt=0.01)
    table.loc[1, ["qc_blur", "qc_no_lesion", "qc_doubt"]] = 1
    table.loc[2, "qc_blur"] = 0.75
    table.loc[3, ["qc_blur", "qc_frame"]] = 0.75, 0.6  # sharp, within a wide frame
    table.loc[4, ["glcm_2", "glcm_5"]] = 9, -30
    table.loc[5, ["width", "height"]] = 80, 60
    table.loc[6, ["qc_no_lesion", "qc_doubt"]] = 1
    table.loc[[7, 8], "qc_doubt"] = 0.6, 0.9
    found = gpufeat.audit(table)
    assert list(found.flags["flag"].items()) == [
        (1, "blank"),
        (2, "blurred"),
        (4, "odd"),
        (5, "odd"),
        (6, "no_lesion"),
        (8, "doubtful_outline"),
        (7, "doubtful_outline"),
    ]
    assert "glcm_5" in found.flags["detail"][4]
    assert len(found.gaps) == 1 and "overexposed images and images that a model" in found.gaps[0]


def test_a_clue_scores_what_it_tells():
    table, labels = study(1500)
    positive, draw = (labels["dx"] == "mel").to_numpy(), np.random.default_rng(0)
    quality = {"qc_hair": draw.normal(positive), "qc_frame": draw.random(1500), "qc_lesion": 0.2}
    table = table.assign(**quality)
    table.attrs["gpufeat"]["roles"]["quality"] += list(quality)
    aucs = gpufeat.audit(table, labels.assign(source=labels["dx"])).shortcuts
    assert aucs == {
        "hair": pytest.approx(roc_auc_score(positive, quality["qc_hair"]), abs=0.02),
        "frame": pytest.approx(0.5, abs=0.05),
        "lesion_share": None,
        "image_size": None,
        "source": 1,
        "file_format": None,
        "name_pattern": None,
        "together": 1,
    }
    assert gpufeat.audit(table, labels[~positive]).shortcuts == {}


def named(name):
    """The audit's AUCs where `name(row, diagnosis)` gives each file's name."""
    table, labels = study(300)
    files = pd.Series(list(map(name, range(300), labels["dx"])))
    table["id"] = labels["image_id"] = files.str.rpartition(".")[0]
    table["path"] = "/images/" + files
    return gpufeat.audit(table, labels).shortcuts


@pytest.mark.parametrize("mark", ["aug_{}", "{} (2)", "{}_zzz", "{}.rf.0123456789abcdef{:x}"])
def test_formats_and_patterns_of_names_are_clues(mark):
    def name(row, dx):
        marked = dx == "mel" and row % 2
        return mark.format(f"ISIC_{row}", row) + ".PNG" if marked else f"ISIC_{row}.jpg"

    aucs = named(name)
    assert aucs["name_pattern"] == aucs["file_format"] == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize(
    "name",
    [
        lambda row, dx: f"{row + 5000 * (dx == 'mel')}.jpg",
        lambda row, dx: f"{dx}_{row}.jpg",
        lambda row, dx: f"{dx[0].upper()}{row}.jpg",
        lambda row, dx: f"{'malignant_melanoma' if dx == 'mel' else 'benign'}-{row}.jpg",
        lambda row, dx: f"{md5(bytes(row)).hexdigest()}.jpg",
    ],
)
def test_serial_numbers_hashes_and_class_words_are_no_pattern(name):
    assert named(name)["name_pattern"] is None


def test_given_masks_are_a_clue_only_where_they_vary():
    table, labels = archive(qc_given_mask=1.0)
    assert "given_mask" not in gpufeat.audit(table, labels).shortcuts
    table["qc_given_mask"] = (labels["dx"] == "mel").astype(float)
    assert gpufeat.audit(table, labels).shortcuts["given_mask"] == 1


def test_a_tiny_class_neither_stops_nor_blunts_the_checks():
    table, labels = archive(300)
    table["width"] = np.where(labels["dx"] == "mel", 800, 600)
    labels.loc[5, "dx"] = "df"
    found = gpufeat.audit(table, labels, multiclass=True)
    assert found.shortcuts["image_size"] == 1 and found.chance_margin < 0.1
    assert found.notes[-1].endswith("fewer than 10 independent groups: df.")


def test_copies_do_not_make_a_clue():
    table, labels = study(40, copies=8, signal=0)
    table["width"] = np.repeat(np.random.default_rng(0).permutation(40) + 600, 8)
    table["fingerprint"] = np.repeat(texts_of(random_patterns(40)), 8)
    labels = labels.drop(columns="lesion_id")
    assert gpufeat.audit(table, labels, not_group="fingerprint").shortcuts["image_size"] > 0.9
    assert gpufeat.audit(table, labels).shortcuts["image_size"] < 0.7


def test_an_older_table_pairs_equal_rows_and_says_what_a_rerun_adds():
    table, _ = study()
    table.iloc[8, 8:] = table.iloc[3, 8:]
    found = gpufeat.audit(table)
    assert found.same_lesion[["id_a", "id_b"]].to_numpy().tolist() == [["img00003", "img00008"]]
    assert "adds fingerprints" in found.gaps[0] and "no qc_doubt" in found.gaps[1]


def test_training_images_that_the_table_lacks_count_by_their_ids(tmp_path):
    table, labels = study(30, copies=2)
    files = [tmp_path / "train.csv", tmp_path / "test.csv"]
    labels[:31].to_csv(files[0], index=False)
    labels[31:].to_csv(files[1], index=False)
    for rows in (table, table[31:]):
        assert gpufeat.audit(rows, files).leaks == {"test": 29, "lesion": 1, "group": 1}
    found = gpufeat.audit(table, labels.assign(split="test"))
    assert found.gaps[-1].startswith("Leaks were not checked")
