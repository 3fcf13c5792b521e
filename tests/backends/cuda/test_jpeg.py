"""The JPEG kernels give the library's pixels, or leave the file to it."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from bench import jpeg as bench
from gpufeat.backends.cuda import jpeg as host_code
from gpufeat.backends.cuda.sources import source_of
from gpufeat.io.images import scale_bytes
from tests.emulator.device import emulated_backend
from tests.jpeg_files import CONTENTS, SAMPLINGS, any_jpeg, as_encoded, jpeg, picture
from tests.patterns import noise
from tests.shared_data import DATA


def decoded(backend, files, size=0):
    """Each file's pixels, or None where it is irregular."""
    images = [as_encoded(data, size) for data in files]
    with backend.lane():
        rgb = backend.upload(images)
        views = rgb.layout.views(backend.to_host(rgb.data).T)
    return [None if image.irregular else view for image, view in zip(images, views, strict=True)]


def assert_as_the_library(backend, files, size=0):
    for data, pixels in zip(files, decoded(backend, files, size), strict=True):
        np.testing.assert_array_equal(pixels, scale_bytes(data, size, False).pixels, strict=True)


@pytest.mark.parametrize("size", [0, 64, 100])
def test_any_file_in_a_ragged_batch(cuda, rounds, size):
    for seed in rounds:
        rng = np.random.default_rng([size, seed])
        assert_as_the_library(cuda, [any_jpeg(rng, 56 if size else 90) for _ in range(80)], size)


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_remainder_of_a_side(cuda, sampling):
    files = [jpeg(noise(side, 50 - side, side), sampling) for side in range(17, 34)]
    assert_as_the_library(cuda, files)


def test_every_quality(cuda):
    rng = np.random.default_rng(0)
    files = [
        jpeg(picture(rng, 17, 24, CONTENTS[n % 5]), SAMPLINGS[n // 5 % 5], n, optimised=n % 2)
        for n in range(1, 101)
    ]
    assert_as_the_library(cuda, files)


@pytest.mark.parametrize("size", [20, 37, 256])  # 256 puts bilinear weights on exact ties
def test_every_orientation(cuda, size):
    files = [jpeg(noise(37, 37 if size == 256 else 33), orientation=n) for n in range(1, 9)]
    assert_as_the_library(cuda, files, size)


def test_another_reader_agrees(cuda, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(data := jpeg(noise(30, 41), "422", orientation=6))
    with Image.open(path) as image:
        np.testing.assert_array_equal(decoded(cuda, [data])[0], ImageOps.exif_transpose(image))


def test_a_file_with_long_pieces(cuda):
    assert_as_the_library(cuda, [jpeg(noise(450, 600), "444", 100, True)], 60)


def flat_files():
    flat = np.full((600, 900, 3), (200, 120, 90), np.uint8)
    return [
        jpeg(flat, sampling, optimised=n) for sampling in ("420", "444", "grey") for n in (0, 1)
    ]


def test_flat_files_are_settled_piece_by_piece(cuda):
    assert_as_the_library(cuda, flat_files(), 45)


def test_a_file_that_takes_too_many_rounds_is_the_hosts():
    text = source_of("jpeg_stream.cu").replace("MOST_IN_TURN = 8 << 22", "MOST_IN_TURN = 8 << 11")
    backend = emulated_backend(sources={"jpeg_stream.cu": text})
    *flat, grain = decoded(backend, [*flat_files(), jpeg(noise(90, 90), quality=50)], 45)
    assert any(pixels is None for pixels in flat)
    assert grain is not None


def test_samples_are_kept_for_a_few_files_at_a_time(monkeypatch):
    monkeypatch.setattr(host_code, "MOST_SAMPLE_BYTES", 7000)
    backend, rng = emulated_backend(), np.random.default_rng(1)
    assert_as_the_library(backend, [any_jpeg(rng) for _ in range(9)])
    assert backend.device.calls["launch"] > 6
    assert backend.device.calls["wait"] == 2  # one to hear of irregular files, one for the pixels


def test_what_follows_the_end_marker_is_ignored(cuda):
    data = jpeg(noise(30, 30), restart=2)
    assert_as_the_library(cuda, [data + tail for tail in (b"\0", b"\xff", data, bytes(5000))])


@pytest.mark.parametrize("restart", [0, 1])
def test_any_bits_may_fill_a_last_byte(cuda, restart):
    """Each block here is two zero bits, so zeros in place of the usual ones read as more blocks."""
    data = jpeg(np.full((168, 168, 3), 128, np.uint8), "grey", optimised=True, restart=restart)
    files = [data.replace(b"\x3f\xff", filled + b"\xff") for filled in (b"\0", b"\x2a")]
    assert data not in files
    assert_as_the_library(cuda, files)


def test_damaged_files(cuda, tmp_path):
    """`python -m bench.jpeg --damaged 20000` runs the rest."""
    backend = emulated_backend(checked=bench.KERNEL_FILES) if "emulated" in cuda.name else cuda
    counts = bench.compare_damaged(range(600), backend, tmp_path)
    assert not counts["different"]
    assert min(counts["device"], counts["host"]) > 50


@pytest.mark.skipif(not DATA.is_dir(), reason="the real sample data is absent")
def test_real_files(cuda):
    paths = sorted((DATA / "isic" / "images").glob("*.jpg"), key=lambda path: path.stat().st_size)
    assert_as_the_library(cuda, [path.read_bytes() for path in paths[:100:25]], 600)


@pytest.mark.gpu
def test_24_megapixels():
    from gpufeat.backends.choice import choose_backend

    rng = np.random.default_rng(0)
    files = [jpeg(picture(rng, 4000, 6000, content), "422", 80) for content in CONTENTS]
    assert_as_the_library(choose_backend("cuda")[0], files, 600)


def test_the_bench_fails_on_a_difference(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.jpg").write_bytes(jpeg(noise(30, 30)))
    (tmp_path / "b.jpg").write_bytes(b"not one")
    monkeypatch.setattr("sys.argv", ["jpeg", str(tmp_path), "--emulate", "--size", "30"])
    assert bench.main() == 0
    assert capsys.readouterr().out == "device 1, host 1, different 0\n"
    wrong = source_of("resize.cu").replace("sum + 8 -", "sum + 7 -")
    backend = emulated_backend(sources={"resize.cu": wrong})
    monkeypatch.setattr("tests.emulator.device.emulated_backend", lambda checked: backend)
    assert bench.main() == 1
    assert capsys.readouterr().out.endswith("device 1, host 1, different 1\n")
