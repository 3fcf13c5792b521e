import io
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from PIL import Image, ImageOps

from gpufeat.io import limits
from gpufeat.io.geometry import resize_mask, scaled_shape
from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from tests.image_files import decoded, dicom, encoded, encoded_16_bits, load_pixels, picture, put
from tests.shared_data import DATA, needs_data

RGB = picture()
GREY = RGB[..., 1].copy()
JPEG = encoded(RGB, "JPEG")


def by_pillow(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def widened(pixels):
    return pixels.astype(np.uint16) << 8 | 0xC8  # rounding would go up where the shift does not


LOSSLESS = {
    "png": encoded(RGB),
    "png alpha": encoded(np.dstack([RGB, GREY])),
    "png 16": encoded_16_bits(widened(RGB), ".png"),
    "bmp": encoded(RGB, "BMP"),
    "tiff": encoded(RGB, "TIFF"),
    "tiff lzw": encoded(RGB, "TIFF", compression="tiff_lzw"),
    "tiff 16": encoded_16_bits(widened(RGB), ".tiff"),
    "webp": encoded(RGB, "WEBP"),
    "dicom": dicom(RGB),
    "dicom rle": dicom(RGB, rle=True),
    "dicom 16": dicom(widened(RGB), bits=16),
}
GREYS = {
    "png": encoded(GREY),
    "png alpha": encoded(RGB[..., 1:].copy()),
    "png 16": encoded_16_bits(widened(GREY), ".png"),
    "tiff 16": encoded_16_bits(widened(GREY), ".tiff"),
    "dicom 12": dicom(widened(GREY) >> 4, "MONOCHROME2", 12),
    "dicom inverted": dicom(~GREY, "MONOCHROME1"),
}
OTHERS = {
    "jpeg": JPEG,
    "progressive": encoded(RGB, "JPEG", progressive=True),
    "grey jpeg": encoded(GREY, "JPEG"),
    "cmyk jpeg": encoded(Image.fromarray(RGB).convert("CMYK"), "JPEG"),
    "rgb jpeg": encoded(RGB, "JPEG", keep_rgb=True),
    "palette": encoded(Image.fromarray(RGB).quantize(50)),
    "lossy webp": encoded(RGB, "WEBP", lossless=False),
    "tiff jpeg": encoded(RGB, "TIFF", compression="jpeg"),
}
EVERY_FORMAT = LOSSLESS | OTHERS | {"dicom jpeg": dicom(RGB, jpeg=JPEG)}


@pytest.mark.parametrize("name", LOSSLESS)
def test_every_container_gives_the_same_pixels(name):
    np.testing.assert_array_equal(decoded(LOSSLESS[name]), RGB)


@pytest.mark.parametrize("name", GREYS)
def test_grey_fills_three_channels(name):
    np.testing.assert_array_equal(decoded(GREYS[name]), np.dstack([GREY] * 3))


@pytest.mark.parametrize("name", OTHERS)
def test_pixels_equal_pillows(name):
    np.testing.assert_array_equal(decoded(OTHERS[name]), by_pillow(OTHERS[name]))


def test_an_image_of_several_strips():
    pixels = np.random.default_rng(0).integers(0, 256, (1300, 900, 3), np.uint8)
    np.testing.assert_array_equal(decoded(encoded(pixels, "BMP")), pixels)


def test_a_dicom_equals_the_jpeg_in_it():
    np.testing.assert_array_equal(decoded(EVERY_FORMAT["dicom jpeg"]), by_pillow(JPEG))


@needs_data
def test_a_real_dicom():
    import pydicom

    (path,) = (DATA / "dicom").iterdir()
    theirs = pydicom.pixels.pixel_array(path, decoding_plugin="pillow")  # others round differently
    difference = load_pixels(path, 0).astype(int) - theirs
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 10))
def test_exif_orientation(kind, orientation):
    data = encoded(RGB, kind, orientation)
    image, expected = scale_bytes(data, 0, False), by_pillow(data)
    np.testing.assert_array_equal(image.pixels, expected)
    assert image.shape == ((64, 48) if 5 <= orientation <= 8 else (48, 64))
    assert image.pixels.flags.c_contiguous


@pytest.mark.parametrize("seed", range(12))
def test_harmless_padding(seed):
    clean = encoded(picture(seed), "JPEG", progressive=seed % 2)
    for zeros in (1, 7, 300):
        before = clean[:-2] + bytes(zeros) + clean[-2:]
        for padded in (before, clean + bytes(zeros), clean + b"trailer", before + bytes(zeros)):
            np.testing.assert_array_equal(decoded(padded), by_pillow(clean))


