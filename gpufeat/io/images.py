"""From a file or an array to the pixels that are described."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io.decode import Opened, as_rgb, decoder_errors, open_picture
from gpufeat.io.dicom import open_dicom
from gpufeat.io.geometry import scaled_shape
from gpufeat.io.limits import decoding_room
from gpufeat.io.scaling import resize
from gpufeat.io.sources import Source


class Scaled(NamedTuple):
    pixels: np.ndarray  # (h, w, 3) uint8, C-contiguous
    shape: tuple[int, int]  # the original's height and width, as displayed
    orientation: int


def load_pixels(
    path: str | PathLike[str], size: int = 600, fast_decode: bool = False
) -> np.ndarray:
    """Read, decode, orient and scale one file. Raises ImageError with a failed row's reason."""
    return scale_bytes(Source.of_file(path).read(), size, fast_decode).pixels


def open_image(data: bytes, kind: str) -> Opened:
    return open_dicom(data) if kind == "DICOM" else open_picture(data, kind)


def scale_bytes(data: bytes, size: int, fast_decode: bool) -> Scaled:
    with decoder_errors(data) as kind:
        opened = open_image(data, kind)
        with decoding_room(opened.shape, opened.bytes_per_pixel):
            target = scaled_shape(opened.shape, size)
            reduced = fast_decode and size < max(opened.shape)
            pixels = resize(opened.decode(size if reduced else 0), target)
    return Scaled(pixels, opened.shape, opened.orientation)


def check_array(array: np.ndarray, name: str, any_numbers: bool) -> None:
    if array.ndim not in (2, 3) or np.atleast_3d(array).shape[2] > 4 or not array.size:
        raise GpufeatError(
            f"{name} has shape {array.shape}. Pass (height, width, 3) or (height, width)."
        )
    if not any_numbers and (array.dtype.kind != "u" or array.dtype.itemsize > 2):
        raise GpufeatError(
            f"{name} is of {array.dtype}. Bring it to 0–255 and use .astype('uint8')."
        )
    if not any_numbers and array.dtype.itemsize == 2 and 0 < array.max() < 256:
        raise GpufeatError(
            f"{name} is of uint16 but has no value above 255, so it would be read as black. "
            "Use .astype('uint8')."
        )


def scale_array(pixels: np.ndarray, size: int) -> Scaled:
    shape = (pixels.shape[0], pixels.shape[1])
    target = scaled_shape(shape, size)
    return Scaled(resize(as_rgb(pixels), target), shape, 1)


def on_host(array: Any) -> np.ndarray:
    """Scaling is done on the host, so that arrays and files give the same features."""
    return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)
