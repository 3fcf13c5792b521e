"""Seeded images that strain the counters, and a short way to describe them."""

import numpy as np
import pandas as pd

from gpufeat.diagnostics.timing import describe_all
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import Settings


def as_rgb(gray):
    return np.ascontiguousarray(np.repeat(gray.astype(np.uint8)[..., None], 3, axis=2))


def spiral(height, width):
    """One line, a pixel wide, winding inwards."""
    path = np.zeros((height, width), bool)
    for ring in range(0, min(height, width) // 2, 2):
        box = path[ring : height - ring, ring : width - ring]
        box[0] = box[-1] = box[:, -1] = True
        box[2:, 0] = True
        box[2:3, 1:2] = True
    return as_rgb(np.where(path, 220, 30))


def checkerboard(height, width, square=1):
    y, x = np.indices((height, width)) // square
    return as_rgb((x + y) % 2 * 200 + 20)


def noise(height, width, seed=0, levels=256):
    values = np.random.default_rng(seed).integers(levels, size=(height, width, 3))
    return (values * (255 // (levels - 1))).astype(np.uint8)


def clouds(height, width, seed=0):
    """Smooth blobs under a little noise: large, ragged regions, as in skin."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((height, width))
    waves = sum(np.sin(a * x + b * y + c) for a, b, c in rng.normal(0, 0.12, (6, 3)))
    values = 128 + 25 * waves[..., None] + rng.normal(0, 6, (height, width, 3))
    return values.clip(0, 255).astype(np.uint8)


def hard_cases():
    ramp = np.add.outer(np.arange(40), np.arange(70))
    return {
        "black": as_rgb(np.zeros((17, 17))),
        "white": as_rgb(np.full((20, 64), 255)),
        "flat": as_rgb(np.full((33, 65), 90)),
        "two_tone": as_rgb(np.where(ramp < 50, 0, 255)),
        "near_tones": as_rgb(np.where(ramp < 30, 254, 255)),
        "three_equal_tones": as_rgb(np.tile(np.repeat([10, 20, 30], 11), (19, 1))),
        "ramp": as_rgb(ramp * 2),
        "noise": noise(17, 17),
        "coarse_noise": noise(51, 97, 1, levels=3),
        "spiral": spiral(67, 101),
        "checkerboard": checkerboard(35, 49),
        "squares": checkerboard(64, 96, 8),
        "thin": clouds(17, 300, 2),
        "tall": clouds(290, 18, 3),
        "clouds": clouds(99, 131, 4),
    }


def describe(images, backend="cpu", masks=None, workers=1, **settings):
    """The engine's table of images at their own size."""
    engine = Engine(Settings.of(size=0, given_masks=bool(masks), **settings), backend, workers)
    samples = list(map(Sample, images, masks or [None] * len(images)))
    return pd.DataFrame(describe_all(engine, samples), columns=engine.columns)
