"""From a file's bytes to RGB pixels as a viewer shows them. The format is told by content."""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg

from gpufeat.io.geometry import displayed_shape, orient
from gpufeat.io.limits import ImageError

SIGNATURE_BYTES = 132

_STRIP_PIXELS = 500_000
_PILLOW_BLOCK_BYTES = 1 << 28
_FRAME = struct.Struct(">xB3xHHB")
_ORIENTATION_TAG = 0x0112
_PILLOW_PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "BMP": "Bmp", "TIFF": "Tiff", "WebP": "WebP"}


class Opened(NamedTuple):
    """A file whose header has been read."""

    shape: tuple[int, int]  # height and width as displayed
    orientation: int  # EXIF's, from 1 to 8
    # Takes the least long side wanted, or 0 for the full size. Only JPEG can make use of it.
    decode: Callable[[int], np.ndarray]
    bytes_per_pixel: int  # at the peak of decoding


def image_format(data: bytes) -> str | None:
    if data[128:132] == b"DICM":  # first, since its preamble may be a TIFF header
        return "DICOM"
    if data.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if data.startswith(b"BM") and data[15:18] == b"\0\0\0":
        return "BMP"
    if data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "TIFF"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "WebP"
    return None


@contextmanager
def decoder_errors(data: bytes) -> Iterator[str]:
    """Yield the format. Decoders raise all kinds of errors on bad bytes: each means the same."""
    kind = image_format(data)
    if kind is None:
        raise ImageError(
            "not a JPEG, PNG, BMP, TIFF, WebP or DICOM file" if data else "the file is empty"
        )
    try:
        yield kind
    except ImageError:
        raise
    except MemoryError as error:
        raise ImageError("not enough memory to decode it; try fewer workers") from error
    except Exception as error:
        raise ImageError(f"truncated or corrupt {kind}: {error}") from error


def open_picture(data: bytes, kind: str) -> Opened:
    """Any format but DICOM, which builds on these."""
    if kind == "JPEG":
        return open_jpeg(data)
    to_array = {"PNG": _png_rgb, "TIFF": _tiff_rgb}.get(kind)
    return open_with_pillow(data, kind, partial(to_array, data) if to_array else _pillow_rgb)


