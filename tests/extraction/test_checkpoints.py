import errno
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.extraction import table_file
from gpufeat.io.sources import Source
from gpufeat.io.tables import read_table, write_table
from gpufeat.settings import Settings
from tests.image_files import encoded, fill, picture, put
from tests.run.conftest import QUICK as OPTIONS
from tests.run.test_extract import QUICK

SETTINGS = Settings.of(features="ks", clean=False, size=32)


@pytest.fixture
def folder(tmp_path):
    fill(tmp_path / "in", 40)
    return tmp_path / "in"


def extract(folder, output="t.parquet", **options):
    options = {"backend": "cpu", "workers": 4} | options
    return table_file.extract_to_file([folder], folder.parent / output, SETTINGS, **options)


def assert_as_undisturbed(folder, output="t.parquet"):
    expected = gpufeat.extract(folder, **QUICK)
    pd.testing.assert_frame_equal(read_table(folder.parent / output), expected, check_exact=True)
    left = {path.name for path in folder.parent.iterdir() if path.is_file()}
    assert left <= {output, f"{output}.json"}


def interrupt(folder, after=20, error=KeyboardInterrupt, **options):
    def stop(done, total):
        if done >= after:
            raise error

    with pytest.raises((KeyboardInterrupt, GpufeatError)) as caught:
        extract(folder, progress=stop, **options)
    return caught.value


@pytest.mark.parametrize("output", ["t.parquet", "t.csv"])
def test_a_rerun_computes_only_what_is_new_changed_or_failed(folder, output):
    put(folder / "0007.png", b"cut")
    put(folder / "0009.bmp", encoded(picture(1), "BMP"))
    assert extract(folder, output).failed == 1
    put(folder / "0007.png", picture(7))
    put(folder / "0003b.png", picture(99))
    before = (folder / "0009.bmp").stat()
    put(folder / "0009.bmp", encoded(picture(2), "BMP"))  # the same size, and the same time
    os.utime(folder / "0009.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "0011.png").touch()
    assert extract(folder, output).computed == 3
    assert_as_undisturbed(folder, output)


def test_a_rerun_with_nothing_to_do_reads_no_image_and_writes_nothing(folder, monkeypatch):
    shutil.copytree(folder, folder / "again")
    extract(folder)
    written = (folder.parent / "t.parquet").stat().st_mtime_ns
    monkeypatch.delattr(Source, "read")
    summary = extract(folder)
    assert (summary.rows, summary.computed, summary.copies) == (80, 0, 0)
    assert (folder.parent / "t.parquet").stat().st_mtime_ns == written


def test_a_moved_archive_and_a_sorted_table_keep_their_rows(folder):
    extract(folder, "t.csv")
    pd.read_csv(path := folder.parent / "t.csv", dtype=str)[::-1].to_csv(path, index=False)
    moved = folder.rename(folder.with_name("moved"))
    assert extract(moved, "t.csv").computed == 0
    assert_as_undisturbed(moved, "t.csv")


def test_a_cut_or_damaged_checkpoint_loses_only_its_end(folder):
    interrupt(folder, after=40)
    path = folder.parent / "t.parquet.checkpoint"
    whole, computed = path.read_bytes(), set()
    for at in np.random.default_rng(0).integers(len(whole) // 4, len(whole), 6):
        for rest in (b"", bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(whole[:at] + rest)
            computed.add(extract(folder).computed)
            assert_as_undisturbed(folder)
            path.with_suffix("").unlink()
    assert 0 < min(computed) < max(computed)


def test_a_full_disk_keeps_the_old_table_and_the_work(folder):
    extract(folder)
    old = (folder.parent / "t.parquet").read_bytes()
    fill(folder, 40, start=40)
    error = interrupt(folder, error=OSError(errno.ENOSPC, "No space left on device"))
    assert "disk is full" in str(error)
    assert (folder.parent / "t.parquet").read_bytes() == old
    assert extract(folder).computed <= 20
    assert_as_undisturbed(folder)


STOPPING = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
from gpufeat.cli import main
from gpufeat.extraction import checkpoint
append, stop = checkpoint.append, int(sys.argv.pop())
checkpoint.append = lambda *block: (append(*block), stop and signal.raise_signal(stop))
main()
"""


def test_signals_and_exit_statuses(folder):
    def status(stop, *more):
        words = ["extract", folder, "-o", folder.parent / "t.parquet", *OPTIONS, "--workers", 4]
        command = [sys.executable, "-c", STOPPING, *map(str, [*words, *more, int(stop)])]
        return subprocess.run(command, capture_output=True, check=False).returncode

    assert status(getattr(signal, "SIGKILL", signal.SIGTERM)) in (-9, 3)  # 3 on Windows
    assert status(signal.SIGINT) == 130
    assert status(0, "--size", 3) == 2
    assert 0 < extract(folder).computed < 40
    assert_as_undisturbed(folder)


def test_a_second_run_is_refused_while_the_first_lives(folder):
    def second(done, total):
        with pytest.raises(GpufeatError, match="Another run"):
            extract(folder, overwrite=True)

    assert extract(folder, progress=second).computed == 40
    assert_as_undisturbed(folder)


@pytest.mark.parametrize("finish", [extract, interrupt])
@pytest.mark.parametrize("change", ["settings", "inputs"])
def test_rows_are_not_discarded_unasked(run, folder, finish, change):
    finish(folder)
    before = {path: path.read_bytes() for path in folder.parent.glob("t.*")}
    words = [folder, "--size", 40] if change == "settings" else [folder / "0001.png"]
    with pytest.raises(GpufeatError, match="--overwrite"):
        run(*words)
    assert before == {path: path.read_bytes() for path in folder.parent.glob("t.*")}
    assert run(*words, "--overwrite").exit_code == 0
    expected = gpufeat.extract(words[0], **QUICK | ({"size": 40} if change == "settings" else {}))
    pd.testing.assert_frame_equal(read_table(folder.parent / "t.parquet"), expected)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.json", "t.csv.checkpoint", "t.parquet"])
def test_a_file_that_is_not_ours_stays(folder, name):
    theirs, output = put(folder.parent / name, b'{"my": "notes"}'), ".".join(name.split(".")[:2])
    with pytest.raises(GpufeatError, match="`overwrite=True`"):
        extract(folder, output)
    assert theirs.read_bytes() == b'{"my": "notes"}'
    extract(folder, output, overwrite=True)
    assert_as_undisturbed(folder, output)


def test_an_added_column_is_not_discarded(folder):
    extract(folder)
    write_table(read_table(path := folder.parent / "t.parquet").assign(note="mine"), path)
    with pytest.raises(GpufeatError, match=r"other columns.*overwrite=True"):
        extract(folder)


def test_rows_of_files_gone_missing_are_not_discarded(folder):
    listing = put(folder.parent / "list", "\n".join(map(str, sorted(folder.iterdir()))).encode())
    extract(listing)
    (folder / "0005.png").unlink()
    with pytest.raises(GpufeatError, match=r"discard 1 .*0005"):
        extract(listing)


def test_overwriting_resumes_too(folder):
    put(folder.parent / "t.parquet", b"old")
    interrupt(folder, overwrite=True)
    assert extract(folder, overwrite=True).computed <= 20
    assert_as_undisturbed(folder)
