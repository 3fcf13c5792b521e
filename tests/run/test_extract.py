import io
import zipfile
from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import xxhash
from PIL import Image

import gpufeat
from gpufeat.errors import GpufeatError
from gpufeat.io.tables import read_table
from gpufeat.run.arguments import one_item_each
from gpufeat.run.items import FoundItems
from gpufeat.run.runner import Job
from gpufeat.run.work import describe_found
from gpufeat.settings import MAX_PIXELS, Settings
from tests import baseline
from tests.image_files import encoded, fill, picture, put
from tests.io.test_decode import EVERY_FORMAT, LOSSLESS

QUICK = {"features": "ks", "clean": False, "size": 32, "backend": "cpu"}


def values(frame):
    return frame[frame.attrs["gpufeat"]["roles"]["feature"]].to_numpy()


def test_a_row_has_its_own_images_values(tmp_path):
    paths = fill(tmp_path, 5)
    frame = gpufeat.extract(paths[::-1], **QUICK | {"size": 0})
    assert list(frame.columns[:7]) == ["id", "path", "hash", "status", "error", "width", "height"]
    assert frame.attrs["gpufeat"]["settings"]["families"] == ["ks"]
    for seed, (_, row) in zip(range(4, -1, -1), frame.iterrows(), strict=True):
        hashed = xxhash.xxh3_128_hexdigest(paths[seed].read_bytes())
        assert tuple(row.iloc[:4]) == (f"{seed:04}", str(paths[seed]), hashed, "ok")
        assert (row.width, row.height) == (64, 48)
        expected = baseline.describe(picture(seed))
        names = frame.attrs["gpufeat"]["roles"]["feature"]
        np.testing.assert_allclose(row[names].astype(float), [expected[n] for n in names], 1e-9)


class OnDevice:
    """As much of a CuPy array as extraction may rely on."""

    __cuda_array_interface__ = None

    def __init__(self, array):
        self.get = lambda: array
        self.dtype, self.shape, self.ndim, self.size = (
            array.dtype,
            array.shape,
            array.ndim,
            array.size,
        )

    def __iter__(self):
        return map(OnDevice, self.get())


def test_files_and_arrays_give_the_same_features(tmp_path):
    for name, data in LOSSLESS.items():
        put(tmp_path / f"{name}.jpg", data)
    rgb = picture()
    arrays = [rgb, np.asfortranarray(rgb), np.dstack([rgb, rgb[..., 0]]), OnDevice(rgb)]
    inputs = (tmp_path, arrays, rgb, np.stack([rgb] * 2), OnDevice(np.stack([rgb] * 3)))
    found = np.vstack([values(gpufeat.extract(given, **QUICK)) for given in inputs])
    assert len(found) == len(LOSSLESS) + 10
    assert (found == found[0]).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (picture() / 255, "uint8"),
        (picture().transpose(2, 0, 1), "shape"),
        ([picture(), 3], "index 1 is of type int"),
        ([], "No images"),
    ],
)
def test_wrong_arrays_are_refused(given, cause):
    with pytest.raises(GpufeatError, match=cause):
        gpufeat.extract(given, **QUICK)


def test_no_sum_overflows_on_the_largest_white_image():
    side = int(MAX_PIXELS**0.5)
    images = [np.full((n, n), 255, np.uint8) for n in (64, side)]
    families = "ks,subregion,percolation,sfta,glcm,variegation,lesion_glcm"
    frame = gpufeat.extract(images, masks=images, **QUICK | {"size": 0, "features": families})
    small, large = values(frame)
    np.testing.assert_allclose(large, small, rtol=1e-9, atol=1e-12)
    assert (large == 255).sum() >= 3  # the lesion's mean colour


def test_each_file_has_one_row(tmp_path):
    put(tmp_path / "HAM/a.png", picture(0))
    put(tmp_path / "ham/a.png", picture(0))
    put(tmp_path / "ham/b.png", picture(0))
    put(tmp_path / "x/c.bmp", encoded(picture(1), "BMP"))
    put(tmp_path / "y/c.bmp", encoded(picture(2), "BMP"))
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        archive.write(tmp_path / "y/c.bmp", "c.bmp")
    paths = gpufeat.extract([tmp_path, tmp_path / "ham/b.png"], **QUICK).path
    assert list(paths.str[-7:]) == [
        "M/a.png",
        "m/a.png",
        "m/b.png",
        "x/c.bmp",
        "y/c.bmp",
        "p/c.bmp",
    ]
    each = describe_found(
        FoundItems(one_item_each([tmp_path / "ham/b.png"] * 2, None)),
        Job(Settings.of(features="ks", clean=False), "cpu"),
    )
    assert list(each.id) == ["b", "b"]


