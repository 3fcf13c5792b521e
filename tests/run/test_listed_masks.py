import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import gpufeat
from gpufeat.cli import app
from gpufeat.io.tables import read_notes, read_table
from gpufeat.synthetic import draw_lesion


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        Image.fromarray(draw_lesion(0).pixels[::5, ::5]).save(tmp_path / f"{name}.png")
    mask = np.zeros((90, 120), np.uint8)
    mask[30:60, 40:80] = 255
    Image.fromarray(mask).save(tmp_path / "drawn.png")
    (tmp_path / "list.csv").write_text("ID,Image,Mask\nx,a.png,drawn.png\ny,b.png,\n")
    return tmp_path


def test_a_lists_masks_are_used_and_a_blank_one_fails(folder):
    options = "--size", "0", "--features", "shape", "--workers", "1"
    CliRunner().invoke(app, ["extract", f"{folder}/list.csv", "-o", f"{folder}/t.csv", *options])
    in_memory = gpufeat.extract(folder / "list.csv", size=0, features="shape", workers=1)
    assert read_notes(folder / "t.csv")["mask_lists"] == [str(folder / "list.csv")]
    for table in (read_table(folder / "t.csv"), in_memory):
        assert table.attrs["gpufeat"]["settings"]["given_masks"]
        assert list(table["status"]) == ["ok", "failed"]
        assert table["shape_area"][0] == 30 * 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,mask\na.png,drawn.png\na.png,b.png\n", "two masks"),
        ("image,mask 1,mask 2\na.png,drawn.png,b.png\n", "Columns 2 and 3"),
        ("image,mask\ngone.png,drawn.png\n", "no image"),
    ],
)
def test_unclear_masks_are_refused(folder, text, message):
    (folder / "list.csv").write_text(text)
    with pytest.raises(gpufeat.GpufeatError, match=message):
        gpufeat.extract(folder / "list.csv")
