import shutil

import pandas as pd
import pytest

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.description import Description
from gpufeat.io.tables import read_table
from tests.image_files import fill, picture, put, spot
from tests.run.test_extract import QUICK
from tests.run.test_masks import IN_PYTHON


def description(table):
    return Description.from_dict(table.attrs["gpufeat"], "it")


def test_shards_together_are_the_whole_table(tmp_path):
    for path in fill(tmp_path / "in/a", 12):
        put(tmp_path / "m/a" / path.name, spot())
    fill(tmp_path / "in/copies", 4)
    for n in range(4, 8):  # namesakes, which must not take the others' masks
        put(tmp_path / f"in/z/{n:04}.png", picture(50 + n))
    options = IN_PYTHON | {"masks": tmp_path / "m"}
    whole = gpufeat.extract(tmp_path / "in", **options)
    shards = [gpufeat.extract(tmp_path / "in", shard=(k, 3), **options) for k in range(3)]
    assert all(map(len, shards)) and (whole.status == "failed").sum() == 4
    together = pd.concat(shards).sort_values("path", ignore_index=True)
    pd.testing.assert_frame_equal(together, whole, check_exact=True, check_dtype=False)
    assert [description(table).shard for table in (whole, *shards)] == [
        None, (0, 3), (1, 3), (2, 3)
    ]  # fmt: skip


def test_shards_know_their_run_and_new_files_move_no_others(run, tmp_path):
    fill(tmp_path / "in", 20)
    shutil.copytree(tmp_path / "in", tmp_path / "scratch")
    run(tmp_path / "in", "--shard", "0/2")
    first = read_table(tmp_path / "t.parquet")
    second = gpufeat.extract(tmp_path / "scratch", shard="1/2", **QUICK)
    assert description(first).shard_of == description(second).shard_of
    # The assignment is part of the format: a later release must resume these shards.
    assert "".join("01"[f"{n:04}" in set(second.id)] for n in range(20)) == "10101001010110110110"
    fill(tmp_path / "in", 20, start=20)
    assert f"Kept:        {len(first)} " in run(tmp_path / "in", "--shard", "0/2").stdout
    assert description(read_table(tmp_path / "t.parquet")).shard_of != description(first).shard_of
    with pytest.raises(GpufeatError, match="--overwrite"):
        run(tmp_path / "in", "--shard", "1/2")


@pytest.mark.parametrize("output", ["t.parquet", "t.csv"])
def test_an_empty_shard_is_a_table_without_rows(run, tmp_path, output):
    fill(tmp_path / "in", 1)
    for _ in range(2):
        assert run(tmp_path / "in", "--shard", "7/1000", output=output).exit_code == 0
    table = read_table(tmp_path / output)
    assert table.empty and description(table).shard == (7, 1000)
    pd.testing.assert_frame_equal(table, gpufeat.extract(tmp_path / "in", shard=(7, 1000), **QUICK))


@pytest.mark.parametrize("shard", ["8/8", "1", "-1/4", "0/0", (0.5, 2), 3])
def test_a_wrong_shard_is_refused(shard):
    with pytest.raises(GpufeatError, match="counts from 0"):
        gpufeat.extract("images", shard=shard)
