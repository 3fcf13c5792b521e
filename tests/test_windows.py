"""Faults that only Windows can show. Under `.ci/windows`, temporary files are on another drive."""

import errno
from pathlib import Path

import pytest

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io import tables
from gpufeat.io.saved_masks import saved_stems
from gpufeat.io.sources import Source
from tests.image_files import picture, put
from tests.tables import study

IMAGE = Path(__file__).parent / "stored_values" / "synthetic.png"


def test_namesakes_on_two_drives_get_masks_of_their_own(tmp_path):
    images = [IMAGE, put(tmp_path / IMAGE.name, picture())]
    assert len(set(saved_stems([Source.of_file(image) for image in images]))) == 2
    gpufeat.extract(images, features="shape", save_masks=tmp_path / "masks", backend="cpu")
    assert len(list(tmp_path.glob("masks/**/*_segmentation.png"))) == 2


def test_a_csv_table_that_fails_midway_leaves_no_file(tmp_path, monkeypatch):
    """The error's traceback keeps the writer alive, and Windows cannot remove an open file."""
    guarded = tables.guarded

    def until_the_disk_is_full(part):
        if len(part):
            raise OSError(errno.ENOSPC, "No space left on device")
        return guarded(part)

    monkeypatch.setattr(tables, "guarded", until_the_disk_is_full)
    with pytest.raises(GpufeatError, match="disk is full"):
        tables.write_table(study(9)[0], tmp_path / "table.csv")
    assert not list(tmp_path.iterdir())
