"""A folder of synthetic images with their labels, laid out as a small archive."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from gpufeat.synthetic.lesion import SyntheticImage, draw_lesion


def write_archive(folder: Path, count: int) -> tuple[Path, Path]:
    """Returns the folder of images and the label file. Image n is drawn from seed n.

    The last five have the faults of real archives, for an audit to find.
    """
    images, labels = folder / "images", folder / "labels.csv"
    images.mkdir(parents=True, exist_ok=True)

    def write(seed: int) -> str:
        drawn, name = _drawn(seed, count - seed), f"synthetic_{seed:03}"
        (images / f"{name}.jpg").write_bytes(simplejpeg.encode_jpeg(drawn.pixels, 95))
        return f"{name},{'melanoma' if drawn.melanoma else 'nevus'}\n"

    with ThreadPoolExecutor() as pool:
        labels.write_text("id,diagnosis\n" + "".join(pool.map(write, range(count))), "utf-8")
    return images, labels


def _drawn(seed: int, from_end: int) -> SyntheticImage:
    drawn = draw_lesion(from_end if from_end <= 3 else seed)
    match from_end:
        case 1:  # a mirrored copy of image 1, in the other class
            return replace(drawn, pixels=cv2.flip(drawn.pixels, 1), melanoma=not drawn.melanoma)
        case 2:  # a turned copy of image 2
            return replace(drawn, pixels=cv2.rotate(drawn.pixels, cv2.ROTATE_90_CLOCKWISE))
        case 3:  # a smaller copy of image 3
            return replace(drawn, pixels=np.ascontiguousarray(drawn.pixels[20:-20:2, 30:-30:2]))
        case 4:
            return replace(drawn, pixels=cv2.GaussianBlur(drawn.pixels, (0, 0), 8))
        case 5:
            return replace(drawn, pixels=np.full_like(drawn.pixels, 6))
    return drawn
