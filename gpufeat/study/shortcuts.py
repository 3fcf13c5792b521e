"""How well the diagnosis can be told without looking at the skin."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds, groups_by_class
from gpufeat.learn.ranking import mean_auc

MEASURED_CLUES = {"hair": "qc_hair", "frame": "qc_frame", "lesion_share": "qc_lesion"}
WORRYING_AUC = 0.65
_STEPS = 16  # a tree that may cut a share anywhere learns noise, and hides a weak clue


def shortcut_aucs(cohort: Cohort, seed: int, measured: bool = False) -> dict[str, float | None]:
    """The cross-validated AUC of image size alone and of source alone; None if it never varies.

    With `measured`, also of each of `MEASURED_CLUES`, and of all together.
    """
    width, height = cohort.images["width"], cohort.images["height"]
    source = cohort.images["source"]
    common = source.where(source.isin(source.value_counts().index[:50]))
    clues = {
        "image_size": np.nan_to_num(np.column_stack([width, height, width / height])),
        "source": pd.get_dummies(common).to_numpy(),
    }
    quality = cohort.quality
    if measured:
        for name, column in MEASURED_CLUES.items():
            if column in quality:
                ranks = quality[[column]].fillna(0).rank(method="min", pct=True)
                clues[name] = np.ceil(_STEPS * ranks.to_numpy())
        clues["together"] = np.hstack(list(clues.values()))
    labels, groups = cohort.labels, cohort.groups
    folds = int(min(10, *filter(None, groups_by_class(labels, groups))))
    if folds < 2:
        return dict.fromkeys(clues)
    fold_of = assign_folds(labels, groups, folds, seed)
    return {name: _auc(clue, cohort, fold_of, seed) for name, clue in clues.items()}


def _auc(clue: np.ndarray, cohort: Cohort, fold_of: np.ndarray, seed: int) -> float | None:
    if (clue == clue[0]).all():
        return None
    labels, aucs = cohort.labels, []
    for held in (fold_of == fold for fold in range(fold_of.max() + 1)):
        tree = DecisionTreeClassifier(min_samples_leaf=5, max_leaf_nodes=64, random_state=seed)
        chances = np.zeros((held.sum(), len(cohort.classes)))
        chances[:, np.unique(labels[~held])] = tree.fit(clue[~held], labels[~held]).predict_proba(
            clue[held]
        )
        if np.ptp(labels[held]):
            aucs.append(mean_auc(labels[held], chances))
    return float(np.mean(aucs))
