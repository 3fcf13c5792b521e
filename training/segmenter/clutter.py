"""Things that are no lesion, drawn over a training picture in place."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpufeat.backends.stack import THUMBNAIL

Picture = NDArray[np.float32]  # (THUMBNAIL, THUMBNAIL, 3), from 0 to 255
Mask = NDArray[np.uint8]  # (THUMBNAIL, THUMBNAIL), from 0 to 255

INKS = [(95, 60, 150), (130, 85, 170), (150, 70, 160), (70, 40, 120), (50, 60, 140)]
INKS += [(70, 110, 170), (40, 90, 110), (45, 40, 60)]
STICKERS = [(40, 110, 200), (90, 170, 220), (60, 160, 90), (235, 215, 60), (240, 130, 40)]
STICKERS += [(210, 45, 50), (240, 240, 235), (170, 200, 70), (30, 30, 35)]


def noise(rng: Generator, cells: int) -> NDArray[np.float32]:
    """A smooth field over a thumbnail, with an SD near 1."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_CUBIC)


def ink(picture: Picture, lesion: Mask, rng: Generator) -> None:
    """Dots, arcs and strokes of a skin marker around the lesion."""
    marks, (left, top, width, height) = _blank(), cv2.boundingRect(lesion)
    centre = (left + width // 2, top + height // 2) if width else (THUMBNAIL // 2,) * 2
    count, sweep = rng.integers(1, 8), float(rng.choice([3, 3, 15, 40, 90]))
    thickness, gap = int(rng.integers(3, 15)), rng.uniform(4, 32)
    for angle in rng.uniform(0, 360) + 360 * np.arange(count) / count + rng.normal(0, 10, count):
        axes = [int(side / 2 + gap * rng.uniform(0.8, 1.3)) for side in (width, height)]
        cv2.ellipse(marks, centre, axes, 0, angle, angle + sweep, 255, thickness)
    cover = _cover(cv2.subtract(marks, lesion), rng.uniform(0.8, 2.6))
    grain = rng.uniform(0.5, 1.1) + rng.uniform(0.05, 0.3) * noise(rng, int(rng.integers(8, 48)))
    _paint(picture, cover * grain.clip(0, 1), _one_of(INKS, rng))


def ruler(picture: Picture, _lesion: Mask, rng: Generator) -> None:
    marks, base, length = _blank(), int(rng.integers(88, 122)), int(rng.integers(3, 11))
    start, thickness = int(rng.integers(0, 45)), int(rng.integers(1, 3))
    for tick, x in enumerate(range(start, THUMBNAIL - start, rng.integers(2, 10))):
        cv2.line(marks, (x, base), (x, base + length * (1 if tick % 5 else 2)), 255, thickness)
    if rng.random() < 0.5:
        cv2.line(marks, (start, base), (THUMBNAIL - start, base), 255, thickness)
    turn = cv2.getRotationMatrix2D((THUMBNAIL / 2,) * 2, rng.uniform(0, 360), 1)
    cover = _cover(cv2.warpAffine(marks, turn, marks.shape), 0.6) * rng.uniform(0.3, 0.95)
    _paint(picture, cover, (25, 22, 25) if rng.random() < 0.85 else (245, 245, 245))


def stickers(picture: Picture, lesion: Mask, rng: Generator) -> None:
    """One or two large discs that reach in from the edge."""
    gaps = cv2.distanceTransform((lesion < 128).view(np.uint8), cv2.DIST_L2, 3)
    for angle in rng.uniform(0, 2 * np.pi) + np.pi * np.arange(rng.integers(1, 3)):
        way = rng.uniform(0.42, 0.68) * np.array([np.cos(angle), np.sin(angle)])
        x, y = (THUMBNAIL * (0.5 + way)).astype(int).tolist()
        radius = min(rng.uniform(18, 52), gaps[min(max(y, 0), 127), min(max(x, 0), 127)])
        axes = int(radius * rng.uniform(0.7, 1)), int(radius)
        disc = cv2.ellipse(_blank(), (x, y), axes, rng.uniform(0, 180), 0, 360, 255, -1)
        _paint(picture, _cover(disc, rng.uniform(0.6, 1.8)), _one_of(STICKERS, rng))


def bubbles(picture: Picture, _lesion: Mask, rng: Generator) -> None:
    rims, glints = _blank(), _blank()
    for _ in range(rng.integers(2, 15)):
        centre, radius = rng.integers(0, THUMBNAIL, 2).tolist(), int(1 + rng.exponential(3.5))
        cv2.circle(rims, centre, radius + 1, 255)
        cv2.circle(glints, centre, radius, 255)
    _paint(picture, _cover(rims, 0.5) * rng.uniform(0.1, 0.5), (120, 105, 100))
    _paint(picture, _cover(glints, 0.5) * rng.uniform(0.2, 0.8), (245, 240, 240))


def hairs(picture: Picture, _lesion: Mask, rng: Generator) -> None:
    """What cleaning leaves, or what `--no-clean` keeps."""
    marks = _blank()
    for _ in range(rng.integers(2, 25)):
        centre, axes = rng.integers(-40, 168, 2).tolist(), rng.integers(30, 140, 2).tolist()
        cv2.ellipse(marks, centre, axes, rng.uniform(0, 360), 0, 120, int(rng.integers(90, 255)))
    _paint(picture, _cover(marks, 0.5) * rng.uniform(0.4, 1), (45, 32, 28))


def _blank() -> Mask:
    return np.zeros((THUMBNAIL, THUMBNAIL), np.uint8)


def _cover(marks: Mask, blur: float) -> NDArray[np.float32]:
    return cv2.GaussianBlur(marks.astype(np.float32) / 255, (0, 0), blur)


def _one_of(colours: list[tuple[int, int, int]], rng: Generator) -> NDArray[np.float64]:
    return colours[rng.integers(len(colours))] * rng.normal(rng.uniform(0.7, 1.05), 0.07, 3)


def _paint(picture: Picture, cover: NDArray[np.float32], colour: object) -> None:
    picture += cover[..., None] * (np.asarray(colour, np.float32) - picture)
