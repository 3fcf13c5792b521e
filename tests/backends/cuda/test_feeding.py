"""Files and device arrays through a whole run: the CPU's rows, whichever decoder they meet."""

import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import ImageCms

import gpufeat
from gpufeat.cli.extract import print_summary
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.sources import Source
from gpufeat.run import feeding
from gpufeat.run.engine import Engine
from gpufeat.run.items import find_items
from gpufeat.run.rows import joined
from gpufeat.settings import Settings
from tests.colour_profiles import P3, rgb_profile
from tests.container_files import pack
from tests.emulator.device import emulated_backend
from tests.image_files import dicom, encoded, picture, put, spot
from tests.jpeg_files import damaged, jpeg, overflowing, progressive, with_segment
from tests.patterns import noise

QUICK = {"features": "glcm", "clean": False, "size": 32}
SETTINGS = Settings.of(**QUICK)


def on_device(folder, backend, settings=SETTINGS, masks=None):
    """How many files the kernels decode in a run, which must give the CPU's rows."""
    items = find_items([folder], masks).items
    ours, cpu = (joined(list(Engine(settings, each, 2).rows(items))) for each in (backend, "cpu"))
    assert ours.rows.tolist() == cpu.rows.tolist()
    assert ours.values.tobytes() == cpu.values.tobytes()
    assert (ours.by_gpu, cpu.by_gpu, cpu.on_device, cpu.checked) == (True, False, 0, 0)
    return ours.on_device


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_files_members_and_frames_take_the_kernels(cuda, tmp_path, method):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    files = {
        "plain.jpg": jpeg(picture(0)),
        "turned.JPEG": jpeg(picture(1), "422", orientation=6),
        "unnamed": jpeg(picture(2), "grey"),
        "frame.dcm": dicom(picture(3), jpeg=jpeg(picture(3), "422")),
        "patient.dcm": dicom(picture(), jpeg=jpeg(picture(6), orientation=6), PatientID="P1"),
        "unusual.dcm": dicom(picture(), jpeg=jpeg(picture(7)), PatientID="Müller"),
        "profile.jpg": with_segment(jpeg(picture(4)), 0xE2, b"ICC_PROFILE\0\1\1" + srgb),
        "quirk.jpg": jpeg(picture(5)).replace(b"JFIF\0\1", b"JFIF\0\2"),
    }
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        for name, data in files.items():
            put(tmp_path / "é" / name, data)
            archive.writestr(name, data)
    assert on_device(tmp_path / "é", cuda) == on_device(tmp_path / "a.zip", cuda) == len(files)


def test_without_pydicom_a_dicom_file_fails_on_both_backends(cuda, tmp_path, monkeypatch):
    put(tmp_path / "a.dcm", dicom(picture(), jpeg=jpeg(picture())))
    put(tmp_path / "b.jpg", jpeg(picture()))
    monkeypatch.setitem(sys.modules, "pydicom", None)
    assert on_device(tmp_path, cuda) == 1


@pytest.mark.parametrize("kind", ["", "zip", "tar", "hdf5"])
def test_ordinary_files_reach_no_reader_of_single_files(cuda, tmp_path, monkeypatch, kind):
    files = {
        "a.jpg": jpeg(picture(), orientation=6),
        "b.dcm": dicom(picture(), jpeg=jpeg(picture()), PatientID="P1"),
    }
    if kind:
        pack(tmp_path / f"in.{kind}", files)
    else:
        for name, data in files.items():
            put(tmp_path / name, data)
    items = find_items([tmp_path], None).items
    monkeypatch.delattr(Source, "read")
    monkeypatch.delattr(feeding, "open_image")
    samples = feeding.Feeder(SETTINGS, cuda).load(items).samples
    assert [sample.pixels.orientation for sample in samples] == [6, 1]


def test_the_rest_is_the_hosts(cuda, tmp_path):
    whole = jpeg(picture())
    for name, data in {
        "0.jpg": whole[:-200],
        "1.jpg": whole,
        "2.jpg": progressive(picture()),
        "3.png": encoded(picture()),
        "4.jpg": encoded(picture()),
        "5.jpg": whole[:-2] + bytes(40) + whole[-2:],
        "6.jpg": overflowing(jpeg(noise(48, 64), quality=100)),
        "7.jpg": whole[:-200] + whole[-2:],
        "8.jpg": b"",
        "9.jpg": jpeg(noise(16, 40)),
        "p3.jpg": with_segment(whole, 0xE2, b"ICC_PROFILE\0\1\1" + rgb_profile(P3)),
        "no_profile.jpg": with_segment(whole, 0xE2, b"ICC_PROFILE\0\1\1"),
        "no_table.jpg": whole[:2] + b"\xff\xc4\0\0" + whole[2:],
        "rgb.jpg": encoded(picture(), "JPEG", keep_rgb=True),
        "a.dcm": dicom(picture()),
        "b.jpg": jpeg(picture(1)),
    }.items():
        put(tmp_path / name, data)
    assert on_device(tmp_path, cuda) == 2


