"""Files that earlier releases wrote. Never write them again: users have ones like them."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat.extraction.checkpoint import Checkpoint
from gpufeat.io.description import FORMAT, Description
from gpufeat.io.pseudonyms import pseudonym
from gpufeat.io.tables import read_table
from gpufeat.run.rows import joined
from tests.run.test_extract import QUICK

FEATURES = {1: "ks", 2: "ks,shape"}

each_format = pytest.mark.parametrize("version", FEATURES)


def folder_of(version):
    return Path(__file__).parent / f"format_{version}"


def as_computed_today(images, version):
    return gpufeat.extract(
        images, **QUICK | {"features": FEATURES[version], "segmenter": "contrast"}
    )


@each_format
@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_table_opens_whole(version, name):
    stored = read_table(folder_of(version) / name)
    today = as_computed_today(folder_of(version) / "images", version)
    theirs, ours = (Description.from_dict(t.attrs["gpufeat"], name) for t in (stored, today))
    assert stored.attrs["gpufeat"]["format"] == version and theirs.settings == ours.settings
    today = today.drop_duplicates(["id", "hash"], ignore_index=True)  # copies had no rows
    columns = ["id", "hash", "status", "width", "height", *ours.roles["feature"]]
    pd.testing.assert_frame_equal(stored[columns], today[columns])
    assert stored.error.isna().equals(today.error.isna())


@each_format
def test_a_checkpoint_opens_whole(version):
    table = read_table(folder_of(version) / "t.parquet")
    checkpoint = Checkpoint(folder_of(version) / "t.parquet")
    columns = checkpoint.read_notes()["columns"]
    rows, values, *_ = joined(list(checkpoint.read_blocks()))
    assert [(row.id, row.hash) for row in rows] == list(zip(table.id, table.hash, strict=True))
    np.testing.assert_array_equal(values, table[columns])


@each_format
@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.parquet.checkpoint"])
def test_the_command_that_made_it_upgrades_it(run, tmp_path, version, name):
    images = shutil.copytree(folder_of(version) / "images", tmp_path / "in")
    for path in [folder_of(version) / name, *folder_of(version).glob(f"{name}.json")]:
        shutil.copy(path, tmp_path)
    output = name.removesuffix(".checkpoint")
    run(images, "--features", FEATURES[version], output=output)
    table, expected = read_table(tmp_path / output), as_computed_today(images, version)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert table.attrs == expected.attrs and table.attrs["gpufeat"]["format"] == FORMAT
    assert len(table) == sum(path.is_file() for path in images.rglob("*"))


def test_an_older_tables_patient_links_with_a_new_tables():
    (plain,) = read_table(folder_of(2) / "t.parquet").patient.dropna()
    assert plain == hashlib.sha256(b"1234567").hexdigest()[:32]
    (keyed,) = as_computed_today(folder_of(2) / "images", 2).patient.dropna()
    assert keyed == pseudonym(plain) != plain
