"""A pigmented lesion on skin. Pigment absorbs light, so its layers add up before exposure."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.synthetic.hair import draw_hair

Field = NDArray[np.floating]

_MELANIN = (0.62, 1.0, 1.3)  # absorption of red, green and blue
_BLOOD = (0.1, 1.0, 0.8)
_VEIL = (0.85, 0.6, 0.3)


@dataclass(frozen=True)
class SyntheticImage:
    pixels: NDArray[np.uint8]  # (height, width, 3) RGB
    mask: NDArray[np.bool_]
    melanoma: bool


def draw_lesion(
    seed: int,
    size: tuple[int, int] = (450, 600),
    *,
    melanoma: bool | None = None,
    hairs: int | None = None,
    vignette: bool | None = None,
) -> SyntheticImage:
    """Draw one image of `size` (height, width). The seed decides whatever is left as None.

    Melanoma-like lesions tend to be larger, more ragged, more blotchy and veiled in blue. All of
    that follows one hidden number, in which the classes overlap: no classifier can be perfect.
    The lesion stays the same when only `hairs` or `vignette` changes.
    """
    rng = np.random.default_rng(seed)
    chance = rng.random(3)
    melanoma = bool(chance[0] < 0.35) if melanoma is None else melanoma
    hairs = max(round(40 * (chance[1] - 0.5)), 0) if hairs is None else hairs
    vignette = bool(chance[2] < 0.3) if vignette is None else vignette
    atypia = float(np.clip(rng.normal(0.7 if melanoma else 0.3, 0.17), 0, 1))

    canvas = _Canvas(rng, *size)
    radius = canvas.lesion_radius(atypia)
    pixels = canvas.expose(canvas.pigment(radius, atypia), vignette)
    if hairs:
        pixels, _ = draw_hair(pixels, rng, hairs)
    return SyntheticImage(pixels, radius <= 1, melanoma)


class _Canvas:
    """Sizes of texture are in pixels at a long side of 600, and scale with the image."""

    def __init__(self, rng: np.random.Generator, height: int, width: int) -> None:
        self.rng, self.height, self.width = rng, height, width
        self.scale = max(height, width) / 600
        self.y = np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2
        self.x = np.arange(width, dtype=np.float32) - (width - 1) / 2

    def noise(self, grain: float) -> Field:
        """Smooth noise with an SD near 1."""
        cells = [int(side / (grain * self.scale)) + 2 for side in (self.height, self.width)]
        coarse = self.rng.standard_normal(cells, np.float32)
        size = self.width, self.height
        return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), np.float32)

    def lesion_radius(self, atypia: float) -> Field:
        """0 at the lesion's centre and 1 on its border."""
        rng, short = self.rng, min(self.height, self.width)
        x, y = np.broadcast_arrays(
            self.x - short * rng.uniform(-0.06, 0.06), self.y - short * rng.uniform(-0.04, 0.04)
        )
        angles = np.linspace(0, 2 * np.pi, 1441)
        lobes = np.arange(2, 20)[:, None]
        heights = rng.normal(0, 0.04 + 0.2 * atypia, lobes.shape) / lobes**1.1
        heights[0] += rng.uniform(0.03, 0.16)
        waves = heights * np.cos(lobes * angles + rng.uniform(0, 2 * np.pi, lobes.shape))
        border = short * (rng.uniform(0.19, 0.29) + 0.07 * atypia) * np.exp(waves.sum(0))
        direction = ((np.arctan2(y, x) + np.pi) * (720 / np.pi)).astype(np.intp)
        return np.sqrt(x * x + y * y) / border.astype(np.float32)[direction]

    def network(self, mesh: float) -> Field:
        """1 on the lines of an uneven honeycomb and 0 in its holes."""
        step = max(mesh * self.scale, 3)
        rows, columns = np.mgrid[0 : self.height : 0.87 * step, 0 : self.width : step]
        columns[1::2] += step / 2
        holes = np.array([rows, columns]) + self.rng.normal(0, 0.19 * step, (2, *rows.shape))
        lines = np.ones((self.height, self.width), np.uint8)
        lines[holes[0].astype(int) % self.height, holes[1].astype(int) % self.width] = 0
        distance = cv2.distanceTransform(lines, cv2.DIST_L2, 5)
        return np.clip(distance * (3 / step) - 0.6, 0, 1).astype(np.float32)

    def dots(self, allowed: NDArray[np.bool_], tries: int, largest: float) -> Field:
        spots = np.zeros(allowed.shape, np.uint8)
        places = self.rng.integers(0, allowed.shape, (tries, 2))
        for y, x in places[allowed[*places.T]].tolist():
            radius = round(16 * self.scale * self.rng.uniform(1, largest))
            shade = self.rng.uniform(110, 255)
            cv2.circle(spots, (16 * x, 16 * y), radius, shade, -1, cv2.LINE_AA, shift=4)
        return cv2.GaussianBlur(spots, (0, 0), 0.9 * self.scale).astype(np.float32) / 255

    def pigment(self, radius: Field, atypia: float) -> list[tuple[Field, tuple[float, ...]]]:
        """Layers, each with its absorption."""
        rng = self.rng
        inside = _ramp((1 - radius) / rng.uniform(0.1, 0.25) + 0.5)
        core = _ramp(1.2 - 1.3 * radius)
        mottle, blotches = self.noise(11), self.noise(70) + 0.4 * self.noise(28)
        veil = _ramp(0.6 * self.noise(100) + 0.1 * mottle + 1.8 * atypia - 1.1) * _ramp(2 * core)
        lesion = rng.uniform(0.35, 0.6) + rng.uniform(0.2, 0.6) * core + 0.04 * mottle
        lesion *= np.exp((0.04 + 0.3 * atypia) * blotches)
        mesh = self.network(rng.uniform(8, 10) + 3 * atypia)
        lesion += rng.uniform(0.15, 0.35) * mesh * _ramp(0.8 + 0.5 * atypia * self.noise(55))
        lesion += 0.6 * self.dots(radius < 0.9, int(rng.uniform(20, 100 + 250 * atypia)), 4)
        melanin = inside * lesion * (1 - 0.8 * veil) + 0.012 * mottle + 0.01 * self.noise(3)
        blood = 0.015 * self.noise(45) + 0.05 * atypia * inside
        return [(melanin, _MELANIN), (blood, _BLOOD), (1.1 * veil, _VEIL)]

    def expose(
        self, layers: list[tuple[Field, tuple[float, ...]]], vignette: bool
    ) -> NDArray[np.uint8]:
        rng = self.rng
        to_corner = np.sqrt((self.x**2 + self.y**2) * 4 / (self.height**2 + self.width**2))
        light = 1 - rng.uniform(0.03, 0.15) * to_corner**2
        rim = rng.uniform(0.8, 0.92)
        if vignette:
            light *= 0.02 + 0.98 * _ramp((rim - to_corner) / 0.08 + 0.5)
        red = rng.uniform(200, 238)
        green = red * rng.uniform(0.74, 0.86)
        skin = red, green, green * rng.uniform(0.85, 1.03)
        grain = 1.2 * rng.standard_normal(light.shape, np.float32) + 0.5
        planes = []
        for channel, colour in enumerate(skin):
            absorbed = sum(layer * absorption[channel] for layer, absorption in layers)
            planes.append(np.clip(colour * light * np.exp(-absorbed) + grain, 0, 255))
        return np.stack([plane.astype(np.uint8) for plane in planes], axis=2)


def _ramp(values: Field) -> Field:
    """A soft step from 0 at 0 to 1 at 1."""
    clipped = np.clip(values, 0, 1)
    return clipped * clipped * (3 - 2 * clipped)
