"""Turning images, their scaled shapes, and scaling masks. A shape is (height, width)."""

import cv2
import numpy as np

from gpufeat.io.limits import ImageError
from gpufeat.settings import MAX_PIXELS, MAX_SIDE, MIN_SIDE

# After any transposition, each EXIF orientation is one of OpenCV's flips.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def displayed_shape(stored: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (stored[1], stored[0]) if orientation >= 5 else stored


def mirrored_axes(orientation: int) -> tuple[bool, bool]:
    """Whether the displayed rows, and the columns, run against the stored order."""
    flip = _FLIPS.get(orientation)
    return flip in (0, -1), flip in (1, -1)


def orient(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """From the stored frame to the displayed one."""
    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def scaled_shape(shape: tuple[int, int], size: int) -> tuple[int, int]:
    """The shape whose long side is `size`, or ImageError if it cannot be described."""
    height, width = shape
    if min(shape) < MIN_SIDE:
        raise ImageError(f"{width}×{height} pixels is too small: a side is under {MIN_SIDE} pixels")
    if not size:
        if max(shape) > MAX_SIDE or height * width > MAX_PIXELS:
            raise ImageError(
                f"{width}×{height} pixels is past the limit for an unscaled image "
                f"({MAX_PIXELS // 10**6} megapixels, {MAX_SIDE} a side); give a size"
            )
        return shape
    long = max(shape)
    height, width = (
        (2 * height * size + long) // (2 * long),
        (2 * width * size + long) // (2 * long),
    )
    if min(height, width) < MIN_SIDE:
        raise ImageError(
            f"{width}×{height} pixels after scaling is too small: a side is under "
            f"{MIN_SIDE} pixels; give a larger size"
        )
    return height, width


def resize_mask(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Scale by the nearest pixel, so that enlarging and shrinking again changes nothing."""
    if mask.shape == shape:
        return mask
    # Integer arithmetic picks the pixel under each centre, where OpenCV's nearest can be one off.
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(shape, mask.shape, strict=True)
    )
    if shape[0] < mask.shape[0]:
        return mask.take(rows, axis=0).take(columns, axis=1)
    return mask.take(columns, axis=1).take(rows, axis=0)
