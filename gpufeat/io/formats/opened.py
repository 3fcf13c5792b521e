"""What every format's reader gives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Bytes = bytes | memoryview
Conversion = Callable[[np.ndarray], np.ndarray]


def unchanged(pixels: np.ndarray) -> np.ndarray:
    return pixels


class Opened(NamedTuple):
    """A file whose header has been read."""

    shape: tuple[int, int]  # height and width as displayed
    orientation: int  # EXIF's, from 1 to 8
    # Takes the least long side wanted, or 0 for the full size. Only JPEG can make use of it.
    # Gives three channels in the file's own colours, or four inks if a profile describes them.
    decode: Callable[[int], np.ndarray]
    bytes_per_pixel: int  # at the peak of decoding
    to_srgb: Conversion = unchanged  # apart from decoding, so that it can follow the scaling
    plain: Bytes | None = None  # a JPEG stream that needs only libjpeg's RGB and the orientation
    patient: str | None = None
