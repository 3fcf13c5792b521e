"""Small drawn images that between them lead through every kernel."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.synthetic import draw_lesion

SIZE = 160  # the long side to scale them to: some shrink, some grow and some stay

_SAMPLING = cv2.IMWRITE_JPEG_SAMPLING_FACTOR
_JPEG_OPTIONS = (
    [_SAMPLING, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420],
    [_SAMPLING, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444],
    [_SAMPLING, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422, cv2.IMWRITE_JPEG_RST_INTERVAL, 3],
    [_SAMPLING, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440],
)
LAYOUTS = len(_JPEG_OPTIONS) + 2  # with a grey JPEG and a PNG


def sample_image(number: int) -> NDArray[np.uint8]:
    shape = ((120, SIZE), (151, 203), (110, 147))[number % 3]
    return draw_lesion(number, shape, hairs=6, vignette=number % 2 == 1).pixels


def write_sample_files(folder: Path, count: int = LAYOUTS) -> list[Path]:
    """The layouts take turns."""
    paths = []
    for number in range(count):
        pixels, layout = sample_image(number)[..., ::-1], number % LAYOUTS
        if layout < len(_JPEG_OPTIONS):
            suffix, options = ".jpg", _JPEG_OPTIONS[layout]
        elif layout == len(_JPEG_OPTIONS):
            suffix, options, pixels = ".jpg", [], pixels[..., 1]
        else:
            suffix, options = ".png", []
        paths.append(folder / f"sample_{number:02}{suffix}")
        paths[-1].write_bytes(cv2.imencode(suffix, pixels, options)[1].tobytes())
    return paths
