"""A folder of synthetic images with their labels, laid out as a small archive."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from gpufeat.synthetic.lesion import draw_lesion


def write_archive(folder: Path, count: int) -> tuple[Path, Path]:
    """Returns the folder of images and the label file. Image n is drawn from seed n.

    The last five have the faults of real archives, for an audit to find.
    """
    images, labels = folder / "images", folder / "labels.csv"
    images.mkdir(parents=True, exist_ok=True)

    def write(seed: int) -> str:
        (pixels, melanoma), name = _drawn(seed, count - seed), f"synthetic_{seed:03}"
        (images / f"{name}.jpg").write_bytes(simplejpeg.encode_jpeg(pixels, 95))
        return f"{name},{'melanoma' if melanoma else 'nevus'}\n"

    with ThreadPoolExecutor() as pool:
        labels.write_text("id,diagnosis\n" + "".join(pool.map(write, range(count))), "utf-8")
    return images, labels


def _drawn(seed: int, from_end: int) -> tuple[np.ndarray, bool]:
    drawn = draw_lesion(from_end if from_end <= 3 else seed)
    pixels, melanoma = drawn.pixels, drawn.melanoma
    match from_end:
        case 1:  # a mirrored copy of image 1, in the other class
            return cv2.flip(pixels, 1), not melanoma
        case 2:  # a turned copy of image 2
            return cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE), melanoma
        case 3:  # a smaller crop of image 3
            return pixels[20:-20:2, 30:-30:2].copy(), melanoma
        case 4:
            return cv2.GaussianBlur(pixels, (0, 0), 8), melanoma
        case 5:
            return np.full_like(pixels, 6), melanoma
    return pixels, melanoma
