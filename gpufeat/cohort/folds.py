"""Stratified folds that never split a group."""

import numpy as np


def groups_by_class(labels: np.ndarray, groups: np.ndarray, classes: int = 2) -> np.ndarray:
    """The number of different groups that have an image of each class."""
    sides = range(max(classes, labels.max(initial=0) + 1))
    return np.array([len(np.unique(groups[labels == side])) for side in sides])


def assign_folds(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Every fold has both of two classes, if each has at least `folds` groups.

    scikit-learn's StratifiedGroupKFold gives no such promise, and takes minutes on the
    hundreds of splits of a nested run over a whole archive.
    """
    member = np.unique(groups, return_inverse=True)[1]
    shares = np.column_stack(
        [np.bincount(member, labels == side) / np.sum(labels == side) for side in np.unique(labels)]
    )
    random_draws = np.random.default_rng(seed).random(len(shares))
    order = np.lexsort((random_draws, -shares.sum(axis=1), -np.count_nonzero(shares, axis=1)))
    filled, fold_of = np.zeros((folds, shares.shape[1])), np.empty(len(shares), int)
    for group, share in zip(order, shares[order], strict=True):
        fold_of[group] = fold = np.add.reduce(filled * share, axis=1).argmin()
        filled[fold] += share
    return fold_of[member]
