"""Pictures that are no dermoscopy, by kind. The photographs come with scikit-image and -learn."""

from collections.abc import Iterator

import cv2
import numpy as np
from skimage import data
from sklearn.datasets import load_sample_images

_COLOUR = "astronaut chelsea coffee hubble_deep_field immunohistochemistry retina rocket"
_GREY = "brick camera cell clock coins grass gravel moon"
_SHAPE = 450, 600, 3


def other_pictures(lesions: list[np.ndarray], seed: int = 0) -> dict[str, list[np.ndarray]]:
    """`lesions` are dermoscopy, which is turned grey."""
    draw = np.random.default_rng(seed)
    photographs = [*load_sample_images().images, data.stereo_motorcycle()[0]]
    photographs += [getattr(data, name)() for name in _COLOUR.split()]
    tones = [(0, 0, 0), (255, 255, 255), (128, 128, 128), (220, 170, 150), (40, 90, 200)]
    plain = [np.full(_SHAPE, tone, np.uint8) for tone in tones]
    return {
        "blank": plain + [_noisy(each, 2, draw) for each in plain],
        "noise": [
            *(_noisy(each, 40, draw) for each in plain),
            *(draw.integers(256, size=(450 // n, 600 // n, 3), dtype=np.uint8) for n in (1, 2, 5)),
        ],
        "text": [data.page(), data.text(), *(_page(draw) for _ in range(8))],
        "screenshot": [_screenshot(draw, photographs[n]) for n in range(10)],
        "photograph": [view for each in photographs for view in _views(each)],
        "grey photograph": [getattr(data, name)() for name in _GREY.split()],
        "grey dermoscopy": [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in lesions],
    }


def _noisy(pixels: np.ndarray, sd: float, draw: np.random.Generator) -> np.ndarray:
    return np.clip(draw.normal(pixels, sd), 0, 255).astype(np.uint8)


def _views(pixels: np.ndarray) -> Iterator[np.ndarray]:
    height, width = pixels.shape[:2]
    yield pixels
    yield pixels[height // 5 : -height // 5, width // 5 : -width // 5].copy()


def _write(pixels: np.ndarray, colour: list[int], draw: np.random.Generator) -> None:
    step = int(draw.integers(22, 44))
    for y in range(2 * step, len(pixels) - step, step):
        words = (draw.integers(97, 123, draw.integers(2, 9), np.uint8) for _ in range(30))
        line = " ".join(word.tobytes().decode() for word in words)[: draw.integers(30, 120)]
        cv2.putText(pixels, line, (step, y), 0, step / 45, colour, 1, cv2.LINE_AA)


def _page(draw: np.random.Generator) -> np.ndarray:
    """On white or tinted paper, photographed under a lamp."""
    paper = draw.choice([(255, 255, 255), (240, 228, 205), (225, 205, 185)])
    pixels = np.full((1100, 850, 3), paper, np.uint8)
    _write(pixels, draw.integers(70, size=3).tolist(), draw)
    return _noisy(pixels * np.linspace(1, draw.uniform(0.7, 1), 850)[:, None], 2, draw)


def _screenshot(draw: np.random.Generator, photograph: np.ndarray) -> np.ndarray:
    ground = draw.choice([250, 235, 30])
    pixels = np.full((900, 1440, 3), ground, np.uint8)
    for _ in range(draw.integers(2, 7)):
        x, y = draw.integers(1000), draw.integers(600)
        window = pixels[y : y + draw.integers(200, 600), x : x + draw.integers(300, 800)]
        window[:], window[:30] = ground + draw.integers(-25, 5), draw.integers(256, size=3)
        _write(window, [255 - int(ground)] * 3, draw)
    if draw.random() < 0.5:
        pixels[300:600, 500:900] = cv2.resize(photograph, (400, 300))
    return pixels
