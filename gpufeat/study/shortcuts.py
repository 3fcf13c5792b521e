"""How well the diagnosis can be told without looking at the skin."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from gpufeat.dataset.dataset import Dataset
from gpufeat.learn.folds import assign_folds, groups_by_class
from gpufeat.learn.ranking import mean_auc


def shortcut_aucs(dataset: Dataset, seed: int) -> dict[str, float | None]:
    """The cross-validated AUC of image size alone and of source alone; None if it never varies."""
    width, height = dataset.images["width"], dataset.images["height"]
    source = dataset.images["source"]
    common = source.where(source.isin(source.value_counts().index[:50]))
    clues = {
        "image_size": np.nan_to_num(np.column_stack([width, height, width / height])),
        "source": pd.get_dummies(common).to_numpy(),
    }
    return {name: _auc(clue, dataset, seed) for name, clue in clues.items()}


def _auc(clue: np.ndarray, dataset: Dataset, seed: int) -> float | None:
    labels, groups = dataset.labels, dataset.groups
    folds = int(min(10, *filter(None, groups_by_class(labels, groups))))
    if folds < 2 or (clue == clue[0]).all():
        return None
    fold_of = assign_folds(labels, groups, folds, seed)
    aucs = []
    for held in (fold_of == fold for fold in range(folds)):
        tree = DecisionTreeClassifier(min_samples_leaf=5, max_leaf_nodes=64, random_state=seed)
        chances = np.zeros((held.sum(), len(dataset.classes)))
        chances[:, np.unique(labels[~held])] = tree.fit(clue[~held], labels[~held]).predict_proba(
            clue[held]
        )
        if np.ptp(labels[held]):
            aucs.append(mean_auc(labels[held], chances))
    return float(np.mean(aucs))
