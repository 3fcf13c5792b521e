import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

import gpufeat
from gpufeat.io.decode import open_image
from gpufeat.io.find import find_images
from gpufeat.io.formats.jpeg import segments
from gpufeat.io.limits import ImageError
from tests.image_files import decoded, dicom, encoded, encoded_16_bits, load_pixels, picture, put

RGB = picture()
WIDE = RGB.astype(np.uint16)
JPEG = encoded(RGB, "JPEG", orientation=6)


def tiff(*pages, **options):
    tifffile = pytest.importorskip("tifffile")
    with tifffile.TiffWriter(file := io.BytesIO(), **options) as writer:
        for pixels, page in pages:
            writer.write(pixels, **{"photometric": "rgb" if pixels.ndim == 3 else None} | page)
    return file.getvalue()


def png_of_16_bits(pixels, significant=None):
    def chunk(name, data):
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    height, width, channels = np.atleast_3d(pixels).shape
    head = struct.pack(">IIBB3x", width, height, 16, [0, 4, 2, 6][channels - 1])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    depth = chunk(b"sBIT", bytes([significant] * channels)) if significant else b""
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", head)
        + depth
        + chunk(b"IDAT", rows)
        + chunk(b"IEND", b"")
    )


def wide_files(colours, bits=None):
    """Colour or grey in every container, with the depth stated or not."""
    top = [(281, "H", 1, (1 << bits) - 1)] if bits else []
    yield png_of_16_bits(colours, bits)
    yield png_of_16_bits(np.dstack([colours, np.full(colours.shape[:2], 65535)]), bits)
    yield dicom(colours, "RGB" if colours.ndim == 3 else "MONOCHROME2", bits or 16)
    for order in "<>":
        for compression in (None, "zlib"):
            yield tiff((colours, {"extratags": top, "compression": compression}), byteorder=order)


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("channels", [slice(3), 1], ids=["colour", "grey"])
def test_fewer_bits_in_16_are_read_only_where_the_file_says_so(bits, channels):
    shallow = WIDE[..., channels] << (bits - 8)
    for data in wide_files(shallow, bits):
        np.testing.assert_array_equal(decoded(data)[..., channels], RGB[..., channels])
    shallow[5, 5], shallow[:, :4] = 60_000, 65_535  # a hot pixel, and a white bar
    for data in wide_files(shallow):
        with pytest.raises(ImageError, match=f"only {bits} of their 16 bits"):
            decoded(data)
    with pytest.raises(gpufeat.GpufeatError, match=f"only {bits} bits"):
        gpufeat.extract(shallow, backend="cpu")


def test_values_that_were_scaled_up_from_their_stated_depth():
    np.testing.assert_array_equal(decoded(png_of_16_bits(WIDE * 257, 12)), RGB)


def test_an_images_own_maximum_is_no_depth():
    with pytest.raises(ImageError, match="only 12 of"):
        decoded(tiff((WIDE << 4, {"extratags": [(281, "H", 1, int(WIDE.max()) << 4)]})))


def test_black_and_white_in_16_bits_are_read():
    for level in (0, 255):
        data = encoded_16_bits(np.full_like(WIDE, level * 257), ".png")
        assert (decoded(data) == level).all()


PREVIEW, SENSOR = RGB[::2, ::2], WIDE[..., 0] << 4


@pytest.mark.parametrize(
    "pages",
    [
        [(PREVIEW, {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]})],
        [(PREVIEW, {"subifds": 1}), (SENSOR, {"photometric": "cfa"})],
        [(PREVIEW, {"subfiletype": 1, "subifds": 1}), (SENSOR, {})],
        [(PREVIEW, {"subfiletype": 1}), (SENSOR, {"photometric": "cfa"})],
        [(SENSOR, {"photometric": "cfa"})],
    ],
)
def test_a_raw_files_preview_is_not_the_photograph(pages):
    with pytest.raises(ImageError, match="camera's raw file"):
        decoded(tiff(*pages))


@pytest.mark.parametrize("big", [False, True])
def test_a_tiff_with_a_thumbnail_is_read(big):
    small = (PREVIEW, {"subfiletype": 1})
    for pages in ([small, (RGB, {})], [(RGB, {"subifds": 1}), small]):
        np.testing.assert_array_equal(decoded(tiff(*pages, bigtiff=big)), RGB)


