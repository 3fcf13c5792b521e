import numpy as np
import pytest
from PIL import Image

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.tables import read_table
from tests.image_files import encoded, picture, put, spot
from tests.run.test_extract import QUICK, values

SHAPE = ["--features", "shape,ks", "--size", "64"]
IN_PYTHON = QUICK | {"features": "shape,ks", "size": 64}


def test_ph2s_layout_with_its_own_masks(run, tmp_path):
    root = tmp_path / "PH2 Dataset images"
    for n, mask in enumerate([spot() & (np.arange(64) < 25), spot() & False, None]):
        name = f"IMD00{n}"
        put(root / name / f"{name}_Dermoscopic_Image/{name}.bmp", encoded(picture(n), "BMP"))
        put(root / name / f"{name}_roi/{name}_R1_Label4.bmp", encoded(spot(), "BMP"))
        if mask is not None:
            put(root / name / f"{name}_lesion/{name}_lesion.bmp", encoded(mask, "BMP"))
    result = run(root, "--masks", root, *SHAPE)
    table = read_table(tmp_path / "t.parquet")
    assert list(table.status) == ["ok", "ok", "failed"]
    assert table.qc_lesion[0] == pytest.approx(spot()[:, :25].sum() / spot().size)
    assert np.isnan(table.shape_area[1]) and table.filter(like="ks_").loc[1].notna().all()
    assert "mask: missing" in table.error[2]
    assert "No lesion:   1" in result.stdout


def test_masks_as_arrays_or_in_a_folder_among_the_images(tmp_path):
    put(tmp_path / "a.png", picture())
    put(tmp_path / "drawn/a.png", ~spot())
    expected = values(gpufeat.extract(tmp_path, masks=tmp_path / "drawn", **IN_PYTHON))
    for masks in (~spot(), [~spot() * 1.0], (~spot())[None] * 255, [tmp_path / "drawn/a.png"]):
        found = values(gpufeat.extract([picture()], masks=masks, **IN_PYTHON))
        np.testing.assert_array_equal(found, expected)
    with pytest.raises(GpufeatError, match="1 images and 2 masks"):
        gpufeat.extract([picture()], masks=[spot()] * 2, **IN_PYTHON)


@pytest.fixture
def images(tmp_path):
    put(tmp_path / "in/a.jpg", encoded(picture(0, (150, 200)), "JPEG", orientation=6))
    put(tmp_path / "in/b.png", picture(1, (150, 200)))
    put(tmp_path / "in/more/b.png", picture(2, (150, 200))[::-1, ::-1])
    return tmp_path / "in"


def test_saved_masks_read_back(run, images, tmp_path):
    run(images, "--save-masks", tmp_path / "m", *SHAPE)
    with Image.open(tmp_path / "m/a_segmentation.png") as saved:
        assert (np.asarray(saved) == np.rot90(spot((150, 200)), -1) * 255).mean() > 0.9
    ours = read_table(tmp_path / "t.parquet")
    again = gpufeat.extract(images, masks=tmp_path / "m", **IN_PYTHON)
    np.testing.assert_array_equal(values(again), values(ours))
    assert ours.shape_area.notna().all()


def test_a_rerun_saves_only_the_masks_that_it_lacks(run, images, tmp_path):
    run(images, *SHAPE)
    saving = [images, "--save-masks", tmp_path / "m", *SHAPE]
    assert "Computed:    3" in run(*saving).stdout
    (tmp_path / "m/a_segmentation.png").unlink()
    assert "Computed:    1" in run(*saving).stdout
    assert (tmp_path / "m/a_segmentation.png").exists()


def test_a_drawn_mask_is_not_replaced(run, images, tmp_path):
    drawn = put(tmp_path / "m/a_segmentation.png", spot())
    with pytest.raises(GpufeatError, match="--overwrite"):
        run(images, "--save-masks", tmp_path / "m", *SHAPE)
    assert drawn.read_bytes() == encoded(spot())
    with pytest.raises(GpufeatError, match="no mask to save"):
        run(images, "--save-masks", tmp_path / "n")


def test_a_changed_mask_is_computed_again_but_other_masks_stop_the_run(run, tmp_path):
    for name in "ab":
        put(tmp_path / f"in/{name}.png", picture())
        put(tmp_path / f"m/{name}.png", spot())
        put(tmp_path / f"other/{name}.png", np.ones_like(spot()))
    run(tmp_path / "in", "--masks", tmp_path / "m", *SHAPE)
    put(tmp_path / "m/b.png", np.ones_like(spot()))
    assert "Computed:    1" in run(tmp_path / "in", "--masks", tmp_path / "m", *SHAPE).stdout
    assert read_table(tmp_path / "t.parquet").qc_lesion.sum() == pytest.approx(1 + spot().mean())
    with pytest.raises(GpufeatError, match=r"discard 1 .*--overwrite"):
        run(tmp_path / "in", "--masks", tmp_path / "other", *SHAPE)
