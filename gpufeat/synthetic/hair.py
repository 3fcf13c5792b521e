"""Hair, drawn over any image."""

import cv2
import numpy as np
from numpy.typing import NDArray

_REFERENCE_SIDE = 600
_SUPERSAMPLING = 3  # at the reference side; OpenCV's lines have whole widths
_FRACTION_BITS = 4


def draw_hair(
    pixels: NDArray[np.uint8],
    seed: int | np.random.Generator,
    count: int = 12,
    widths: tuple[float, float] = (1.0, 4.0),
) -> tuple[NDArray[np.uint8], NDArray[np.floating]]:
    """A copy of an RGB image under dark, curved hairs, and each pixel's cover from 0 to 1.

    `widths` are the thinnest and the thickest hair, in pixels at a long side of 600.
    """
    rng = np.random.default_rng(seed)
    height, width = pixels.shape[:2]
    scale = max(height, width) / _REFERENCE_SIDE
    zoom = int(np.clip(round(_SUPERSAMPLING / scale), 1, 8))
    canvas = np.zeros((height * zoom, width * zoom), np.uint8)
    lie = rng.uniform(0, np.pi)
    for opacity in np.sort(rng.uniform(0.55, 0.95, count)):  # the darker wins at a crossing
        middle = complex(rng.uniform(0, width), rng.uniform(0, height))
        strand = zoom * (middle + scale * _strand(rng, lie)) * 2**_FRACTION_BITS
        points = np.column_stack([strand.real, strand.imag]).astype(np.int32)
        thickness = max(round(rng.uniform(*widths) * scale * zoom) - 1, 1)
        cv2.polylines(canvas, [points], False, 255 * opacity, thickness, shift=_FRACTION_BITS)
    shrunk = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    cover = cv2.GaussianBlur(shrunk, (0, 0), 0.6 * scale).astype(np.float32) / 255

    colour = rng.uniform(12, 45) * np.array([1.5, 1.0, 0.8])
    hairy, under = pixels.copy(), cover > 0
    shade = np.maximum(pixels[under] - colour, 0)  # hair lightens nothing, not even a black frame
    hairy[under] = np.rint(pixels[under] - cover[under, None] * shade)
    return hairy, cover


def _strand(rng: np.random.Generator, lie: float) -> NDArray[np.complex128]:
    """Points x + iy about the origin, along a curve whose bend changes evenly."""
    along = np.linspace(-1, 1, 60)
    heading = rng.normal(lie, 0.7) + rng.normal(0, 0.6) * along + rng.normal(0, 0.4) * along**2
    points = np.cumsum(np.exp(1j * heading)) * rng.uniform(150, 600) / len(along)
    return points - points[len(along) // 2]
