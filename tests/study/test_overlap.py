"""A model's own patients are recognised, and nobody else can read them from it."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xxhash

from gpufeat import GpufeatError, calibrate, evaluate, load_dataset, load_model, split, train
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.loading import read_cohort, usable
from gpufeat.cohort.splits import only_test, with_outside_split
from gpufeat.io.fingerprints import from_texts
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.pseudonyms import VARIABLE, pseudonym
from gpufeat.study.overlap import leak_check
from tests.fingerprints import random_patterns, texts_of
from tests.tables import study

QUICK = {"classifier": "logistic", "folds": 2, "backend": "cpu", "workers": 1}
LONG = 4830000


def clinic(prefix, column, first):
    """Thirty patients with two images each, numbered from `first`."""
    table, labels = study(60, signal=2, seed=ord(prefix), prefix=prefix)
    numbers = first + np.arange(60) // 2
    labels = labels.drop(columns="lesion_id")
    if column == "DICOM":
        return table.assign(patient=[pseudonym(patient_hash(n)) for n in numbers]), labels
    return table, labels.assign(**{column: numbers})


def left_out(model, archive, **options):
    return evaluate(*archive, model=model, **options).metrics["overlapping"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("MRN", "MRN"), ("Hospital No", "MRN"), ("DICOM", "Hospital No"), ("patient_id", "DICOM")],
)
def test_record_numbers_are_recognised_under_any_header(before, after):
    model, later = train(*clinic("a", before, LONG), **QUICK), clinic("b", after, LONG + 25)
    assert list(evaluate(*later, model=model).predictions["id"]) == list(later[0]["id"][10:])
    assert calibrate(model, *later).calibration.images == 50


def test_pooled_archives_share_record_numbers_too():
    tables, labels = zip(
        clinic("a", "Hospital No", LONG), clinic("b", "MRN", LONG + 25), strict=True
    )
    assert load_dataset(tables, labels)[2].nunique() == 55


def test_short_numbers_are_the_users_to_decide():
    model, later = train(*clinic("a", "patient_id", 1), **QUICK), clinic("b", "MRN", 26)
    for command in (lambda: left_out(model, later), lambda: calibrate(model, *later)):
        with pytest.raises(GpufeatError, match=r'10 images have short.*mrn 26.*patients="match"'):
            command()
    assert left_out(model, later, patients="match") == left_out(model, later, group="MRN") == 10
    result = evaluate(*later, model=model, patients="new")
    assert result.metrics["overlapping"] == 0
    assert any("5 equal one of its own" in line for line in result.metrics["summary"])
    assert left_out(model, clinic("b", "MRN", 31)) == 0
    assert left_out(model, clinic("b", "lesion_id", 1)) == 0


def test_an_older_model_leaves_only_lesion_numbers_to_its_fingerprints():
    older = replace(
        load_model(Path(__file__).parents[1] / "models/format1/synthetic.model"),
        fingerprints=from_texts(texts_of(random_patterns(3))),
    )
    table, labels = study(12, prefix="new", features="glcm", segmenter="contrast")
    found = evaluate(table, labels.assign(lesion_id=labels.index), model=older).metrics
    assert "kept no lesion numbers" in " ".join(found["summary"])
    with pytest.raises(GpufeatError, match="cannot tell whether it has seen patient 0"):
        evaluate(table, labels.assign(patient_id=labels.index // 2), model=older)


def test_a_saved_model_gives_up_no_id(tmp_path):
    table, labels = clinic("a", "MRN", LONG)
    model = train(table, labels, where=f"MRN != {LONG + 3}", **QUICK)
    table, labels = clinic("b", "MRN", LONG + 30)
    calibrate(model, table, labels[2:]).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        whole = b"".join(map(archive.read, archive.namelist()))
    for guess in (f"mrn:{LONG}", "id:a00001", f"DICOM patient:{patient_hash(LONG)}"):
        assert np.uint64(xxhash.xxh3_64_intdigest(guess.encode())).tobytes() not in whole
    assert str(LONG + 3).encode() not in whole and b"b00000" not in whole


def test_a_colleagues_model_says_what_it_cannot_compare(tmp_path, monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setenv(VARIABLE, "c0" * 32)
        train(*clinic("a", "MRN", LONG), **QUICK).save(tmp_path / "theirs")
    model, (table, labels) = load_model(tmp_path / "theirs"), clinic("b", "MRN", LONG + 100)
    table.loc[0, "hash"] = "a-bytes-7"
    with pytest.raises(GpufeatError, match=r'another private key.*patients="new"'):
        evaluate(table, labels, model=model)
    assert left_out(model, (table, labels), patients="new") == 2
    found = evaluate(table, labels.drop(columns="MRN"), model=model).metrics
    assert found["overlapping"] == 1 and "another private key" in " ".join(found["summary"])

    calibrate(model, table, labels, patients="new").save(tmp_path / "ours")
    later = clinic("c", "MRN", LONG + 125)
    with pytest.raises(GpufeatError, match='patients="match"`, which still leaves out'):
        left_out(tmp_path / "ours", later)
    for answer in ("match", "new"):
        assert left_out(tmp_path / "ours", later, patients=answer) == 10


def test_dicom_patients_link_under_one_key_and_never_under_two(monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setenv(VARIABLE, "c0" * 32)
        theirs, more = clinic("a", "DICOM", LONG), clinic("b", "DICOM", LONG + 25)
    model, ours = train(*theirs, **QUICK), clinic("c", "DICOM", LONG + 25)
    assert left_out(model, more) == 10
    with pytest.raises(GpufeatError, match="another private key"):
        left_out(model, ours)
    with pytest.raises(GpufeatError, match="another private key"):
        load_dataset(*zip(theirs, ours, strict=True))
    older = theirs[0].assign(patient=[patient_hash(LONG + n // 2) for n in range(60)])
    assert load_dataset([older, ours[0]], pd.concat([theirs[1], ours[1]]))[2].nunique() == 55


@pytest.mark.parametrize("spaced", [0, 1])
def test_a_record_number_is_the_same_with_and_without_punctuation(spaced):
    clinics = [clinic("a", "MRN", LONG), clinic("b", "Hospital No", LONG + 25)]
    labels = clinics[spaced][1]
    labels[labels.columns[-1]] = [f"{n // 10**4}-{n % 10**4:04}" for n in labels.iloc[:, -1]]
    assert left_out(train(*clinics[0], **QUICK), clinics[1]) == 10
    assert load_dataset(*zip(*clinics, strict=True))[2].nunique() == 55


def outside_model(table, labels):
    cohort = with_outside_split(read_cohort(table, labels, LabelOptions()), "split")
    return leak_check(only_test(usable(cohort), "split"))


def test_a_leak_check_says_what_it_compared():
    table, labels = study(30, copies=2)
    labels["split"] = ["train"] * 31 + ["test"] * 29
    found = outside_model(table, labels)
    assert found.checked and found.ids == ["img00031"]
    assert "31 training images by their lesion ids and their bytes" in found.compared
    found = outside_model(table[31:], labels.drop(columns="lesion_id"))
    assert not found.checked and "not checked" in found.compared


def test_the_groups_of_a_split_file_are_not_taken_for_patient_ids():
    def warned(trained, tested):
        summary = evaluate(*tested, model=train(*trained, **QUICK)).metrics["summary"]
        return "patients cannot be recognised" in " ".join(summary)

    first, later = clinic("a", "MRN", LONG), clinic("b", "MRN", LONG + 25)
    assert warned((first[0], split(*first).drop(columns="ids")), later)
    assert warned(first, (later[0], split(*later).drop(columns="ids")))
    assert not warned(first, later)
