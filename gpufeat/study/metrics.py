"""Figures of merit, with intervals from resampling whole groups."""

from collections.abc import Sequence

import numpy as np

from gpufeat.learn.ranking import Ranking

RESAMPLES = 1000

TITLES = {
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
    "specificity_at_95_sensitivity": "Specificity at 95% sensitivity",
}

Figures = dict[str, dict[str, float | None]]  # by name: value, low, high; None if undefined


def figures_with_intervals(rankings: Sequence[Ranking], groups: np.ndarray, seed: int) -> Figures:
    """The mean over repeats, and its 95% percentile interval over resampled groups."""

    def mean(weights: np.ndarray | None) -> np.ndarray:
        each = [ranking.figures(weights) for ranking in rankings]
        return np.mean([[figures[name] for name in TITLES] for figures in each], axis=0)

    names, member = np.unique(groups, return_inverse=True)
    draw, count = np.random.default_rng(seed), len(names)
    times = (
        np.bincount(draw.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    resampled = np.array([mean(drawn[member].astype(float)) for drawn in times])
    found: Figures = {}
    for name, value, spread in zip(TITLES, mean(None), resampled.T, strict=True):
        found[name] = dict.fromkeys(("value", "low", "high"))
        if np.isfinite(value):
            low, high = np.nanquantile(spread, [0.025, 0.975])
            found[name] = {"value": float(value), "low": float(low), "high": float(high)}
    return found


def as_text(figure: dict[str, float | None]) -> str:
    if figure["value"] is None:
        return "undefined"
    return f"{figure['value']:.3f} ({figure['low']:.3f}–{figure['high']:.3f})"