def test_the_rate_leaves_compilation_out(run, tmp_path, monkeypatch):
    fill(tmp_path / "in", 6)
    command = import_module("gpufeat.cli.extract")
    monkeypatch.setattr(command, "time", Mock(perf_counter=Mock(side_effect=[0, 43])))
    monkeypatch.setattr("gpufeat.jit.compiling_seconds", Mock(side_effect=[5, 45]))
    printed = run(tmp_path / "in").stdout
    assert "6 in 3.0 s (2.0 images/s)" in printed and "for 40.0 s more" in printed


def test_failed_rows_say_why_and_the_rest_finish(run, tmp_path):
    reasons = {
        "cut.jpg": (EVERY_FORMAT["jpeg"][:-90], "truncated or corrupt JPEG"),
        "empty.jpg": (b"", "empty"),
        "page.jpg": (b"<html>404</html>", "not a JPEG"),
        "thin.png": (picture(shape=(20, 64)), "after scaling"),
        "tiny.png": (picture(shape=(16, 16)), "under 17"),
    }
    for name, (data, _) in reasons.items():
        put(tmp_path / "in" / name, data)
    put(tmp_path / "in/whole.png", picture())
    put(tmp_path / "in/whole_superpixels.png", picture())
    result = run(tmp_path / "in")
    assert result.exit_code == 1
    for words in ("Backend:     cpu", "1 ok, 5 failed", "superpixel or region maps 1", "cut.jpg"):
        assert words in result.stdout
    frame = pd.read_parquet(tmp_path / "t.parquet")
    assert list(frame.status) == ["failed"] * 5 + ["ok"]
    for error, (_, cause) in zip(frame.error, reasons.values(), strict=False):
        assert cause in error
    assert np.isnan(values(frame)[:5]).all() and np.isfinite(values(frame)[5]).all()


@pytest.mark.filterwarnings("ignore")
def test_every_damaged_file_gets_a_row(tmp_path):
    rng = np.random.default_rng(5)
    with zipfile.ZipFile(tmp_path / "z.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", EVERY_FORMAT["png"])
    files = {f"{name}.jpg": data for name, data in EVERY_FORMAT.items()}
    paths = []
    for name, data in (files | {"a.zip": (tmp_path / "z.zip").read_bytes()}).items():
        for trial in range(30):
            damaged = np.frombuffer(data, np.uint8).copy()
            # Headers and closing directories are where a decoder is most easily misled.
            start, end = [(0, 400), (len(data) - 150, len(data)), (0, len(data))][trial % 3]
            at = rng.integers(start, min(end, len(data)), rng.integers(1, 6))
            damaged[at] = rng.integers(0, 256, len(at))
            paths.append(put(tmp_path / f"{trial} {name}", damaged.tobytes()))
    frame = gpufeat.extract(paths, **QUICK)
    assert set(frame.path) >= {str(path) for path in paths if path.suffix == ".jpg"}
    failed = frame.status == "failed"
    assert 0 < failed.mean() < 1
    assert frame.error[failed].str.len().min() > 5
    assert np.isfinite(values(frame[~failed])[:, :3]).all()


@pytest.mark.parametrize("output", ["t.csv", "t.parquet"])
def test_any_name_works(run, tmp_path, output):
    ids = ["+1", "-a", "007", "=SUM(1,2)", "@b", "NA", 'a "b"', "lésion 痣"]
    for seed, name in enumerate([*ids, "z\udce9"]):
        put(tmp_path / "in" / f"{name}.png", picture(seed))
    assert run(tmp_path / "in", output=output).exit_code == 0
    table = read_table(tmp_path / output)
    assert list(table.id) == [*ids, "z%E9"]
    expected = gpufeat.extract(tmp_path / "in", **QUICK)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert table.attrs == expected.attrs
    assert "Computed:    0" in run(tmp_path / "in", output=output).stdout


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.full((20, 20, 3), 200, np.uint16), "only 8 bits"),
        (pd.DataFrame({"path": ["a.png"], "age": [50]}), "column of paths"),
        ({"a": [1, 2]}, "id a is of type list"),
        ({1: picture(), "1": picture()}, "2 keys"),
        (io.StringIO("a.png"), "open as text"),
        (Image.open(io.BytesIO(encoded(picture())[:-900])), "cannot be decoded"),
    ],
)
def test_what_only_looks_like_images_is_refused(images, cause):
    with pytest.raises(GpufeatError, match=cause):
        gpufeat.extract(images, **QUICK)
