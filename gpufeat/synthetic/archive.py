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


def _mottled(pixels: np.ndarray, seed: int) -> np.ndarray:
    """Real skin has an uneven tone of its own. Without one, different drawings can match."""
    coarse = np.random.default_rng([seed, 1]).standard_normal((15, 20), np.float32)
    tone = np.exp(0.05 * cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC))
    return np.minimum(pixels * tone[..., None], 255).astype(np.uint8)


def _drawn(seed: int, from_end: int) -> tuple[np.ndarray, bool]:
    seed = from_end if from_end <= 3 else seed
    drawn = draw_lesion(seed)
    pixels, melanoma = _mottled(drawn.pixels, seed), drawn.melanoma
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
