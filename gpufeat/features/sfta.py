"""Segmentation-based fractal texture analysis (Costa et al. 2012; Kruk et al. 3.2.5)."""

from fractions import Fraction

import numpy as np

from gpufeat.backends.interface import BOX_LEVELS
from gpufeat.backends.planes import Counts
from gpufeat.features.family import Family, Floats, columns, log2, ratio, side_by_side, total
from gpufeat.features.gray_levels import count_masks, gray_histograms
from gpufeat.jit import compiled
from gpufeat.prepare.scene import Scene


@compiled
def _best_splits(histograms: Counts, first: Counts, stop: Counts) -> tuple[Counts, Counts, Counts]:
    """Between-class variance is gap² / balance. Both are 0 except at the splits close to the
    best. The last result tells in which rows those differ by more than empty bins."""
    gaps, balances = np.zeros(histograms.shape, np.int64), np.zeros(histograms.shape, np.int64)
    doubtful, between = np.zeros(len(histograms), np.int64), np.zeros(256, np.float64)
    for row in range(len(histograms)):
        count = total_moment = weight = moment = 0
        levels = range(max(first[row], 0), min(stop[row], 256))
        for level in levels:
            count += histograms[row, level]
            total_moment += histograms[row, level] * level
        best, leader = 0.0, 0
        for level in levels:
            weight += histograms[row, level]
            moment += histograms[row, level] * level
            gaps[row, level] = total_moment * weight - count * moment
            balances[row, level] = weight * (count - weight)
            between[level] = float(gaps[row, level]) ** 2 / max(balances[row, level], 1)
            best = max(best, between[level])
        for level in levels:
            if between[level] < best * (1 - 1e-12):
                gaps[row, level] = balances[row, level] = 0
            elif leader:
                doubtful[row] |= histograms[row, level] > 0
            else:
                leader = balances[row, level]
    return gaps, balances, doubtful


def _otsu(histograms: Counts, low: Floats, high: Floats) -> Floats:
    """One step of Costa's recursive Otsu, on bins numbered from 1. Exact ties are averaged."""
    first = np.ceil(low).astype(np.int64) - 1
    gaps, balances, doubtful = _best_splits(histograms, first, np.ceil(high).astype(np.int64))
    best = balances > 0
    # Floats cannot tell whether different splits tie. That is rare, so settle it exactly.
    for row in np.flatnonzero(doubtful):
        close = np.flatnonzero(best[row])
        exact = np.array([Fraction(int(gaps[row, k]) ** 2, int(balances[row, k])) for k in close])
        best[row, close] = exact == exact.max()
    ties = np.count_nonzero(best, axis=1)
    split = (best @ np.arange(256) - ties * first) / np.maximum(ties, 1)
    return np.where(low >= high, 0, np.where(ties > 0, low + 1 + split, low))


def mask_ranges(histograms: Counts) -> tuple[Counts, Counts]:
    """Lowest and highest grey of the (images, 6) masks."""
    bottom, top = np.full(len(histograms), 1.0), np.full(len(histograms), 256.0)
    middle = _otsu(histograms, bottom, top)
    levels = _otsu(histograms, bottom, middle), middle, _otsu(histograms, middle + 1, top)
    cuts = 255 * np.column_stack([*levels, top]) / 256
    low = np.floor(cuts[:, :3]).astype(np.int64) + 1
    high = np.ceil(cuts[:, 1:]).astype(np.int64) - 1
    return np.hstack([low, low]), np.hstack([np.full_like(high, 255), high])


async def compute(scene: Scene) -> Floats:
    ranges = mask_ranges(await scene.shared(gray_histograms))
    counts = await count_masks(scene.backend.borders, scene.gray, *ranges)
    boxes, size = counts[..., :BOX_LEVELS], counts[..., 0]
    levels = np.arange(BOX_LEVELS)
    last = (1 << levels < scene.gray.layout.sizes.max(axis=1)[:, None]).sum(axis=1)[:, None, None]
    centred = np.where(levels <= last, levels - last / 2, 0)
    dimension = -total(centred * log2(boxes)) / total(centred**2)
    return side_by_side(np.stack([dimension, ratio(counts[..., -1], size), size], axis=2))


FAMILY = Family(
    columns(
        "sfta_{mask}_{measure}",
        "{measure} of the border of the image's {mask}",
        mask={
            1: "parts that are lighter than the darkest of its four shades",
            2: "two lighter shades of four",
            3: "lightest shade of four",
            4: "second darkest shade of four",
            5: "second lightest shade of four",
            6: "lightest shade of four, without pure white",
        },
        measure={"dimension": "fractal dimension", "mean": "mean grey", "size": "pixel count"},
    ),
    compute,
)