def as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Grey or colour, 8 or 16 bits, with or without alpha, as 8-bit RGB."""
    if pixels.dtype.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] < 3:
        return np.repeat(pixels[..., :1], 3, axis=2)
    return np.ascontiguousarray(pixels[..., :3])


def open_jpeg(data: bytes) -> Opened:
    orientation, frame = _jpeg_marks(data)
    if len(frame) >= _FRAME.size:
        marker, height, width, channels = _FRAME.unpack_from(frame)
        progressive, inks = marker == 0xC2, channels == 4
    else:  # an odd header: the decoder reads it, or says what is wrong
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        progressive, inks = True, colours in ("CMYK", "YCCK")

    def decode(long_side: int) -> np.ndarray:
        least = {"min_width" if width >= height else "min_height": long_side}
        pixels = _decode_jpeg(data, colorspace="CMYK" if inks else "RGB", **least)
        return orient(_from_inks(pixels) if inks else pixels, orientation)

    shape = displayed_shape((height, width), orientation)
    peak = 16 if inks else 9 if progressive or orientation > 1 else 3
    return Opened(shape, orientation, decode, peak)


def _from_inks(inverted: np.ndarray) -> np.ndarray:
    """Pillow's conversion, which a CMYK TIFF gets too. simplejpeg's own is a level higher."""
    from PIL import Image

    size = (inverted.shape[1], inverted.shape[0])
    return _pillow_rgb(Image.frombytes("CMYK", size, inverted.data, "raw", "CMYK;I"))


def _decode_jpeg(data: bytes, **options: Any) -> np.ndarray:
    try:
        return simplejpeg.decode_jpeg(data, strict=True, **options)
    except ValueError:
        # Some cameras put zeros before the end marker. Up to two may belong to the image.
        body, end, _ = data.rpartition(b"\0\xff\xd9")
        if not end:
            raise
        for zeros in range(3):
            try:
                trimmed = body.rstrip(b"\0") + b"\0" * zeros + b"\xff\xd9"
                return simplejpeg.decode_jpeg(trimmed, strict=True, **options)
            except ValueError:
                continue
        raise


def _jpeg_marks(data: bytes) -> tuple[int, bytes]:
    """Its orientation and frame header. A library would parse far more, and let go of the GIL."""
    at, orientation, frame = 2, 0, b""
    while at + 4 <= len(data) and data[at] == 0xFF and (marker := data[at + 1]) != 0xDA:
        end = at + 1 if marker == 0xFF else at + 2 + (data[at + 2] << 8 | data[at + 3])
        if marker == 0xE1 and not orientation and data.startswith(b"Exif\0", at + 4):
            orientation = _exif_orientation(data[at + 10 : end])
        if marker in (0xC0, 0xC1, 0xC2) and not frame:
            frame = data[at:end]
        at = end
    return orientation or 1, frame


def _exif_orientation(block: bytes) -> int:
    from PIL import Image

    exif = Image.Exif()
    try:
        exif.load(block)
        return _known_orientation(exif.get(_ORIENTATION_TAG))
    except Exception:  # viewers show the pixels as stored when the EXIF block is unreadable
        return 1


def _known_orientation(tag: Any) -> int:
    return int(tag) if tag in range(1, 9) else 1


def open_with_pillow(data: bytes, kind: str, to_array: Callable[[Any], np.ndarray]) -> Opened:
    plugin = _PILLOW_PLUGINS[kind]
    reader = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    if kind == "PNG":
        reader(io.BytesIO(data)).verify()  # decoding alone does not look at the checksums
    image = reader(io.BytesIO(data))
    if kind == "TIFF":  # the one format that Pillow turns by itself
        orientation, to_apply = _known_orientation(image.getexif().get(_ORIENTATION_TAG)), 1
    else:
        orientation = to_apply = _exif_orientation(image.info.get("exif", b""))
    shape = displayed_shape((image.height, image.width), to_apply)

    def decode(_long_side: int) -> np.ndarray:
        pixels = to_array(image)
        image.close()
        return orient(pixels, to_apply)

    return Opened(shape, orientation, decode, 12)


def _png_rgb(data: bytes, image: Any) -> np.ndarray:
    pixels = _pillow_rgb(image)
    # Pillow leaves missing rows black, where libpng objects.
    if not pixels[-1].any() and cv2.imdecode(np.frombuffer(data, np.uint8), 0) is None:
        raise ValueError("its last rows are missing")
    return pixels


def _tiff_rgb(data: bytes, image: Any) -> np.ndarray:
    from PIL import Image

    tags = image.tag_v2.named()
    wide = max(tags.get("BitsPerSample", (1,))) > 8
    if wide and tags.get("PlanarConfiguration") == 2 and len(image.getbands()) > 1:
        raise ImageError("16-bit TIFF in separate planes is not read; save it interleaved")
    if image.info.get("compression") == "jpeg":  # libtiff fills a damaged piece in silence
        piece = "Tile" if "TileOffsets" in tags else "Strip"
        tables = tags.get("JPEGTables", b"\xff\xd8\xff\xd9")[:-2]
        for at, size in zip(tags[f"{piece}Offsets"], tags[f"{piece}ByteCounts"], strict=True):
            _decode_jpeg(tables + data[at + 2 : at + size])
    # With its memory given, Pillow does not apply its own limit, which is below ours.
    image.im = Image.new(image.mode, (tags["ImageWidth"], tags["ImageLength"]), None).im
    pixels = _pillow_rgb(image)
    return ~pixels if wide and tags.get("PhotometricInterpretation") == 0 else pixels


def _pillow_rgb(image: Any) -> np.ndarray:
    if image.mode in ("F", "I"):
        raise ImageError("its pixels are floats or signed numbers; save it with 8 or 16 bits")
    image.info.pop("transparency", None)
    as_stored = image.mode in ("RGB", "RGBA", "L") or image.mode.startswith("I;16")
    image.load()
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    # In strips, since Pillow's way to NumPy holds two more copies of what it is given.
    rows = _STRIP_PIXELS // image.width + 1
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = as_rgb(np.asarray(strip if as_stored else strip.convert("RGB")))
    return pixels
