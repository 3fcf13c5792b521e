"""Stratified folds that never split a group."""

from collections.abc import Sequence

import numpy as np


def groups_by_class(labels: np.ndarray, groups: np.ndarray, classes: int = 2) -> np.ndarray:
    sides = range(max(classes, labels.max(initial=0) + 1))
    return np.array([len(np.unique(groups[labels == side])) for side in sides])


def assign_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int | Sequence[float], seed: int
) -> np.ndarray:
    """Each row's fold. Every fold has both of two classes, if each has at least `folds` groups.

    `folds` is their number, or else the share of the rows that each is to get.
    scikit-learn's StratifiedGroupKFold gives no such promise, and takes minutes on the
    hundreds of splits of a nested run over a whole archive.
    """
    member = np.unique(groups, return_inverse=True)[1]
    shares = np.column_stack(
        [np.bincount(member, labels == side) / np.sum(labels == side) for side in np.unique(labels)]
    )
    luck = np.random.default_rng(seed).random(len(shares))
    order = np.lexsort((luck, -shares.sum(axis=1), -np.count_nonzero(shares, axis=1)))
    sizes = np.ones(folds) if isinstance(folds, int | np.integer) else np.array(folds)
    filled = np.zeros((len(sizes), shares.shape[1]))
    # Half of a group is counted in advance, so that a small fold does not take the largest.
    ahead = (1 / sizes - 1 / sizes.max()) / 2
    fold_of = np.empty(len(shares), int)
    squares = np.square(shares).sum(axis=1)
    for group, share, square in zip(order, shares[order], squares[order], strict=True):
        fold_of[group] = fold = (np.add.reduce(filled * share, axis=1) + ahead * square).argmin()
        filled[fold] += share / sizes[fold]
    return fold_of[member]
