import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from gpufeat import GpufeatError, evaluate, load_model, train
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.pseudonyms import pseudonym
from gpufeat.io.tables import write_table
from gpufeat.learn.classifiers import CLASSIFIERS
from tests.tables import study, table_of

QUICK = {"folds": 3, "backend": "cpu", "workers": 1}

pytestmark = pytest.mark.usefixtures("small_searches")


@pytest.fixture(scope="module")
def model():
    return train(*study(), classifier="logistic", **QUICK)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_saved_model_gives_the_scores_it_gave_before(tmp_path, monkeypatch, classifier):
    monkeypatch.setattr("gpufeat.learn.classifiers.ROWS_FOR_BOOSTING", 0)
    model = train(*study(45), classifier=classifier, select="fisher", **QUICK)
    model.save(tmp_path / "model")
    unseen = study(seed=1)[0]
    after = load_model(tmp_path / "model").predict(unseen)
    pd.testing.assert_frame_equal(after, model.predict(unseen), check_exact=True)
    assert after["score"].nunique() > 10


def test_a_format_1_file_gives_its_recorded_scores():
    """Never write these files again: they stand for the models that users keep.

    The model is a blend of an SVM, a line and trees, trained on `study(200, features="glcm")`.
    """
    folder = Path(__file__).parent / "format1"
    recorded = pd.read_csv(folder / "scores.csv")
    values = recorded.filter(like="glcm_").to_numpy()
    table = table_of(
        values, list(recorded["id"]), prefix="new", features="glcm", segmenter="contrast"
    )
    model = load_model(folder / "synthetic.model")
    rows = model.predict(table)
    np.testing.assert_allclose(rows["score"], recorded["score"], rtol=1e-6)
    assert list(rows["predicted"]) == list(recorded["predicted"])
    table.loc[0, "hash"] = "img-bytes-4"  # one training file, beside one training lesion
    result = evaluate(table, recorded[["id", "dx", "lesion_id"]], model=model)
    assert [row["shares"] for row in result.metrics["overlapping_images"]] == ["file", "lesion id"]


def test_a_format_2_file_opens_whole(tmp_path):
    """Never write these files again. Release d67a23c trained the model on 60 images, with DICOM
    patients, an age and a sex, and calibrated it on 45 more."""
    folder = Path(__file__).parent / "format2"
    recorded = pd.read_csv(folder / "scores.csv")
    values = recorded.filter(like="glcm_").to_numpy()
    table = table_of(values, prefix="new", features="glcm", segmenter="contrast")
    labels = recorded[["id", "dx", "lesion_id", "age", "sex"]].copy()
    labels.loc[:1, "lesion_id"] = "img-lesion3", "clinic-lesion4"
    table.loc[2, "hash"] = "img-bytes-9"
    table["patient"] = [None] * 14 + [pseudonym(patient_hash("img-dicom7"))]
    load_model(folder / "synthetic.model").save(tmp_path / "again")

    for path in (folder / "synthetic.model", tmp_path / "again"):
        model = load_model(path)
        rows = model.predict(table, extra=labels[["id", "age", "sex"]])
        np.testing.assert_allclose(rows["score"], recorded["score"], rtol=1e-6)
        assert list(rows["predicted"]) == list(recorded["predicted"])
        assert model.extra == {"age": None, "sex": ["f", "m"]}
        assert (model.training.images, model.calibration.images) == (60, 45)
        assert model.about["method"]["sensitivity"] == 0.9
        left_out = evaluate(table, labels, model=model).metrics["overlapping_images"]
        assert [row["shares"] for row in left_out] == [
            *["lesion id"] * 2,
            "file",
            "DICOM patient id",
        ]
        numbered = labels.assign(MRN=4830000 + labels.index)
        with pytest.raises(GpufeatError, match=r"kept no ids that are plain numbers.*mrn 4830003"):
            evaluate(table, numbered, model=model)
        assert evaluate(table, numbered, model=model, patients="new").metrics["overlapping"] == 1


def test_a_format_3_file_opens_whole(tmp_path):
    """Never write these files again. Release 0.3.0 trained the model on 36 drawn images, with
    record numbers, an age and a sex, and calibrated it on 30 more."""
    folder = Path(__file__).parent / "format3"
    recorded = pd.read_csv(folder / "scores.csv")
    values = recorded.filter(like="glcm_").rename(columns=lambda name: name.removeprefix("glcm_"))
    table = table_of(values, prefix="new", features="glcm")
    table.loc[0, "hash"] = recorded["hash"][0]
    labels = recorded[["diagnosis", "MRN", "age", "sex"]].assign(id=table["id"])
    labels.loc[0, "MRN"] = 5550000
    load_model(folder / "synthetic.model").save(tmp_path / "again")

    for path in (folder / "synthetic.model", tmp_path / "again"):
        model = load_model(path)
        rows = model.predict(table, extra=labels[["id", "age", "sex"]])
        np.testing.assert_allclose(rows["score"], recorded["score"], rtol=1e-6)
        assert list(rows["predicted"]) == list(recorded["predicted"])
        assert (model.training.images, model.calibration.images) == (36, 30)
        assert len(model.fingerprints) == 66
        left_out = evaluate(table, labels, model=model).metrics["overlapping_images"]
        assert [row["id"] for row in left_out] == list(table["id"][:3])


