"""Makes a dermoscopy image harder to segment: a small, pale lesion among drawn objects."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # of floats: R, G, B from 0 to 255
Mask = NDArray[np.bool_]

INKS = [(95, 60, 150), (130, 85, 170), (50, 60, 140), (70, 110, 170), (45, 40, 60)]
STICKERS = [(40, 110, 200), (90, 170, 220), (60, 160, 90), (235, 215, 60), (240, 130, 40)]
STICKERS += [(210, 45, 50), (240, 240, 235)]


def cluttered(
    pixels: NDArray[np.uint8], lesion: Mask, rng: np.random.Generator
) -> tuple[NDArray[np.uint8], Mask]:
    """The harder image and its lesion. The given lesion must leave some skin in view."""
    image, lesion = _small_and_pale(pixels.astype(np.float32), lesion, rng)
    for draw, chance in ((_ink, 0.5), (_ruler, 0.5), (_stickers, 0.4), (_bubbles, 0.3)):
        if rng.random() < chance:
            draw(image, lesion, rng)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in lesion.shape), indexing="ij")
    light = 1 + rng.uniform(-0.1, 0.1) * x + rng.uniform(-0.1, 0.1) * y
    light -= rng.uniform(0, 0.15) * (x * x + y * y)
    return np.clip(image * light[..., None], 0, 255).astype(np.uint8), lesion


def _small_and_pale(image: Image, lesion: Mask, rng: np.random.Generator) -> tuple[Image, Mask]:
    """Replace the lesion by smooth skin, and lay a shrunken, fainter copy over that."""
    height, width = lesion.shape
    near = _soft(_distance(lesion) < 0.05 * width, 0.01 * width)
    lit = _soft(_distance(image.max(axis=2) < 0.55 * np.median(image.max(axis=2))) > 12, 3)
    known = (1 - near) * lit + 1e-6
    skin = _wide_blur(image * known) / _wide_blur(known.repeat(3, axis=2)) + 1
    inner = _soft(np.pad(np.ones((height - 40, width - 40), bool), 20), 6)
    texture = np.exp(-((_distance(lesion)[..., None] / (0.15 * width)) ** 2)) * lit * inner
    power = near * rng.uniform(0.4, 1) + (1 - near) * texture
    tint = ((image + 1) / skin) ** power

    scale = min(1, np.sqrt(np.exp(rng.uniform(np.log(0.01), np.log(0.15))) / lesion.mean()))
    target = (0.5 + rng.uniform(-0.1, 0.1, 2)) * (width, height)
    move = np.column_stack([scale * np.eye(2), target - scale * _centre(lesion)])
    tint = cv2.GaussianBlur(tint, (0, 0), 0.4 / scale)
    tint = cv2.warpAffine(tint, move, (width, height), borderValue=(1, 1, 1))
    moved = cv2.warpAffine(lesion.astype(np.float32), move, (width, height)) >= 0.5
    return (near * skin + (1 - near) * image) * tint, moved


def _ink(image: Image, lesion: Mask, rng: np.random.Generator) -> None:
    """Dots or arcs of a skin marker around the lesion."""
    marks, width = np.zeros(lesion.shape, np.uint8), lesion.shape[1]
    centre = _centre(lesion).astype(int).tolist()
    radius = int(np.sqrt(lesion.sum() / np.pi) + rng.uniform(0.08, 0.22) * width)
    count, start, sweep = rng.integers(1, 7), rng.uniform(0, 360), rng.choice([4, 15, 60])
    thickness = int(rng.uniform(0.025, 0.08) * width)
    for angle in start + 360 * np.arange(count) / count + rng.uniform(-15, 15, count):
        cv2.ellipse(marks, centre, (radius, radius), angle, 0, float(sweep), 1, thickness)
    grain = cv2.resize(rng.uniform(0.6, 1, (30, 40)).astype(np.float32), lesion.shape[::-1])
    cover = _soft((marks > 0) & ~lesion, 3) * grain[..., None] * rng.uniform(0.6, 1)
    _paint(image, cover, INKS[rng.integers(len(INKS))])


def _ruler(image: Image, lesion: Mask, rng: np.random.Generator) -> None:
    marks, (height, width) = np.zeros(lesion.shape, np.uint8), lesion.shape
    base, step = int(rng.uniform(0.72, 0.92) * height), int(rng.uniform(0.015, 0.06) * width)
    thickness = int(rng.integers(2, 6))
    for tick, x in enumerate(range(width // 6, 5 * width // 6, step)):
        cv2.line(marks, (x, base), (x, base + (22 if tick % 5 else 40)), 1, thickness)
    if rng.random() < 0.5:
        cv2.line(marks, (width // 6, base), (5 * width // 6, base), 1, thickness)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    _paint(image, 0.9 * _soft(cv2.warpAffine(marks, turn, (width, height)) > 0, 1), (25, 22, 25))


def _stickers(image: Image, lesion: Mask, rng: np.random.Generator) -> None:
    """One or two large discs that reach in from the edge."""
    height, width = lesion.shape
    for angle in rng.uniform(0, 2 * np.pi) + np.pi * np.arange(rng.integers(1, 3)):
        away = rng.uniform(0.5, 0.65)
        x, y = int(width * (0.5 + away * np.cos(angle))), int(height * (0.5 + away * np.sin(angle)))
        gap = _distance(lesion)[np.clip(y, 0, height - 1), np.clip(x, 0, width - 1)]
        radius = int(min(rng.uniform(0.18, 0.35) * width, gap))
        disc = cv2.circle(np.zeros(lesion.shape, np.uint8), (x, y), radius, 1, -1)
        colour = np.multiply(STICKERS[rng.integers(len(STICKERS))], rng.uniform(0.75, 1))
        _paint(image, _soft((disc > 0) & ~lesion, 2), colour)


def _bubbles(image: Image, lesion: Mask, rng: np.random.Generator) -> None:
    for _ in range(rng.integers(3, 15)):
        centre = rng.integers(0, lesion.shape[::-1]).tolist()
        radius = int(4 + rng.exponential(12))
        cv2.circle(image, centre, radius + 2, (120, 105, 100), 1)
        cv2.circle(image, centre, radius, (245, 240, 240), 2)


def _paint(image: Image, cover: Image, colour: object) -> None:
    image += cover * (np.asarray(colour, np.float32) - image)


def _soft(mask: Mask, sigma: float) -> Image:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma)[..., None]


def _wide_blur(image: Image) -> Image:
    small = cv2.resize(image, (40, 30), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 4), image.shape[1::-1])


def _distance(mask: Mask) -> Image:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)


def _centre(mask: Mask) -> NDArray[np.float64]:
    return np.argwhere(mask).mean(axis=0)[::-1]
