import io
import struct

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

import gpufeat
from gpufeat.io.formats.jpeg import segments
from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from tests.image_files import decoded, dicom, encoded, picture, put

RGB = picture()
GREY = RGB[..., 0].copy()
JPEG = encoded(RGB, "JPEG")
LOSSY = [uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit]


def by_pillow(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def silent_rgb_jpeg():
    """RGB samples, with nothing in the stream to say so, and what they are."""
    marked = encoded(RGB, "JPEG", keep_rgb=True)
    header = segments(marked)
    parts = [marked[start:end] for marker, start, end in header if marker < 0xE0]
    for number, letter in enumerate(b"RGB", 1):
        for n, part in enumerate(parts):
            if part[1] in (0xC0, 0xDA):
                parts[n] = part.replace(bytes([letter]), bytes([number]))
    return b"\xff\xd8" + b"".join(parts) + marked[header[-1][2] :], by_pillow(marked)


def lossless_jpeg(grey):
    """Predictor 1, and a five-bit code for each size of difference."""
    predicted = np.roll(grey, 1, axis=1)
    predicted[:, 0] = [128, *grey[:-1, 0]]
    bits = ""
    for difference in (grey.astype(int) - predicted).ravel().tolist():
        size = difference.bit_length()
        bits += f"{size:05b}" + f"{(difference - (difference < 0)) % (1 << size):0{size}b}"[:size]
    scan = np.packbits(list(map(int, bits + "1" * (-len(bits) % 8)))).tobytes()
    frame = b"\xff\xc3\0\x0b\x08" + struct.pack(">2H", *grey.shape) + b"\1\1\x11\0"
    table = b"\xff\xc4\0\x1c\0" + bytes([0, 0, 0, 0, 9]) + bytes(11) + bytes(range(9))
    start = b"\xff\xda\0\x08\1\1\0\1\0\0"
    return b"\xff\xd8" + frame + table + start + scan.replace(b"\xff", b"\xff\0") + b"\xff\xd9"


@pytest.mark.parametrize("syntax", LOSSY)
def test_the_data_set_tells_a_frames_colours_unless_the_frame_does(syntax):
    silent, expected = silent_rgb_jpeg()
    for frame, colours in ((silent, expected), (JPEG, by_pillow(JPEG))):
        data = dicom(RGB, jpeg=frame, syntax=syntax, PhotometricInterpretation="RGB")
        np.testing.assert_array_equal(decoded(data), colours)


def test_an_inverted_grey_frame():
    frame = encoded(GREY, "JPEG")
    data = dicom(GREY, "MONOCHROME1", jpeg=frame)
    np.testing.assert_array_equal(decoded(data), ~by_pillow(frame))


def test_a_frames_exif_does_not_turn_it():
    data = dicom(RGB, jpeg=encoded(RGB, "JPEG", orientation=6))
    np.testing.assert_array_equal(decoded(data), by_pillow(JPEG))


FRAMES = {
    uid.JPEGBaseline8Bit: (RGB, JPEG),
    uid.JPEGExtended12Bit: (RGB, JPEG),
    uid.JPEGLosslessSV1: (GREY, lossless_jpeg(GREY)),
    uid.JPEG2000Lossless: (GREY, encoded(GREY, "JPEG2000", no_jp2=True)),
}


@pytest.mark.parametrize("syntax", FRAMES)
def test_a_cut_frame_fails(syntax):
    pixels, frame = FRAMES[syntax]

    def holding(frame):
        return dicom(
            pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", jpeg=frame, syntax=syntax
        )

    expected = by_pillow(JPEG) if syntax in LOSSY else np.dstack([GREY] * 3)
    np.testing.assert_array_equal(decoded(holding(frame)), expected)
    for cut in range(len(frame) * 2 // 3, len(frame) - 10, 37):
        for ending in (b"", b"\xff\xd9"):
            with pytest.raises(ImageError, match="truncated or corrupt DICOM"):
                decoded(holding(frame[:cut] + ending))


@pytest.mark.parametrize(
    ("bits", "kind", "scale"), [(16, "<u2", 257), (16, "<u2", 1), (8, "<u2", 1), (8, "u1", 1)]
)
def test_palettes(bits, kind, scale):
    palette = np.random.default_rng(0).integers(0, 256, (256, 3))
    elements = {}
    for name, entries in zip(("Red", "Green", "Blue"), palette.T * scale, strict=True):
        elements[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, bits]
        elements[f"{name}PaletteColorLookupTableData"] = entries.astype(kind).tobytes()
    np.testing.assert_array_equal(decoded(dicom(GREY, "PALETTE COLOR", **elements)), palette[GREY])


def test_colours_that_are_not_converted_fail():
    with pytest.raises(ImageError, match="HSV are not read"):
        decoded(dicom(RGB, PhotometricInterpretation="HSV"))


@pytest.mark.parametrize(
    "placeholder", ["", "0", "000", "anonymous", "Anonymized", "UNKNOWN", "NA", "n/a", "-", "No ID"]
)
def test_a_placeholder_is_no_patient(placeholder):
    assert scale_bytes(dicom(RGB, PatientID=placeholder), 0, False).patient is None


def test_the_table_holds_a_hash_for_each_patient(tmp_path):
    for n, patient in enumerate(["anon17", "ANON17 ", "anon18", "1"]):
        put(tmp_path / f"{n}.dcm", dicom(picture(n), PatientID=patient))
    put(tmp_path / "photo.png", RGB)
    patients = gpufeat.extract(tmp_path, features="ks", size=0, backend="cpu")["patient"]
    assert patients.factorize()[0].tolist() == [0, 0, 1, 2, -1]
    assert patients[:4].str.fullmatch("k[0-9a-f]{8}-[0-9a-f]{16}").all()
