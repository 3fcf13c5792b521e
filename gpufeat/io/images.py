"""From a file or an array to the pixels that are described."""

from typing import Any, NamedTuple

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.formats.depth import as_rgb, bits_in_use
from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import opened_in_colour, rgb_of
from gpufeat.io.geometry import scaled_shape
from gpufeat.io.large_jpeg import shrunk_jpeg
from gpufeat.io.limits import decoding_room
from gpufeat.io.scaling import resize


class Scaled(NamedTuple):
    pixels: Any  # (h, w, 3) uint8 and C-contiguous, unless left to a GPU as in `io/deferred.py`
    shape: tuple[int, int]  # the original's height and width, as displayed
    orientation: int
    patient: str | None = None


def scale_bytes(data: bytes, size: int, fast_decode: bool) -> Scaled:
    with decoder_errors(data) as kind:
        return _scaled(open_image(data, kind), size, fast_decode)


def scale_pillow(image: Any, size: int) -> Scaled:
    """Scale a PIL image, with the orientation and the colour profile in its `info`."""
    wide = image.mode.startswith("I;16")
    to_rgb = (lambda each: as_rgb(np.asarray(each), 16)) if wide else rgb_of
    return _scaled(opened_in_colour(image.copy(), to_rgb), size, fast_decode=False)


def _scaled(opened: Opened, size: int, fast_decode: bool) -> Scaled:
    with decoding_room(opened.shape, opened.bytes_per_pixel):
        target = scaled_shape(opened.shape, size)
        reduced = is_reduced(opened.shape, size, fast_decode)
        pixels = None if reduced else shrunk_jpeg(opened, target)
        if pixels is None:
            pixels = opened.to_srgb(resize(opened.decode(size if reduced else 0), target))
    return Scaled(pixels, opened.shape, opened.orientation, opened.patient)


def is_reduced(shape: tuple[int, int], size: int, fast_decode: bool) -> bool:
    """Whether the library's decoder is to do some of the shrinking."""
    return fast_decode and 0 < size < max(shape)


def check_array(array: np.ndarray, name: str, any_numbers: bool) -> None:
    if len(array.shape) not in (2, 3) or (*array.shape, 1)[2] > 4 or not array.size:
        raise GpufeatError(
            f"{name} has shape {array.shape}. Pass (height, width, 3) or (height, width). "
            "If its channels come first, use .transpose(1, 2, 0)."
        )
    if not any_numbers and (array.dtype.kind != "u" or array.dtype.itemsize > 2):
        raise GpufeatError(
            f"{name} is of {array.dtype}. Bring it to 0–255 and use .astype('uint8')."
        )
    if not any_numbers and array.dtype.itemsize == 2 and (bits := bits_in_use(array)):
        raise GpufeatError(
            f"{name} is of uint16 but fills only {bits} bits, so it would be read as nearly black. "
            "Bring it to 0–255 and use .astype('uint8'): for 12 bits, `>> 4` does that."
        )


def scale_array(pixels: np.ndarray, size: int) -> Scaled:
    shape = (pixels.shape[0], pixels.shape[1])
    target = scaled_shape(shape, size)
    return Scaled(resize(as_rgb(pixels), target), shape, 1)


def on_host(array: Any) -> np.ndarray:
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)