@pytest.mark.parametrize("name", ["jpeg", "progressive"])
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(4000), bytes(4000) + b"\xff\xd9"])
def test_a_cut_jpeg_is_never_filled(name, ending):
    data = OTHERS[name]
    # Cut between two scans and given an end marker, a progressive file is a valid JPEG.
    between = [scan.start() for scan in re.finditer(rb"\xff[\xc4\xda]", data)]
    for cut in range(len(data) // 2, len(data) - 12, 7):
        if any(-6 <= cut - start <= 2 for start in between):
            continue
        with pytest.raises(ImageError, match="truncated or corrupt JPEG"):
            decoded(data[:cut] + ending)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_a_cut_file_fails_or_has_lost_no_pixel(name):
    data, refused = EVERY_FORMAT[name], 0
    for cut in np.random.default_rng(1).integers(0, len(data), 40):
        try:
            np.testing.assert_array_equal(decoded(data[:cut]), decoded(data))
        except ImageError:
            refused += 1
    assert refused >= 35


def test_a_changed_png_byte_fails():
    data = LOSSLESS["png"]
    for at in np.random.default_rng(2).integers(0, len(data) - 12, 60):
        with pytest.raises(ImageError):
            decoded(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])


def with_claimed_size(kind, width, height):
    data = bytearray(encoded(RGB, kind))
    if kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    elif kind == "BMP":
        struct.pack_into("<ii", data, 18, width, height)
    else:
        struct.pack_into(">II", data, 16, width, height)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP"])
def test_limits_are_told_from_the_header(kind):
    with pytest.raises(ImageError, match="20000×10001 pixels is past the limit of 200 mega"):
        scale_bytes(with_claimed_size(kind, 20_000, 10_001), 600, False)
    with pytest.raises(ImageError, match="limit for an unscaled image"):
        scale_bytes(with_claimed_size(kind, 9_000, 8_000), 0, False)


def test_no_decoder_fills_what_is_missing():
    with pytest.raises(ImageError, match="rows are missing"):
        decoded(with_claimed_size("PNG", 64, 96))
    tiff = OTHERS["tiff jpeg"]
    with pytest.raises(ImageError, match="corrupt TIFF"):
        decoded(tiff[:200] + b"\xff\xd9" + tiff[202:])
    assert not decoded(encoded(0 * RGB)).any()


def test_16_bit_tiffs_that_pillow_misreads():
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(file := io.BytesIO(), ~widened(GREY), photometric="miniswhite")
    np.testing.assert_array_equal(decoded(file.getvalue())[..., 0], GREY)
    planes = widened(RGB).transpose(2, 0, 1)
    tifffile.imwrite(file := io.BytesIO(), planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(ImageError, match="separate planes"):
        decoded(file.getvalue())


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with put(tmp_path / "a.jpg", JPEG).open("ab") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ImageError, match="limit"):
        load_pixels(tmp_path / "a.jpg")


def test_large_images_take_turns():
    entered = Event()

    def second():
        with limits.decoding_room((10_000, 20_000), 4):
            entered.set()

    with ThreadPoolExecutor(1) as pool:
        with limits.decoding_room((10_000, 20_000), 4):
            pool.submit(second)
            assert not entered.wait(0.05)
        assert entered.wait(30)


def test_scaled_shapes():
    assert scaled_shape((4000, 6000), 600) == (400, 600)
    assert scaled_shape((767, 576), 600) == (600, 451)
    assert scaled_shape((17, 17), 0) == (17, 17)
    with pytest.raises(ImageError, match=r"100×16 pixels is too small.*17"):
        scaled_shape((16, 100), 600)
    with pytest.raises(ImageError, match=r"600×12 pixels after scaling.*17"):
        scaled_shape((20, 1000), 600)


def test_shrinking_averages_areas():
    means = RGB.reshape(24, 2, 32, 2, 3).mean(axis=(1, 3))
    assert np.abs(scale_bytes(LOSSLESS["png"], 32, False).pixels - means).max() <= 0.5


@pytest.mark.parametrize("orientation", [1, 6])
def test_fast_decode_is_close_but_not_equal(orientation):
    data = encoded(picture(shape=(300, 410)), "JPEG", orientation)
    exact, fast = (scale_bytes(data, 100, fast) for fast in (False, True))
    assert fast.shape == exact.shape
    assert 0 < np.abs(fast.pixels.astype(int) - exact.pixels).mean() < 2


def test_an_enlarged_mask_shrinks_to_itself():
    rng = np.random.default_rng(3)
    for _ in range(50):
        small = rng.random(rng.integers(17, 60, 2)) < 0.5
        large = resize_mask(small, tuple(small.shape + rng.integers(0, 200, 2)))
        np.testing.assert_array_equal(resize_mask(large, small.shape), small)
