"""PNG."""

import struct
from typing import Any

import cv2
import numpy as np

from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import opened_in_colour, read_header, rgb_of, wide_rgb_of
from gpufeat.io.formats.profiles import profile_of_code_points
from gpufeat.io.limits import ImageError


def open_png(data: bytes) -> Opened:
    image, chunks = read_header(data, "PNG"), _header_chunks(data)
    if b"iCCP" in chunks and image.info.get("icc_profile") is None:
        raise ImageError("its colour profile is damaged, so its colours are unknown")
    if b"cICP" in chunks and b"iCCP" not in chunks:
        image.info["icc_profile"] = profile_of_code_points(*chunks[b"cICP"][:2])
    wide, stated_bits = chunks[b"IHDR"][8] == 16, chunks.get(b"sBIT", [16])[0]

    def to_rgb(image: Any) -> np.ndarray:
        pixels = wide_rgb_of(image, data, stated_bits) if wide else rgb_of(image)
        # Pillow leaves missing rows black, where libpng objects.
        if not pixels[-1].any() and cv2.imdecode(np.frombuffer(data, np.uint8), 0) is None:
            raise ValueError("its last rows are missing")
        return pixels

    return opened_in_colour(image, to_rgb)


def _header_chunks(data: bytes) -> dict[bytes, bytes]:
    """The chunks before the pixels. Pillow ignores those for depth and colour space."""
    chunks, at = {}, 8
    while (head := struct.unpack_from(">I4s", data, at))[1] != b"IDAT":
        chunks[head[1]] = data[at + 8 : at + 8 + head[0]]
        at += head[0] + 12
    return chunks
