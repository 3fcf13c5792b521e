import errno
from pathlib import Path

import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import replacing, replacing_folder
from gpufeat.io.outputs import check_folder
from tests.image_files import put

OWNED = ("report.html", "metrics.json", "plots/*.svg")
OLD = {"report.html": b"old", "metrics.json": b"old", "plots/stale.svg": b"old"}
USERS = {"notes.txt": b"mine", "plots/mine.png": b"mine"}
NEW = {"report.html": b"new", "metrics.json": b"new", "plots/roc.svg": b"new"}
FULL = OSError(errno.ENOSPC, "No space left on device")


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    assert not list(folder.glob(".*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def write(folder, files):
    for name, data in files.items():
        put(folder / name, data)


def test_a_folder_loses_our_old_files_and_keeps_the_users(tmp_path):
    write(tmp_path, OLD | USERS)
    with replacing_folder(tmp_path, OWNED, [tmp_path / "notes.txt"]) as draft:
        write(draft, NEW)
    assert contents(tmp_path) == NEW | USERS


@pytest.mark.parametrize("failing", range(len(OLD) + len(NEW)))
def test_a_failure_at_any_move_leaves_the_old_folder(tmp_path, monkeypatch, failing):
    write(tmp_path, OLD | USERS)
    moves, replace = iter(range(99)), Path.replace

    def failing_once(source, target):
        if next(moves) == failing:
            raise FULL
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_once)
    with (
        pytest.raises(GpufeatError, match="disk is full"),
        replacing_folder(tmp_path, OWNED) as new,
    ):
        write(new, NEW)
    assert contents(tmp_path) == OLD | USERS


def test_a_failed_first_report_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "report", OWNED) as draft:
        write(draft, NEW)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_no_input_is_replaced(tmp_path):
    write(folder := tmp_path / "report", OLD | USERS)
    (link := tmp_path / "labels.json").symlink_to(folder / "metrics.json")
    with pytest.raises(GpufeatError, match=r"metrics\.json is one of the inputs"):
        check_folder(folder, OWNED, True, [link])
    with (
        pytest.raises(GpufeatError, match=r"notes\.txt is one of the inputs"),
        replacing_folder(folder, OWNED, [folder / "notes.txt"]) as draft,
    ):
        write(draft, NEW | {"notes.txt": b"new"})
    assert contents(folder) == OLD | USERS


def test_a_full_disk_is_called_that(tmp_path):
    path = put(tmp_path / "a.csv", b"old")
    with pytest.raises(GpufeatError, match=r"disk is full: .*a\.csv "), replacing(path) as partial:
        partial.write_bytes(b"ne")
        raise FULL
    assert contents(tmp_path) == {"a.csv": b"old"}
