"""Stratified folds that never split a group."""

import numpy as np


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
