import shutil

import pandas as pd
import pytest

import gpufeat
from gpufeat.io.tables import read_table, write_table
from gpufeat.run import work
from tests.extraction.test_checkpoints import assert_as_undisturbed, extract, interrupt
from tests.image_files import fill, picture, put, spot
from tests.run.test_extract import QUICK
from tests.run.test_masks import IN_PYTHON, SHAPE


@pytest.fixture
def folder(tmp_path):
    """Twelve images; eight are in a second folder too, and one of those is damaged."""
    fill(tmp_path / "in/train", 12)
    fill(tmp_path / "in/valid", 8, start=2)
    for name in ("train", "valid"):
        put(tmp_path / "in" / name / "0003.png", b"cut")
    return tmp_path / "in"


def test_a_copy_has_the_row_that_it_would_have_alone(folder, monkeypatch):
    monkeypatch.setattr(work, "_HELD_BYTES", 100)
    monkeypatch.setattr(work, "PART_ROWS", 7)
    totals = set()
    table = gpufeat.extract(folder, progress=lambda _, total: totals.add(total), **QUICK)
    apart = [gpufeat.extract(folder / name, **QUICK) for name in ("train", "valid")]
    pd.testing.assert_frame_equal(table, pd.concat(apart, ignore_index=True), check_exact=True)
    assert totals == {12}


@pytest.mark.parametrize("output", ["t.parquet", "t.csv"])
def test_copies_that_come_go_or_change_are_never_computed_twice(folder, output):
    summary = extract(folder, output)
    assert (summary.rows, summary.computed, summary.copies, summary.failed) == (20, 12, 8, 2)
    assert_as_undisturbed(folder, output)
    shutil.copytree(folder / "valid", folder / "a_first")
    (folder / "train/0002.png").unlink()
    put(folder / "valid/0004.png", picture(99))
    assert extract(folder, output).computed == 2  # the changed file, and the damaged one
    assert_as_undisturbed(folder, output)


def test_copies_of_an_interrupted_runs_rows_are_not_computed(folder):
    interrupt(folder, after=12)
    assert extract(folder).computed == 1
    assert_as_undisturbed(folder)


def test_a_table_without_its_copies_gains_them(folder):
    extract(folder)
    write_table(read_table(path := folder.parent / "t.parquet")[:12], path)
    assert extract(folder).computed == 1
    assert_as_undisturbed(folder)


def test_copies_share_one_mask_unless_a_list_gives_each_its_own(run, tmp_path):
    for name in "xy":
        put(tmp_path / f"in/{name}/a.png", picture())
    assert "Copies:      1 " in run(tmp_path / "in", "--save-masks", tmp_path / "m", *SHAPE).stdout
    assert [path.name for path in (tmp_path / "m").iterdir()] == ["a_segmentation.png"]
    table = gpufeat.extract(tmp_path / "in", masks=tmp_path / "m", **IN_PYTHON)
    assert list(table.shape_area) == list(read_table(tmp_path / "t.parquet").shape_area)

    put(tmp_path / "whole.png", spot())
    put(tmp_path / "half.png", half := spot() & (spot().cumsum(1) < 9))
    listing = put(tmp_path / "l.csv", b"image,mask\nin/x/a.png,whole.png\nin/y/a.png,half.png\n")
    assert list(gpufeat.extract(listing, **IN_PYTHON).shape_area) == [spot().sum(), half.sum()]
