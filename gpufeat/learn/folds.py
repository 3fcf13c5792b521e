"""Stratified folds that never split a group."""

import numpy as np

from gpufeat.errors import GpufeatError


def groups_in_rarer_class(labels: np.ndarray, groups: np.ndarray) -> int:
    return min(len(np.unique(groups[labels == side])) for side in (0, 1))


def assign_folds(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Every fold has both classes, if each class has at least `folds` groups.

    scikit-learn's StratifiedGroupKFold gives no such promise, and takes minutes on the
    hundreds of splits of a nested run over a whole archive.
    """
    member = np.unique(groups, return_inverse=True)[1]
    shares = np.column_stack(
        [np.bincount(member, labels == side) / np.sum(labels == side) for side in (0, 1)]
    )
    luck = np.random.default_rng(seed).random(len(shares))
    order = np.lexsort((luck, -shares.sum(axis=1), ~shares.all(axis=1)))
    negatives, positives = [0.0] * folds, [0.0] * folds
    fold_of = np.empty(len(shares), int)
    for group, (negative, positive) in zip(order, shares[order].tolist(), strict=True):
        crowding = [n * negative + p * positive for n, p in zip(negatives, positives, strict=True)]
        fold_of[group] = fold = crowding.index(min(crowding))
        negatives[fold] += negative
        positives[fold] += positive
    return fold_of[member]


def outer_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, repeats: int, seed: int
) -> np.ndarray:
    """(repeats, rows) of folds that leave enough of each class for the inner folds too."""
    if folds < 2 or repeats < 1:
        raise GpufeatError("--folds must be at least 2, and --repeats at least 1.")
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
