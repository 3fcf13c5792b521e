"""Which rows each fit learns from, and which it scores."""

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.learn.folds import assign_folds, groups_in_rarer_class


def outer_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, repeats: int, seed: int
) -> np.ndarray:
    """(repeats, rows) of folds that leave enough of each class for the inner folds too."""
    cases = groups_in_rarer_class(labels, groups)
    if cases >= folds:
        splits = np.array([assign_folds(labels, groups, folds, seed + n) for n in range(repeats)])
        parts = (split != fold for split in splits for fold in range(folds))
        if all(groups_in_rarer_class(labels[part], groups[part]) >= 2 for part in parts):
            return splits
    positive, negative = (len(np.unique(groups[labels == side])) for side in (1, 0))
    advice = f", or use --folds {cases}" if cases >= 3 else ""
    raise GpufeatError(
        f"Too few cases for {folds} folds: the positive images come from {positive:,} independent "
        f"groups and the negative ones from {negative:,}, and each class needs at least "
        f"{max(folds, 4 if folds == 2 else 3)}. Add images{advice}."
    )
