"""Segmentation-based fractal texture analysis (Costa et al. 2012; Kruk et al. 3.2.5)."""

from fractions import Fraction

import numpy as np

from gpufeat.backends.interface import BOX_LEVELS
from gpufeat.backends.planes import Counts
from gpufeat.features.family import Family, Floats, columns, log2, ratio, side_by_side, total
from gpufeat.features.gray_levels import count_masks, gray_histograms
from gpufeat.prepare.scene import Scene

_BINS = np.arange(256)


def _otsu(histograms: Counts, low: Floats, high: Floats) -> Floats:
    """One step of Costa's recursive Otsu, on bins numbered from 1. Exact ties are averaged."""
    first = np.ceil(low).astype(np.int64) - 1
    counts = histograms * ((first[:, None] <= _BINS) & (np.ceil(high)[:, None] > _BINS))
    weight, moment = counts.cumsum(axis=1), (counts * _BINS).cumsum(axis=1)
    gap = moment[:, -1:] * weight - weight[:, -1:] * moment
    balance = weight * (weight[:, -1:] - weight)
    between = np.square(gap, dtype=float) / np.maximum(balance, 1)
    best = (balance > 0) & (between >= between.max(axis=1, keepdims=True) * (1 - 1e-12))
    # Floats cannot tell whether different splits tie. That is rare, so settle it exactly.
    lightest = weight[np.arange(len(weight)), best.argmax(axis=1)]
    for row in np.flatnonzero((best & (weight != lightest[:, None])).any(axis=1)):
        close = np.flatnonzero(best[row])
        exact = np.array([Fraction(int(gap[row, k]) ** 2, int(balance[row, k])) for k in close])
        best[row, close] = exact == exact.max()
    ties = best.sum(axis=1)
    split = ((best * _BINS).sum(axis=1) - ties * first) / np.maximum(ties, 1)
    return np.where(low >= high, 0, np.where(ties > 0, low + 1 + split, low))


def mask_ranges(scene: Scene) -> tuple[Counts, Counts]:
    """Lowest and highest grey of the (images, 6) masks."""
    histograms = scene.shared(gray_histograms)
    bottom, top = np.full(len(histograms), 1.0), np.full(len(histograms), 256.0)
    middle = _otsu(histograms, bottom, top)
    levels = _otsu(histograms, bottom, middle), middle, _otsu(histograms, middle + 1, top)
    cuts = 255 * np.column_stack([*levels, top]) / 256
    low = np.floor(cuts[:, :3]).astype(np.int64) + 1
    high = np.ceil(cuts[:, 1:]).astype(np.int64) - 1
    return np.hstack([low, low]), np.hstack([np.full_like(high, 255), high])


def compute(scene: Scene) -> Floats:
    counts = count_masks(scene.backend.borders, scene.gray, *mask_ranges(scene))
    boxes, size = counts[..., :BOX_LEVELS], counts[..., 0]
    levels = np.arange(BOX_LEVELS)
    last = (1 << levels < scene.gray.layout.sizes.max(axis=1)[:, None]).sum(axis=1)[:, None, None]
    centred = np.where(levels <= last, levels - last / 2, 0)
    dimension = -total(centred * log2(boxes)) / total(centred**2)
    return side_by_side(np.stack([dimension, ratio(counts[..., -1], size), size], axis=2))


FAMILY = Family(
    columns(
        "sfta_{mask}_{measure}",
        "{measure} of the border of the pixels {mask}",
        mask={
            1: "above Otsu threshold 1",
            2: "above Otsu threshold 2",
            3: "above Otsu threshold 3",
            4: "between Otsu thresholds 1 and 2",
            5: "between Otsu thresholds 2 and 3",
            6: "between Otsu threshold 3 and white",
        },
        measure={"dimension": "fractal dimension", "mean": "mean grey", "size": "pixel count"},
    ),
    compute,
)
