"""The inspection shows what the table was computed from, and the command loses no file."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from gpufeat.cli import app
from gpufeat.errors import GpufeatError
from gpufeat.inspection.files import MAX_SHEETS
from gpufeat.inspection.findings import inspect_sample
from gpufeat.inspection.sheet import HAIR, draw_sheet
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_lesion
from tests import baseline

SHOWN = "sfta,percolation,subregion,shape"
QUICK = "--features", "shape", "--size", "0"


def engine(**choices):
    return Engine(Settings.of(features=SHOWN, **choices), "cpu", keep_masks=True)


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)


def save(path, seed=0):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(draw_lesion(seed, (90, 120)).pixels).save(path)
    return path


@pytest.mark.parametrize("size", [(150, 200), (90, 63), (64, 64), (40, 127)])
def test_every_part_agrees_with_the_table_and_the_baseline(size):
    sample, running = Sample(draw_lesion(1, size, hairs=6, vignette=True).pixels), engine()
    seen = inspect_sample(running, sample)
    (block,) = running.stream([sample], lambda sample: (None, sample))
    row = dict(zip(running.columns, block.values[0], strict=True))
    gray = baseline.to_gray(seen.cleaned)

    assert seen.values == row
    assert np.array_equal(seen.lesion, block.masks[0])
    assert (seen.hair.mean(), seen.frame.mean()) == (row["qc_hair"], row["qc_frame"])
    for number, border in enumerate(seen.borders, 1):
        assert border.sum() == row[f"sfta_{number}_size"]
        assert gray[border].mean() == pytest.approx(row[f"sfta_{number}_mean"])
    deciles = range(10, 100, 10)
    for index, (side, beyond) in enumerate(baseline.SIDES.items()):
        fire, cuts = seen.fires[index], baseline.percentiles(gray, deciles)
        longest = max(baseline.fire_duration(beyond(gray, cut)) for cut in cuts)
        assert fire.steps.max() == fire.duration == longest
        assert np.array_equal(fire.fuel, beyond(gray, cuts[deciles.index(fire.percentile)]))
        assert set(np.flatnonzero(fire.steps == 1)) <= set(baseline.centres(fire.fuel))
        cut = seen.curves.cuts[index]
        labels, regions = baseline.ndimage.label(beyond(gray, cut), baseline.EIGHT)
        assert seen.curves.regions[index, cut] == regions
        assert np.bincount(labels.ravel())[1:].max() == row[f"subregion_{side}_area"]


def test_cuda_draws_the_same_picture(cuda):
    sample = Sample(draw_lesion(1, (70, 90), hairs=4, vignette=True).pixels)
    engines = engine(), Engine(engine().settings, cuda)
    np.testing.assert_array_equal(*(draw_sheet(inspect_sample(e, sample), "", "") for e in engines))


def test_hair_is_marked_only_where_there_is_some():
    def marked(hairs):
        seen = inspect_sample(engine(), Sample(draw_lesion(2, hairs=hairs).pixels))
        ink = np.array(list(bytes.fromhex(HAIR[1:])))
        return (abs(draw_sheet(seen, "", "") - ink).max(axis=2) < 50).sum()

    assert marked(15) > 10 * marked(0)  # the legend has a patch of the colour


def test_a_flat_thin_image_with_no_lesion_fire_or_border_is_drawn():
    seen = inspect_sample(engine(clean=False), Sample(np.full((300, 17, 3), 200, np.uint8)))
    assert seen.values["qc_no_lesion"] == 1
    assert [fire.duration for fire in seen.fires] == [0, 0]
    assert (draw_sheet(seen, r"$\broken{$ 皮膚", "") == 200).all(axis=2).mean() > 0.01


def test_images_stack_in_one_png_and_a_broken_one_is_reported(tmp_path):
    first, second = save(tmp_path / "a.png"), save(tmp_path / "b.jpg", 1)
    (tmp_path / "c.jpg").write_bytes(second.read_bytes()[:700])
    assert run(first, "-o", tmp_path / "one.png", *QUICK).exit_code == 0
    result = run(first, tmp_path / "c.jpg", second, "-o", tmp_path / "two.png", *QUICK)
    assert result.exit_code == 1 and "c.jpg" in result.output
    one, two = (np.asarray(Image.open(tmp_path / name)) for name in ("one.png", "two.png"))
    assert len(two) == 2 * len(one) and np.array_equal(two[: len(one)], one)
    assert run(tmp_path / "c.jpg", "-o", tmp_path / "none.png", *QUICK).exit_code == 2
    assert not (tmp_path / "none.png").exists()


def test_a_folder_gets_a_picture_for_each_namesake(tmp_path):
    images = save(tmp_path / "x" / "a.png"), save(tmp_path / "y" / "A.png", 1)
    assert run(*images, "-o", tmp_path / "out", "--recipe", "jaworek2016").exit_code == 0
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"a_inspection.png", "A_2_inspection.png"}


def test_a_given_mask_is_the_lesion():
    image = draw_lesion(0, (90, 120))
    mask = np.zeros_like(image.mask)
    mask[5:30, :40] = True
    seen = inspect_sample(engine(given_masks=True), Sample(image.pixels, mask))
    assert np.array_equal(seen.lesion, mask)


def test_no_file_is_lost(tmp_path):
    image, other = save(tmp_path / "a.png"), save(tmp_path / "b.png", 1)
    before = image.read_bytes(), other.read_bytes()
    with pytest.raises(GpufeatError, match="one of the inputs"):
        run(image, "-o", image, "--overwrite", *QUICK)
    with pytest.raises(GpufeatError, match="--overwrite"):
        run(image, "-o", other, *QUICK)
    assert (image.read_bytes(), other.read_bytes()) == before
    assert run(image, "-o", other, "--overwrite", *QUICK).exit_code == 0
    assert other.read_bytes() != before[1]


def test_a_wrong_output_is_refused_before_any_work(tmp_path):
    for number in range(MAX_SHEETS + 1):
        (tmp_path / f"{number}.jpg").touch()
    with pytest.raises(GpufeatError, match="give -o a folder"):
        run(tmp_path, "-o", tmp_path / "all.png", *QUICK)
    with pytest.raises(GpufeatError, match="neither"):
        run(tmp_path, "-o", tmp_path / "all.pdf", *QUICK)