def test_damaged_files_give_the_cpus_rows(cuda, tmp_path):
    for seed in range(150):
        put(tmp_path / f"{seed}.jpg", damaged(np.random.default_rng([1, seed])))
    assert on_device(tmp_path, cuda) > 10


def test_files_that_changed_since_they_were_found(cuda, tmp_path):
    paths = [put(tmp_path / f"{n}.jpg", jpeg(picture(n))) for n in range(4)]
    items = find_items([tmp_path], None).items
    paths[0].unlink()
    paths[1].write_bytes(jpeg(picture(), quality=100))
    paths[2].write_bytes(jpeg(picture(), quality=10))
    ours, cpu = (joined(list(Engine(SETTINGS, each, 1).rows(items))) for each in (cuda, "cpu"))
    assert (ours.rows.tolist(), ours.on_device) == (cpu.rows.tolist(), 1)


def test_a_bad_image_is_named_before_its_bad_mask(cuda, tmp_path):
    whole, mask = jpeg(picture()), encoded(spot())
    pairs = [(whole, mask), (whole, b"?"), (whole[:-99], b"?"), (whole[:-99], mask)]
    for n, (image, its_mask) in enumerate(pairs):
        put(tmp_path / "in" / f"{n}.jpg", image)
        put(tmp_path / "masks" / f"{n}.png", its_mask)
    settings = Settings.of(features="shape", clean=False, size=32, given_masks=True)
    assert on_device(tmp_path / "in", cuda, settings, tmp_path / "masks") == 1


def test_fast_decode_is_the_librarys_where_it_shrinks(cuda, tmp_path):
    put(tmp_path / "large.jpg", jpeg(picture(shape=(90, 130))))
    put(tmp_path / "small.jpg", jpeg(picture(shape=(24, 32))))
    assert on_device(tmp_path, cuda, Settings.of(**QUICK, fast_decode=True)) == 1


def test_a_file_too_large_for_the_device_is_the_hosts(tmp_path):
    for n, side in enumerate([64, 1200, 64]):
        put(tmp_path / f"{n}.jpg", jpeg(picture(n, (side, side)), "444"))
    backend = emulated_backend()
    backend.xp.limit = 2_000_000
    assert on_device(tmp_path, backend) == 2


def test_the_summary_counts_files_by_decoder(cuda, tmp_path, capsys):
    for n, data in enumerate([jpeg(picture()), jpeg(picture(1)), progressive(picture())]):
        put(tmp_path / "in" / f"{n}.jpg", data)
    summary = extract_to_file([tmp_path / "in"], tmp_path / "t.parquet", SETTINGS, backend=cuda)
    print_summary(summary, tmp_path / "t.parquet", 1)
    assert "Decoded:     2 on the GPU, 1 on the host\n" in capsys.readouterr().out


def test_device_arrays_stay_there():
    rgb, backend = picture(shape=(50, 70)), emulated_backend()
    stay = [rgb, rgb[..., 1], rgb[::-2, ::2], rgb[:20, :25], np.dstack([rgb, rgb[..., 0]])]
    arrays = [*stay, rgb[..., :2], rgb.astype(np.uint16) * 257, rgb[:9, :9]]
    arrays *= 12
    theirs = [backend.xp.asarray(array) for array in arrays]
    table = gpufeat.extract([*theirs, rgb], backend=backend, workers=1, **QUICK)
    pd.testing.assert_frame_equal(table, gpufeat.extract([*arrays, rgb], backend="cpu", **QUICK))
    fetched = np.reshape([bool(array.fetched) for array in theirs], (12, 8))
    assert fetched[:, 6:].all()
    assert not fetched[:, :6].all(axis=0).any()  # only those that the CPU checks
    pd.testing.assert_frame_equal(table, gpufeat.extract([*theirs, rgb], backend="cpu", **QUICK))
