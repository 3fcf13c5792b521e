"""The default segmenter: the central region that is darker than a fitted model of the skin."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.stack import Array, StackOps
from gpufeat.prepare import regions
from gpufeat.prepare.regions import AXIS, LARGE, SMALL, per_image, percentile
from gpufeat.prepare.skin import fit_skin

GRID = slice(2, None, 4)
P = {"start": 0.6, "width": 0.06, "bright": 0.3, "tilt": 0.05, "curve": 0.05, "wr": -0.2, "wg": 0.2}
P |= {"f1": 0.4, "f2": 0.35, "base": 4.0, "pc": 70}


def find_lesions(ops: StackOps, thumbs: Array, frames: Array, sizes: NDArray[np.integer]) -> Array:
    """Soft uint8 masks of (3, n, T, T) thumbnails: 128 or more is lesion, and all 0 is none."""
    planes = [ops.median(thumbs[channel], 5) for channel in range(3)]
    field = ~ops.dilate(frames, SMALL)
    samples = np.stack([ops.to_host(plane[:, GRID, GRID]) for plane in planes])
    prior = ops.to_host(field[:, GRID, GRID]) * np.minimum(regions.RADIUS_SQUARED[GRID, GRID], 0.8)
    tuning = np.array([P[name] for name in ("start", "width", "bright", "tilt", "curve")])
    surfaces, _ = fit_skin(samples, prior, AXIS[GRID].copy(), tuning)
    mix = np.array([P["wr"], P["wg"], 1 - P["wr"] - P["wg"]])
    contrast = _contrast(ops, planes, surfaces, mix) * field.astype(np.uint8)
    centre = field & ops.to_device(regions.RADIUS_SQUARED < 0.4)
    level = percentile(ops.histogram(contrast, centre), 95)
    rough = contrast > per_image(ops, P["base"] + P["f1"] * level, np.uint8)
    rough = regions.most_central(ops, regions.opened(ops, rough, SMALL))
    level = percentile(ops.histogram(contrast, rough), int(P["pc"]))
    mask = contrast > per_image(ops, P["base"] + P["f2"] * level, np.uint8)
    mask = regions.reaching(ops, regions.opened(ops, mask, SMALL), rough)
    mask = ops.dilate(regions.closed(ops, mask, LARGE), SMALL)
    return regions.soft_outline(ops, mask & ~frames)


def _contrast(ops: StackOps, planes: list[Array], surfaces: Array, mix: Array) -> Array:
    weights = np.rint(256 * mix * 200 / (surfaces[:, :, 0].mean(axis=1, keepdims=True) + 20))
    skin = sum(weights[:, channel, None] * surfaces[:, channel] for channel in range(3))
    level, across, down, curve = (skin[:, term, None] for term in range(4))
    columns = (level + across * AXIS + curve * (AXIS**2 - 0.8)).astype(np.int32)
    rows = (down * AXIS + curve * AXIS**2).astype(np.int32)
    darker = ops.to_device(columns[:, None, :]) + ops.to_device(rows[:, :, None])
    for channel, plane in enumerate(planes):
        darker = darker - plane.astype(np.int32) * per_image(ops, weights[:, channel], np.int32)
    return ops.xp.clip(darker >> 8, 0, 255).astype(np.uint8)
