"""Extraction to a file from Python."""

import pandas as pd
import pytest

import gpufeat
from gpufeat.errors import GpufeatError
from tests.container_files import jpegs, write_parquet
from tests.extraction.test_releases import stop
from tests.image_files import fill, picture, spot
from tests.run.test_extract import QUICK
from tests.run.test_masks import IN_PYTHON


def test_python_and_the_command_resume_each_other(run, tmp_path):
    fill(folder := tmp_path / "in", 12)
    options = QUICK | {"output": str(tmp_path / "t.parquet"), "workers": 4}
    with pytest.raises(KeyboardInterrupt):
        gpufeat.extract(folder, progress=stop, **options)
    assert "Kept:" in run(folder).stdout
    table = gpufeat.extract(folder, progress=lambda *_: pytest.fail("computed again"), **options)
    expected = gpufeat.extract(folder, **QUICK)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert table.attrs == expected.attrs


def test_arrays_resume_by_their_content(tmp_path):
    images, masks, totals = [picture(n) for n in range(4)], [spot()] * 4, []
    options = IN_PYTHON | {"output": tmp_path / "t.csv", "progress": lambda _, n: totals.append(n)}
    gpufeat.extract(images[:3], masks=masks[:3], **options)
    gpufeat.extract(images, masks=masks, **options)
    assert totals[-1] == 1
    images[0], masks[1] = picture(9), spot()[::-1]
    with pytest.raises(GpufeatError, match="overwrite=True"):
        gpufeat.extract(images, masks=masks, **options)
    table = gpufeat.extract(images, masks=masks, overwrite=True, **options)
    assert totals[-1] == 2
    pd.testing.assert_frame_equal(table, gpufeat.extract(images, masks=masks, **IN_PYTHON))


@pytest.mark.parametrize(
    ("given", "output"), [("in/a.parquet",) * 2, ("in", "in/a.parquet"), ("list.csv",) * 2]
)
def test_a_table_never_replaces_its_input(tmp_path, given, output):
    (tmp_path / "in").mkdir()
    write_parquet(tmp_path / "in" / "a.parquet", jpegs(2))
    (tmp_path / "list.csv").write_text("in/a.parquet\n")
    before = (tmp_path / output).read_bytes()
    with pytest.raises(GpufeatError, match="Write somewhere else"):
        gpufeat.extract(tmp_path / given, output=tmp_path / output, overwrite=True, **QUICK)
    assert (tmp_path / output).read_bytes() == before