@pytest.mark.parametrize("kind", ["AVIF", "HEIC"])
@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_avif_and_heic(kind, orientation):
    data = encoded(RGB, kind, orientation, quality=95)
    expected = decoded(encoded(RGB, "PNG", orientation))
    assert np.abs(decoded(data).astype(int) - expected).mean() < 6
    for cut in (len(data) // 3, len(data) - 20):
        with pytest.raises(ImageError, match=f"truncated or corrupt {kind}"):
            decoded(data[:cut])


def test_an_avif_beyond_pillows_limit_is_not_called_corrupt(monkeypatch):
    data = encoded(RGB, "AVIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * 48 * 64)
    assert decoded(data).shape == RGB.shape
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * 48 * 64 - 2)
    with pytest.raises(ImageError, match="more pixels than Pillow reads"):
        decoded(data)


def test_heic_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match=r"gpufeat\[heic\]"):
        decoded(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a", encoded(RGB, "GIF"), "GIF is not read"),
        ("a", encoded(RGB, "JPEG2000"), "JPEG 2000 is not read"),
        ("a", encoded(RGB, "PPM"), "Netpbm is not read"),
        ("a", b"\xff\x0a\x00", "JPEG XL is not read"),
        ("a", b"\0\0\0\x18ftypcrx \0\0\0\1crx isom", "raw file"),
        ("a", b"II*\0\x10\0\0\0CR\2\0", "raw file"),
        ("a", b"FUJIFILMCCD-RAW 0201", "raw file"),
        ("a.tga", encoded(RGB, "TGA"), "not a JPEG"),
        ("a.ORF", b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_photograph_that_is_not_read_is_never_passed_over(tmp_path, name, data, cause):
    put(tmp_path / "film.mp4", b"\0\0\0\x18ftypisom\0\0\0\1isomavc1")
    path = put(tmp_path / name, data)
    assert [source.file for source in find_images([tmp_path]).images] == [str(path)]
    with pytest.raises(ImageError, match=cause):
        load_pixels(path)


def test_decoding_leaves_pillows_settings_and_other_plugins_alone(tmp_path):
    for kind in ("JPEG", "PNG", "HEIC"):
        put(tmp_path / kind, encoded(RGB, kind, orientation=6))
    script = """
import sys
from pathlib import Path
from PIL import Image, ImageFile
from gpufeat.io.images import scale_bytes
def settings():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, Image._initialized
before = settings()
for path in Path(sys.argv[1]).iterdir():
    scale_bytes(path.read_bytes(), 0, False)
assert settings() == before and list(Image.OPEN) == ["PNG"], Image.OPEN
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def replaced(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def quirks(clean):
    header = segments(clean)
    yield replaced(clean, clean.index(b"JFIF") + 5, b"\2\1")
    for marker, _, end in [(0xD8, 0, 2), *header[:-1]]:
        for padding in (b"\0", bytes(40), b"\xff\xff", *[b"stray"] * (marker not in (0xD8, 0xDB))):
            yield clean[:end] + padding + clean[end:]
    if b"\xff\xc0" in clean:
        yield replaced(clean, header[-1][2] - 3, bytes(3))
    without_jfif = clean[header[0][2] :]
    yield b"\xff\xd8\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\7" + without_jfif
    yield b"\xff\xd8\xff\xe2\0\x10ICC_PROFILE\0\0\0" + without_jfif


@pytest.mark.parametrize("progressive", [False, True])
def test_harmless_quirks_are_read_but_hide_no_damage(progressive):
    clean = encoded(RGB, "JPEG", orientation=6, progressive=progressive)
    expected = np.rot90(Image.open(io.BytesIO(clean)), -1)
    for data in quirks(clean):
        np.testing.assert_array_equal(decoded(data), expected)
        np.testing.assert_array_equal(open_image(memoryview(data), "JPEG").decode(0), expected)
        for damaged in (data[:-40], data[:-40] + data[-2:]):
            with pytest.raises(ImageError, match="truncated or corrupt JPEG"):
                decoded(damaged)


def test_bytes_pushed_out_of_a_table_are_no_padding():
    at = JPEG.index(b"\xff\xdb") + 20
    with pytest.raises(ImageError, match="corrupt JPEG"):
        decoded(JPEG[:at] + b"\x09" + JPEG[at:])


def test_damaged_exif_is_no_orientation():
    at = JPEG.index(b"Exif") + 10
    assert decoded(replaced(JPEG, at, b"\x7f" * 4)).shape == RGB.shape


@pytest.mark.parametrize("channels", [slice(3), 1], ids=["colour", "grey"])
def test_a_turned_tiff_of_12_bits(channels):
    tags = [(274, "H", 1, 6), (281, "H", 1, 4095)]
    pixels = decoded(tiff((WIDE[..., channels] << 4, {"extratags": tags})))
    np.testing.assert_array_equal(pixels[..., channels], np.rot90(RGB, -1)[..., channels])
