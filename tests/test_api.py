"""The Python names: their examples, their reference, and what callers pass to them."""

import doctest
import inspect
import json
import os
import re
import subprocess
import sys
import warnings
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import gpufeat
from gpufeat import GpufeatError
from gpufeat.errors import command_line, option
from gpufeat.io.tables import write_table
from gpufeat.synthetic.archive import write_archive
from tests.image_files import encoded, fill, picture, put
from tests.tables import study

ROOT = Path(__file__).parents[1]
QUICK = {"features": "ks", "clean": False, "size": 32}


def test_the_examples_run(tmp_path, monkeypatch):
    """They are written for the folder of `gpufeat demo`."""
    monkeypatch.chdir(tmp_path)
    images, labels = write_archive(tmp_path, 120)
    write_table(gpufeat.extract(images, size=128), "features.parquet")
    gpufeat.train("features.parquet", labels, folds=3).save("model.gpufeat")
    files = [path for path in (ROOT / "gpufeat").rglob("*.py") if ">>>" in path.read_text()]
    for path in files:
        module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        failed, tried = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
        assert tried and not failed


def documented_callables():
    things = {name: getattr(gpufeat, name) for name in gpufeat.__all__}
    things = {n: t for n, t in things.items() if inspect.isfunction(t) or hasattr(t, "fit")}
    return things | {"Model.predict": gpufeat.Model.predict, "Model.save": gpufeat.Model.save}


@pytest.mark.parametrize("name", documented_callables())
def test_every_parameter_is_typed_and_described(name):
    thing = documented_callables()[name]
    described = re.findall(r"^\**(\w+)(?: : .*)?\n {4}\S", inspect.getdoc(thing), re.M)
    for parameter in inspect.signature(thing).parameters.values():
        if parameter.name != "self":
            assert parameter.annotation is not parameter.empty
            assert parameter.name in described


def test_errors_name_keywords_in_python():
    options = [("--label-column",), ("--folds", 3), ("--backend", "cpu"), ("--overwrite",)]
    keywords = ["`label_column`", "`folds=3`", '`backend="cpu"`', "`overwrite=True`"]
    with command_line():
        assert [option(*one) for one in options] == [" ".join(map(str, one)) for one in options]
    assert [option(*one) for one in options] == keywords


def test_a_path_that_looks_like_a_flag_stays_as_it_is(tmp_path):
    with pytest.raises(GpufeatError, match=r"labels --old\.csv\. Check"):
        gpufeat.load_dataset(study()[0], tmp_path / "labels --old.csv")


def test_numpy_numbers_are_numbers(tmp_path):
    table, labels = study()
    labels["dx"] = (labels["dx"] == "mel") + 3
    plain = {"seed": 3, "folds": 3, "sensitivity": 0.75, "positive": 4, "workers": 1}
    theirs = {
        name: np.array(value, np.float32 if value < 1 else int)[()] for name, value in plain.items()
    }
    ours, same = (
        gpufeat.evaluate(table, labels, classifier="logistic", **o) for o in (plain, theirs)
    )
    assert json.dumps(ours.metrics) == json.dumps(same.metrics)
    gpufeat.train(table, labels, classifier="logistic", **theirs).save(tmp_path / "model")


@pytest.mark.parametrize("size", [None, (600, 450), "600", 600.5, float("nan"), np.r_[60, 45]])
def test_a_size_is_one_number(size):
    with pytest.raises(GpufeatError, match="`size` is the long side"):
        gpufeat.extract(picture(0), size=size)


def test_an_empty_path_is_not_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fill(tmp_path, 1)
    for call in (
        lambda: gpufeat.extract(""),
        lambda: gpufeat.extract(".", masks=""),
        lambda: gpufeat.load_dataset("", ""),
        lambda: gpufeat.load_model(""),
    ):
        with pytest.raises(GpufeatError, match="path is empty"):
            call()


def test_a_zip_members_path_is_an_input(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for seed in range(3):
            archive.writestr(f"é/{seed}.png", encoded(picture(seed), "PNG"))
    table = gpufeat.extract(tmp_path / "a.zip", **QUICK)
    listing = put(tmp_path / "list.txt", "\n".join(table["path"]).encode())
    assert gpufeat.extract(table["path"], **QUICK).equals(table)
    assert gpufeat.extract(listing, **QUICK).equals(table)
    rows = gpufeat.FeatureExtractor(**QUICK).transform(table["path"][::-1])
    np.testing.assert_array_equal(rows, table.filter(regex="^ks_")[::-1])


def test_predict_gives_a_row_for_each_file_that_is_named(tmp_path):
    a, b, *_ = fill(tmp_path, 12)
    table = gpufeat.extract(tmp_path, **QUICK)
    labels = table[["id"]].assign(dx=["mel", "nv"] * 6)
    rows = gpufeat.train(table, labels, classifier="logistic", folds=3).predict([a, b, a])
    assert list(rows["id"]) == ["0000", "0001", "0000"]


def test_decoding_a_png_neither_changes_nor_meets_pillows_limits(tmp_path, monkeypatch):
    path = put(tmp_path / "a.png", encoded(picture(0, (900, 900)), "PNG"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 600_000)
    monkeypatch.setattr(Image.core, "set_block_size", None)
    with warnings.catch_warnings(action="error"):
        assert gpufeat.extract(path, **QUICK)["status"].item() == "ok"
    assert Image.MAX_IMAGE_PIXELS == 600_000


def test_a_tiff_beyond_pillows_limit_is_not_called_corrupt(tmp_path, monkeypatch):
    path = put(tmp_path / "a.tif", encoded(picture(0, (1200, 1200)), "TIFF"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 600_000)
    row = gpufeat.extract(path, **QUICK).iloc[0]
    assert row["status"] == "ok" or "more pixels than Pillow reads in a TIFF" in row["error"]


def test_features_prints_on_a_windows_pipe():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "gpufeat", "features"]
    assert b"ks_d12" in subprocess.check_output(command, env=environment)
