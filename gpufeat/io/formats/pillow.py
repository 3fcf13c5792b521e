"""What the formats that Pillow reads have in common."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import cv2
import numpy as np

from gpufeat.io.formats.depth import as_rgb, surely_16_bits
from gpufeat.io.formats.exif import ORIENTATION_TAG, exif_orientation, known_orientation
from gpufeat.io.formats.opened import Opened, unchanged
from gpufeat.io.formats.profiles import conversion
from gpufeat.io.geometry import displayed_shape, orient
from gpufeat.io.limits import ImageError

PLUGINS = {"PNG": "Png", "BMP": "Bmp", "TIFF": "Tiff", "WebP": "WebP", "AVIF": "Avif"}

_STRIP_PIXELS = 500_000


def read_header(data: bytes, kind: str) -> Any:
    """Open with the format's own class. `Image.open` is slower, and has a lower size limit."""
    plugin = PLUGINS[kind]
    reader = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    if kind == "PNG":
        reader(io.BytesIO(data)).verify()  # decoding alone does not look at the checksums
    return reader(io.BytesIO(data))


def opened_as_stored(image: Any, to_array: Callable[[Any], np.ndarray]) -> Opened:
    """Open an image turned for display, with no regard to a colour profile."""
    if image.format == "TIFF":  # the one format that Pillow turns by itself
        orientation, to_apply = known_orientation(image.getexif().get(ORIENTATION_TAG)), 1
    else:
        orientation = to_apply = exif_orientation(image.info.get("exif", b""))

    def decode(_long_side: int) -> np.ndarray:
        pixels = to_array(image)
        image.close()
        return orient(pixels, to_apply)

    return Opened(displayed_shape((image.height, image.width), to_apply), orientation, decode, 12)


def opened_in_colour(image: Any, to_rgb: Callable[[Any], np.ndarray]) -> Opened:
    inks = image.mode == "CMYK"
    to_srgb = conversion(image.info.get("icc_profile"), inks)
    to_array = np.asarray if inks and to_srgb is not unchanged else to_rgb
    return opened_as_stored(image, to_array)._replace(to_srgb=to_srgb)


def wide_rgb_of(image: Any, data: bytes, stated_bits: int) -> np.ndarray:
    """Decode the 16-bit samples of an image that was opened from `data` to 8-bit RGB."""
    if image.mode.startswith("I;16"):
        return as_rgb(np.asarray(image), stated_bits)
    page, high = image.tell(), rgb_of(image)
    if image.mode == "CMYK" or (stated_bits == 16 and surely_16_bits(high)):
        return high
    # Of colours Pillow keeps only the high bytes. OpenCV keeps all, but prints warnings.
    image.close()
    del high
    file = np.frombuffer(data, np.uint8)
    _, (samples,) = cv2.imdecodemulti(file, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    return as_rgb(samples[..., 2::-1], stated_bits)


def rgb_of(image: Any) -> np.ndarray:
    if image.mode in ("F", "I"):
        raise ImageError("its pixels are floats or signed numbers; save it with 8 or 16 bits")
    image.info.pop("transparency", None)
    as_stored = image.mode in ("RGB", "RGBA", "L")
    image.load()
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    # In strips, since Pillow's way to NumPy holds two more copies of what it is given.
    rows = _STRIP_PIXELS // image.width + 1
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = as_rgb(np.asarray(strip if as_stored else strip.convert("RGB")))
    return pixels
