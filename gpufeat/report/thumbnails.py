"""Small pictures of a table's images, where the files are still at hand."""

import cv2
import numpy as np
import simplejpeg

from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import content_hash
from gpufeat.io.walk import locate

_LONG_SIDE = 320


def thumbnail(path: str, expected_hash: str, long_side: int = _LONG_SIDE) -> bytes | None:
    """A JPEG without metadata, or None if the file is gone or is no longer the one described."""
    try:
        data = locate(path).read()
        if content_hash(data) != expected_hash:
            return None
        return as_thumbnail(scale_bytes(data, long_side, True).pixels, long_side)
    except ImageError:
        return None


def as_thumbnail(pixels: np.ndarray, long_side: int) -> bytes:
    if (scale := long_side / max(pixels.shape[:2])) < 1:
        size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
        while min(pixels.shape[1] / size[0], pixels.shape[0] / size[1]) >= 2:
            # Halving has a fast path in OpenCV, and averaging over other areas has none.
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    return simplejpeg.encode_jpeg(pixels, quality=80, colorsubsampling="420")
