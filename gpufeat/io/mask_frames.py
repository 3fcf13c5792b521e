"""Whether a mask was drawn on an image as it is stored, or as its EXIF orientation turns it.

Tools differ in that, and after a half turn or a mirroring the mask's shape does not tell.
"""

import cv2
import numpy as np

from gpufeat.io.geometry import resize_mask
from gpufeat.io.limits import ImageError

_SIDE = 128
_BAND = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
_LEAST_CONTRAST, _LEAST_RATIO = 0.2, 2
_SAME_OUTLINE = 0.95  # Dice


def fitting_frame(
    displayed: np.ndarray, turned: np.ndarray, pixels: np.ndarray, orientation: int
) -> np.ndarray:
    """The one of a mask's two readings whose outline clearly follows an edge in the image."""
    if isinstance(pixels, np.ndarray):  # for a file that is left to a GPU, the host then decides
        scale = _SIDE / max(displayed.shape)
        height, width = (max(round(side * scale), 1) for side in displayed.shape)
        small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        readings = displayed, turned
        contrasts = [_contrast(resize_mask(mask, (height, width)), small) for mask in readings]
        if max(contrasts) > max(_LEAST_CONTRAST, _LEAST_RATIO * min(contrasts)):
            return readings[np.argmax(contrasts)]
        if (displayed & turned).sum() >= _SAME_OUTLINE * displayed.sum():
            return displayed
    raise ImageError(
        f"the image has EXIF orientation {orientation}, and whether the mask was drawn before or "
        "after that turn cannot be told; save the image as it looked when the mask was drawn, "
        "without its orientation tag"
    )


def _contrast(mask: np.ndarray, pixels: np.ndarray) -> float:
    """Fisher's criterion for the colours just inside and just outside the outline."""
    levels = mask.astype(np.uint8)
    inside = pixels[levels > cv2.erode(levels, _BAND)]
    outside = pixels[levels < cv2.dilate(levels, _BAND)]
    if not (len(inside) and len(outside)):
        return 0
    spread = inside.var(axis=0).sum() + outside.var(axis=0).sum() + 1
    return float(np.square(inside.mean(axis=0) - outside.mean(axis=0)).sum() / spread)