def test_a_model_carries_the_figures_that_evaluate_reports(saved):
    reported = evaluate(*study(), classifier="logistic", **QUICK).metrics["figures"]
    about = load_model(saved).about
    assert about["figures"]["auc"]["value"] == reported["auc"]["value"]
    assert about["method"]["engine"] == "scikit-learn"


def test_the_file_says_what_it_is_for_and_names_no_image(saved):
    with zipfile.ZipFile(saved) as archive:
        assert b"For research, not for diagnosis." in archive.read("model.json")
        assert not any(b"img" in archive.read(name) for name in archive.namelist())


def test_damage_is_refused_or_harmless(model, saved):
    table, whole = study(6)[0], saved.read_bytes()
    expected, refused = model.predict(table)["score"], 0
    for place in np.random.default_rng(0).integers(len(whole), size=100):
        flipped = whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(load_model(saved).predict(table)["score"], expected)
            except GpufeatError as error:
                assert "damaged" in str(error)
                refused += 1
    assert refused > 160


def test_foreign_and_newer_files_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"weights": [1]}))
    np.savez(tmp_path / "arrays.npz", weights=[1])
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("model.json", json.dumps({"kind": "gpufeat model", "format": 9}))
    for name, message in {
        "pickled": "no gpufeat model",
        "arrays.npz": "no gpufeat model",
        "newer": "format 9.*Upgrade",
        "absent": "There is no model",
    }.items():
        with pytest.raises(GpufeatError, match=message):
            load_model(tmp_path / name)


def test_predict_keeps_failed_rows_and_marks_unusual_ones(model, tmp_path):
    table = study(4)[0]
    table.loc[0, "status"] = "failed"
    table["width"], table["height"] = [600, 800, 6000, 200], 150
    write_table(table[table.columns[::-1]], tmp_path / "table.csv")
    rows = model.predict(tmp_path / "table.csv")
    assert list(rows)[:4] == ["id", "status", "score", "predicted"]
    assert rows.loc[0, ["score", "predicted"]].isna().all()
    np.testing.assert_allclose(rows["score"], model.predict(table)["score"])
    assert list(rows["predicted"][1:]) == list(rows["score"][1:] >= model.threshold)
    assert list(rows["unusual_size"]) == [False, False, True, True]


def test_other_settings_are_refused_by_name(model):
    table, labels = study(size=300, clean=False)
    message = "clean is off, not on; size is 300, not 600"
    with pytest.raises(GpufeatError, match=message):
        model.predict(table)
    with pytest.raises(GpufeatError, match=message):
        evaluate(table, labels, model=model)
    with pytest.raises(GpufeatError, match="such as glcm_2"):
        model.predict(study()[0].drop(columns="glcm_2"))
    with pytest.raises(GpufeatError, match="Leave out `masks`"):
        model.predict("images", masks="masks")


def test_a_model_reads_other_labels_with_the_classes_that_it_was_trained_with(tmp_path):
    def coded(table, labels):
        return table, labels.assign(dx=labels["dx"].map({"mel": "K7", "nv": "K2"}))

    (classes := tmp_path / "classes.csv").write_text("value,class\nK7,melanoma\nK2,nevus\n")
    train(*coded(*study()), classes=classes, classifier="logistic", **QUICK).save(tmp_path / "m")
    classes.unlink()
    result = evaluate(*coded(*study(60, seed=1, prefix="new")), model=tmp_path / "m")
    assert result.metrics["counts"]["positive"] == 20
    assert result.metrics["figures"]["auc"]["value"] > 0.8


def test_external_validation_leaves_out_what_overlaps():
    model = train(*study(prefix="ISIC_00"), classifier="logistic", **QUICK)
    table, labels = study(60, seed=1, prefix="new")
    table.loc[0, "id"] = labels.loc[0, "image_id"] = "isic_0000007_downsampled"
    table.loc[1, "hash"] = "ISIC_00-bytes-3"
    labels.loc[2, "lesion_id"] = "ISIC_00-lesion5"
    labels.loc[3, "lesion_id"] = labels.loc[1, "lesion_id"]
    result = evaluate(table, labels, model=model)

    own = model.predict(table)[4:]
    assert result.metrics["overlapping"] == 4
    assert list(result.predictions["id"]) == list(own["id"])
    assert list(result.predictions["predicted"]) == list(own["predicted"])
    expected = roc_auc_score(labels["dx"][4:] == "mel", own["score"])
    assert result.metrics["figures"]["auc"]["value"] == pytest.approx(expected)
    with pytest.raises(GpufeatError, match=r"leaves out 90 images \(sharing an id"):
        evaluate(*study(prefix="ISIC_00"), model=model)
