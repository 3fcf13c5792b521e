"""Reading a lesion mask, however it was saved, and fitting it to its image."""

from typing import Any

import cv2
import numpy as np

from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import PLUGINS, opened_as_stored, read_header
from gpufeat.io.geometry import orient, resize_mask
from gpufeat.io.images import Scaled
from gpufeat.io.limits import ImageError, decoding_room
from gpufeat.io.mask_frames import fitting_frame
from gpufeat.io.mask_tones import brighter_tone, check_is_lesion
from gpufeat.io.saved_masks import label_in

_ASPECT_TOLERANCE = 0.01
_DRAWN_TONES = 4
_LEAST_FLAT = 0.8  # of the opaque pixels


def decode_mask(data: bytes, image: Scaled) -> np.ndarray:
    """The lesion as booleans, in the shape of the scaled image."""
    with decoder_errors(data) as kind:
        if kind in PLUGINS:
            opened = opened_as_stored(read_header(data, kind), _stored_levels)
        else:
            opened = open_image(data, kind)
        return _fit_opened(opened, image, trusted=bool(label_in(data)))


def fit_pillow_mask(mask: Any, image: Scaled) -> np.ndarray:
    return _fit_opened(opened_as_stored(mask.copy(), _stored_levels), image, trusted=False)


def _fit_opened(mask: Opened, image: Scaled, trusted: bool) -> np.ndarray:
    with decoding_room(mask.shape, mask.bytes_per_pixel):
        return fit_mask(mask.decode(0), image, trusted, turned=mask.orientation != 1)


def fit_mask(
    levels: np.ndarray, image: Scaled, trusted: bool = False, turned: bool = False
) -> np.ndarray:
    """The lesion is the brighter of two tones. One that we saved is `trusted` in any shape.

    A mask that its own EXIF tag has `turned` is in the frame that a viewer shows.
    """
    mask = brighter_tone(_brightness(levels))
    readings = [mask]
    if image.orientation != 1:
        readings.append(orient(mask.view(np.uint8), image.orientation).view(bool))
    readings = [each for each in readings if _same_aspect(each.shape, image.shape)]
    if not readings:
        raise ImageError(
            f"its {mask.shape[1]}×{mask.shape[0]} pixels have another aspect than "
            f"the image's {image.shape[1]}×{image.shape[0]}"
        )
    if not trusted:
        check_is_lesion(mask)
    first, *other = (np.ascontiguousarray(resize_mask(m, image.pixels.shape[:2])) for m in readings)
    if other and not (trusted or turned):
        return fitting_frame(first, other[0], image.pixels, image.orientation)
    return first


def _stored_levels(image: Any) -> np.ndarray:
    """A mask's pixels with all their bits, since 16 bits may hold only 0 and 1."""
    keyed_out = image.mode == "RGB" and "transparency" in image.info
    if image.mode == "1":
        image = image.convert("L")
    elif (image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I")) or keyed_out:
        image = image.convert("RGBA")
    pixels = np.asarray(image)
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _brightness(levels: np.ndarray) -> np.ndarray:
    if levels.ndim == 2:
        return levels
    colours = levels if levels.dtype == np.uint8 else levels.astype(np.float32)
    channels = levels.shape[2]
    grey = levels[..., 0] if channels < 3 else cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    if channels % 2 or not np.ptp(alpha := colours[..., -1]):
        return grey
    opaque = grey[alpha == alpha.max()]
    return grey * alpha.astype(np.float32) if _is_drawing(opaque) else alpha


def _is_drawing(opaque: np.ndarray) -> bool:
    """True if the opaque pixels have a few flat tones, and not one or a photograph's many."""
    counts = np.sort(np.unique(opaque, return_counts=True)[1])[::-1]
    return len(counts) > 1 and int(counts[:_DRAWN_TONES].sum()) > _LEAST_FLAT * opaque.size


def _same_aspect(mask: tuple[int, ...], image: tuple[int, int]) -> bool:
    """True if the aspect ratios are equal but for rounding each side to whole pixels."""
    across, down = mask[1] * image[0], mask[0] * image[1]
    return abs(across - down) <= max(_ASPECT_TOLERANCE * across, max(mask), max(image))
