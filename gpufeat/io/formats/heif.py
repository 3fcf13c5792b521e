"""AVIF and HEIC, which share a container."""

import math
import re
import struct

import numpy as np
from PIL import Image

from gpufeat.errors import install_command
from gpufeat.io.formats.depth import as_rgb
from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import opened_in_colour, read_header, rgb_of
from gpufeat.io.formats.profiles import conversion, profile_of_code_points
from gpufeat.io.limits import ImageError

_CODE_POINTS = re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL)


def open_avif(data: bytes) -> Opened:
    image = read_header(data, "AVIF")
    if "icc_profile" not in image.info and (named := _CODE_POINTS.search(data)):
        image.info["icc_profile"] = profile_of_code_points(ord(named[1]), ord(named[2]))
    return opened_in_colour(image, _avif_rgb)


def _avif_rgb(image: Image.Image) -> np.ndarray:
    """Pillow's limit for AVIF is half of its usual one, and it reports an excess as damage."""
    try:
        return rgb_of(image)
    except RuntimeError as error:
        if image.width * image.height > (Image.MAX_IMAGE_PIXELS or math.inf) / 2:
            raise Image.DecompressionBombError from error
        raise


def open_heic(data: bytes) -> Opened:
    """Open the primary image, which libheif turns itself, so that EXIF is not applied."""
    try:
        import pillow_heif
    except ImportError as error:
        raise ImageError(f"HEIC needs pillow-heif: {install_command('heic')}") from error

    _check_whole(data)
    image = pillow_heif.open_heif(data)
    profile, named = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if named and not profile:
        profile = profile_of_code_points(
            named["color_primaries"], named["transfer_characteristics"]
        )
    return Opened(image.size[::-1], 1, lambda _: as_rgb(np.array(image)), 12, conversion(profile))


def _check_whole(data: bytes) -> None:
    """Raise if the file is cut short, since libheif would fill in the rest in silence."""
    at = 0
    while at + 16 <= len(data):
        size, name, large_size = struct.unpack_from(">I4sQ", data, at)
        at += (large_size if size == 1 else size) or len(data) - at
        if name == b"mdat" and at > len(data):  # phones append data that is no box
            raise ValueError("its end is missing")
