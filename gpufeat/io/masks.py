"""Reading a lesion mask, however it was saved, and fitting it to its image."""

from typing import Any

import cv2
import numpy as np

from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.formats.pillow import PLUGINS, opened_as_stored, read_header
from gpufeat.io.geometry import displayed_shape, orient, resize_mask
from gpufeat.io.images import Scaled
from gpufeat.io.limits import ImageError, decoding_room
from gpufeat.io.mask_tones import brighter_tone, check_is_lesion
from gpufeat.io.saved_masks import label_in

_ASPECT_TOLERANCE = 0.01


def decode_mask(data: bytes, image: Scaled) -> np.ndarray:
    """The lesion as booleans, in the shape of the scaled image."""
    with decoder_errors(data) as kind:
        if kind in PLUGINS:
            opened = opened_as_stored(read_header(data, kind), _stored_levels)
        else:
            opened = open_image(data, kind)
        with decoding_room(opened.shape, opened.bytes_per_pixel):
            return fit_mask(opened.decode(0), image, trusted=bool(label_in(data)))


def fit_mask(levels: np.ndarray, image: Scaled, trusted: bool = False) -> np.ndarray:
    """The lesion is the brighter of two tones. One that we saved is `trusted` in any shape."""
    mask = brighter_tone(_brightness(levels))
    if not _same_aspect(mask.shape, image.shape):
        if not _same_aspect(displayed_shape(mask.shape, image.orientation), image.shape):
            raise ImageError(
                f"its {mask.shape[1]}×{mask.shape[0]} pixels have another aspect than "
                f"the image's {image.shape[1]}×{image.shape[0]}"
            )
        mask = orient(mask.view(np.uint8), image.orientation).view(bool)
    if not trusted:
        check_is_lesion(mask)
    return np.ascontiguousarray(resize_mask(mask, image.pixels.shape[:2]))


def _stored_levels(image: Any) -> np.ndarray:
    """All the bits, since a 16-bit mask may hold only 0 and 1; a palette's colours, not indices."""
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA")
    pixels = np.asarray(image)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _brightness(levels: np.ndarray) -> np.ndarray:
    if levels.ndim == 2:
        return levels
    if levels.shape[2] < 3:
        return levels[..., 0]
    colours = levels if levels.dtype == np.uint8 else levels.astype(np.float32)
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    if levels.shape[2] == 4 and np.ptp(alpha := colours[..., 3]):
        # A cut-out of one colour on a clear ground is drawn by its alpha alone.
        visible = grey[alpha > 0]
        return alpha if visible.min() == visible.max() else grey * alpha.astype(np.float32)
    return grey


def _same_aspect(mask: tuple[int, ...], image: tuple[int, int]) -> bool:
    """Equal but for rounding each side to whole pixels."""
    across, down = mask[1] * image[0], mask[0] * image[1]
    return abs(across - down) <= max(_ASPECT_TOLERANCE * across, max(mask), max(image))
