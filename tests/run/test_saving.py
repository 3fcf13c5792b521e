"""Cleaned images, and outlines of which a few were corrected."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.tables import read_table, write_table
from gpufeat.run.preprocess import preprocess
from gpufeat.synthetic import draw_lesion
from tests.container_files import pack
from tests.image_files import encoded, fill, picture, put, spot
from tests.run.test_extract import QUICK, values
from tests.run.test_masks import IN_PYTHON, SHAPE

SMALLER = spot() & spot()[::-1]


def test_cleaned_pixels_are_those_that_were_described(tmp_path):
    pixels = draw_lesion(0).pixels.copy()
    pixels[100:103, 50:550] = 20  # a hair
    path = put(tmp_path / "in/a.png", pixels)
    options = {"features": "ks,shape", "size": 300, "backend": "cpu"}
    table = gpufeat.extract(path, save_cleaned=tmp_path / "c", **options)
    seen = preprocess(path, size=300)
    np.testing.assert_array_equal(Image.open(tmp_path / "c/a.png"), seen.image)
    assert seen.hair[50, 100:200].any() and seen.hair.mean() == pytest.approx(table.qc_hair[0])
    again = gpufeat.extract(seen.image, masks=seen.mask, clean=False, **options)
    np.testing.assert_array_equal(values(again), values(table))


def test_preprocess_takes_a_mask_and_names_a_failure():
    seen = preprocess(picture(), clean=False, size=0, mask=SMALLER)
    assert (seen.image == picture()).all() and (seen.mask == SMALLER).all() and not seen.hair.any()
    with pytest.raises(GpufeatError, match="not a JPEG"):
        preprocess(b"<html>")


def test_a_gpu_saves_the_same_files(cuda, tmp_path):
    for name, backend in {"cpu": "cpu", "gpu": cuda}.items():
        images = {"a": picture(), "b": picture(1, (64, 40))}
        options = {"features": "ks", "recipe": "kruk2015", "size": 0, "backend": backend}
        gpufeat.extract(images, save_cleaned=tmp_path / name, **options)
    for name in ("a.png", "b.png"):
        assert (tmp_path / "gpu" / name).read_bytes() == (tmp_path / "cpu" / name).read_bytes()


def test_a_rerun_saves_the_cleaned_images_that_it_lacks_and_spares_others_files(run, tmp_path):
    fill(tmp_path / "in", 3)
    words = tmp_path / "in", "--save-cleaned", tmp_path / "c"
    run(*words)
    (tmp_path / "c/0001.png").unlink()
    assert "Computed:    1 " in run(*words).stdout
    put(tmp_path / "c/0002.png", picture())
    with pytest.raises(GpufeatError, match=r"0002\.png.*--overwrite"):
        run(*words)
    with pytest.raises(GpufeatError, match=r"0002\.png.*overwrite=True"):
        gpufeat.extract(words[0], save_cleaned=words[2], **QUICK)


@pytest.mark.parametrize(("given", "folder"), [("in", "in"), ("in", "in/c"), ("in/0000.png", "in")])
def test_cleaned_images_never_lie_among_the_inputs(run, tmp_path, given, folder):
    fill(tmp_path / "in", 1)
    with pytest.raises(GpufeatError, match="outside the inputs"):
        run(tmp_path / given, "--save-cleaned", tmp_path / folder, "--overwrite")


def test_no_id_leads_out_of_the_folder(tmp_path):
    images = {name: picture() for name in ("../../a", "x/a", "/b")}
    gpufeat.extract(images, save_cleaned=tmp_path / "deep/c", **QUICK)
    saved = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(saved) == 3 and all(path.is_relative_to(tmp_path / "deep/c") for path in saved)


@pytest.mark.parametrize("folder", ["saved", "fixes"])
def test_only_corrected_outlines_are_computed_again(run, tmp_path, folder):
    fill(tmp_path / "in", 6)
    put(tmp_path / "in/more/0001.png", picture(9))
    words = tmp_path / "in", *SHAPE, "--save-masks", tmp_path / "saved"
    run(*words)
    automatic = read_table(table := tmp_path / "t.parquet")
    names = "0001.png/0001_segmentation.png", "0004_segmentation.png"
    fixes = [put(tmp_path / folder / name, SMALLER) for name in names]
    drawn = fixes[0].read_bytes()
    words += "--masks", tmp_path / folder, "--segment-missing"
    printed = run(*words).stdout
    assert "Computed:    2 " in printed and "Outlines:    2 given" in printed
    corrected = read_table(table)
    assert list(corrected.qc_given_mask) == [0, 1, 0, 0, 1, 0, 0]
    assert list(corrected.shape_area) == list(
        automatic.shape_area.mask(corrected.qc_given_mask == 1, SMALLER.sum())
    )
    expected = gpufeat.extract(words[0], masks=tmp_path / folder, segment_missing=True, **IN_PYTHON)
    pd.testing.assert_frame_equal(corrected, expected, check_exact=True)
    assert corrected.attrs == expected.attrs and fixes[0].read_bytes() == drawn
    assert "Computed:    0 " in run(*words).stdout

    for _ in range(2):  # as it was written, and then as pandas saves it again
        with pytest.raises(GpufeatError, match=r"discard 2 .*--overwrite"):
            run(tmp_path / "in", *SHAPE)
        write_table(corrected, table)


def test_a_bad_or_misnamed_correction_is_not_passed_over(tmp_path):
    fill(tmp_path / "in", 3)
    put(tmp_path / "m/0000.png", b"cut")
    put(tmp_path / "m/001.png", SMALLER)
    with pytest.warns(RuntimeWarning, match=r"001\.png"):
        table = gpufeat.extract(
            tmp_path / "in", masks=tmp_path / "m", segment_missing=True, **IN_PYTHON
        )
    assert list(table.status) == ["failed", "ok", "ok"]


def test_a_table_keeps_its_segmenter_unless_another_is_named(run, tmp_path):
    fill(tmp_path / "in", 2)
    run(tmp_path / "in", *SHAPE, "--segmenter", "region_growing")
    result = run(tmp_path / "in", *SHAPE)
    assert "Computed:    0 " in result.stdout and "keeps the region_growing" in result.stderr
    with pytest.raises(GpufeatError, match="segmenter is contrast, not region_growing"):
        run(tmp_path / "in", *SHAPE, "--segmenter", "contrast")
    assert "Computed:    0 " in run(tmp_path / "in", *SHAPE, "--overwrite").stdout
    run(tmp_path / "in", *SHAPE, "--overwrite", "--size", 40)
    assert read_table(tmp_path / "t.parquet").attrs["gpufeat"]["settings"]["segmenter"] == "network"


def test_the_transformer_takes_both_options_and_an_older_one_keeps_its_outlines(tmp_path):
    paths = fill(tmp_path / "in", 2)
    put(tmp_path / "m/0001.png", SMALLER)
    options = IN_PYTHON | {
        "segmenter": "region_growing",
        "masks": tmp_path / "m",
        "segment_missing": True,
    }
    found = gpufeat.FeatureExtractor(**options).fit_transform(paths)
    np.testing.assert_array_equal(found, values(gpufeat.extract(paths, **options)))

    older = gpufeat.FeatureExtractor()
    assert pickle.loads(pickle.dumps(older)).segmenter is None
    del older.segmenter, older.segment_missing
    assert pickle.loads(pickle.dumps(older)).get_params()["segmenter"] == "contrast"


@pytest.mark.parametrize("saved", ["save_masks", "save_cleaned"])
@pytest.mark.parametrize("to_file", [False, True])
def test_another_archive_does_not_replace_saved_files(tmp_path, saved, to_file):
    def extract(archive, **more):
        output = tmp_path / f"{archive}.parquet" if to_file else None
        options = IN_PYTHON | {saved: tmp_path / "m", "output": output} | more
        gpufeat.extract(tmp_path / archive, **options)
        return next((tmp_path / "m").iterdir()).read_bytes()

    put(tmp_path / "a/0.png", picture(0))
    put(tmp_path / "b/0.png", picture(1))
    first = extract("a")
    with pytest.raises(GpufeatError, match=r"another image.*overwrite=True"):
        extract("b")
    assert extract("a") == first
    second = extract("b", overwrite=True)
    assert second != first
    if to_file:  # a table knows its own image again after that has changed
        put(tmp_path / "b/0.png", picture(2))
        assert extract("b") != second


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "zip"])
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_name_that_a_container_holds_twice(tmp_path, ending):
    files = SimpleNamespace(items=lambda: [("a.bmp", encoded(picture(n), "BMP")) for n in range(3)])
    path = pack(tmp_path / f"in.{ending}", files)
    options = QUICK | {"save_cleaned": tmp_path / "c", "output": tmp_path / "t.parquet"}
    table = gpufeat.extract(path, **options)
    assert list(table.id) == ["a"] * 3 and table.hash.is_unique and table.path.is_unique
    assert len({file.read_bytes() for file in (tmp_path / "c").rglob("a.png")}) == 3
    pd.testing.assert_frame_equal(gpufeat.extract(path, **options), table)
    assert list(gpufeat.extract(list(table.path), **QUICK).hash) == list(table.hash)


def test_ids_with_folders_are_saved_under_them_and_found_again(tmp_path):
    images = {name: picture(n) for n, name in enumerate(["a/b", "A/B", "c/b"])}
    gpufeat.extract(images, save_cleaned=tmp_path / "c", **QUICK)
    saved = {path.relative_to(tmp_path / "c").as_posix() for path in tmp_path.rglob("*.png")}
    assert saved == {"a/b.png", "2/A/B.png", "c/b.png"}
    masks = {"a/b": spot(), "A/B": SMALLER, "c/b": SMALLER & SMALLER[:, ::-1]}
    table = gpufeat.extract(images, masks=masks, save_masks=tmp_path / "m", **IN_PYTHON)
    again = gpufeat.extract(images, masks=tmp_path / "m", **IN_PYTHON)
    assert list(again.shape_area) == list(table.shape_area)
