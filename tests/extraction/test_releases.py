"""Tables and models meet a later release: with other values, more families or a new setting."""

from dataclasses import replace

import pandas as pd
import pytest

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.tables import read_table, write_table
from gpufeat.settings import VALUES_VERSION, Settings
from tests.image_files import fill
from tests.tables import study

SETTINGS = Settings.of("kruk2015", clean=False, size=32)


@pytest.fixture(params=["t.parquet", "t.csv"])
def table(request, tmp_path):
    fill(tmp_path / "in", 12)
    return tmp_path / request.param


def extract(table, settings=SETTINGS, **options):
    return extract_to_file([table.parent / "in"], table, settings, backend="cpu", **options)


def set_values_version(table, version):
    frame = read_table(table).assign(ks_d12=-1.0)
    frame.attrs["gpufeat"]["values_version"] = version
    write_table(frame, table)


def stop(done, total):
    if done:
        raise KeyboardInterrupt


@pytest.mark.parametrize("older", ["values", "families"])
def test_the_same_command_brings_an_older_table_up_to_date(table, older):
    extract(table, replace(SETTINGS, families=("ks",)) if older == "families" else SETTINGS)
    if older == "values":
        set_values_version(table, VALUES_VERSION - 1)
    old = table.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        extract(table, progress=stop, workers=4)
    assert table.read_bytes() == old
    assert 0 < extract(table).computed < 12
    expected = gpufeat.extract(table.parent / "in", "kruk2015", clean=False, size=32)
    pd.testing.assert_frame_equal(read_table(table), expected, check_exact=True)
    assert read_table(table).attrs == expected.attrs


def test_an_update_loses_no_row_and_never_goes_back(table):
    extract(table)
    set_values_version(table, VALUES_VERSION - 1)
    (table.parent / "in/0003.png").unlink()
    with pytest.raises(GpufeatError, match="discard 1 "):
        extract(table)
    set_values_version(table, VALUES_VERSION + 1)
    with pytest.raises(GpufeatError, match="newer release"):
        extract(table)


def test_a_table_from_before_a_setting_existed_resumes(table):
    extract(table)
    frame = read_table(table)
    del frame.attrs["gpufeat"]["settings"]["fast_decode"]
    write_table(frame, table)
    assert extract(table).computed == 0


def test_tables_of_different_releases_are_not_pooled():
    (new, labels), (old, more) = study(), study(prefix="old")
    old.attrs["gpufeat"]["values_version"] -= 1
    with pytest.raises(GpufeatError, match=r"different releases.*of table 2 again"):
        gpufeat.load_dataset(tables=[new, old], labels=[labels, more])


def test_a_model_scores_a_newer_table_with_more_families():
    table, labels = study(features="glcm")
    model = gpufeat.train(table, labels, classifier="logistic", folds=3)
    newer = study()[0].assign(ks_d12=1.0)
    newer.attrs["gpufeat"]["values_version"] += 1
    pd.testing.assert_frame_equal(model.predict(newer), model.predict(table))


def test_format_1_has_no_roles_and_only_our_own_columns_are_features():
    table, labels = study()
    table.attrs["gpufeat"] = {"format": 1, "settings": Settings.of().to_dict()}
    assert list(gpufeat.load_dataset(table.assign(ks_d12=1.0), labels)[0]) == ["ks_d12"]
    with pytest.raises(GpufeatError, match="none of gpufeat's features"):
        gpufeat.load_dataset(table, labels)
