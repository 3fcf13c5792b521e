"""How well the diagnosis can be told without looking at the skin."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds, groups_by_class
from gpufeat.learn.ranking import mean_auc
from gpufeat.study.name_patterns import file_formats, name_patterns

CLUE_TITLES = {
    "image_size": "Image size",
    "source": "Source",
    "file_format": "File format",
    "name_pattern": "File name pattern",
    "given_mask": "Use of a given mask",
    "hair": "Hair",
    "frame": "Frame",
    "lesion_share": "Lesion share",
    "together": "All clues together",
}
FILE_CLUES = "image_size", "source", "file_format", "name_pattern", "given_mask"
MEASURED_CLUES = {"hair": "qc_hair", "frame": "qc_frame", "lesion_share": "qc_lesion"}
WORRYING_AUC = 0.65
_STEPS = 16  # a tree that may cut a share anywhere learns noise, and hides a weak clue
_FOLDS, _LEAF, _MOST_VALUES = 10, 5, 50


class _Clue(NamedTuple):
    """Few images differ in a clue, so a tree is fitted to its distinct values and their counts."""

    codes: np.ndarray  # each image's row in `values`
    values: np.ndarray


class Shortcuts(NamedTuple):
    aucs: dict[str, float | None]  # the mean of the folds'; None for a clue that never varies
    scores: dict[str, pd.DataFrame]  # by row of the cohort: its `fold`, and a score for each label


def checked_classes(cohort: Cohort) -> tuple[np.ndarray, int]:
    """The labels that have a group for every fold, and the number of folds. The two largest
    classes decide that number, so a tiny class costs only its own images."""
    cases = groups_by_class(cohort.labels, cohort.groups)
    folds = int(min(_FOLDS, np.sort(cases)[-2]))
    return np.flatnonzero((cases >= folds) & (folds >= 2)), folds


def check_shortcuts(cohort: Cohort, seed: int, wanted: Collection[str]) -> Shortcuts:
    """Cross-validate a tree on each `wanted` clue that the tables have.

    Nothing is measured unless two classes have two groups each.
    """
    classes, folds = checked_classes(cohort)
    if not len(classes):
        return Shortcuts({}, {})
    checked = np.flatnonzero(np.isin(cohort.labels, classes))
    cohort = cohort.take(checked)
    clues = {name: clue for name, clue in _clues(cohort).items() if name in wanted}
    if "together" in wanted:
        kinds = _distinct(np.column_stack([clue.codes for clue in clues.values()]))
        parts = [
            clue.values[rows] for clue, rows in zip(clues.values(), kinds.values.T, strict=True)
        ]
        clues["together"] = _Clue(kinds.codes, np.hstack(parts, dtype=np.float32))
    labels = np.searchsorted(classes, cohort.labels)
    fold_of = assign_folds(labels, cohort.groups, folds, seed)
    found = Shortcuts(dict.fromkeys(clues), {})
    for name, clue in clues.items():
        if len(clue.values) > 1:
            found.aucs[name], scores = _cross_validated(clue, labels, fold_of, seed)
            found.scores[name] = pd.DataFrame(scores, checked, classes).assign(fold=fold_of)
    return found


def shortcut_warnings(
    aucs: dict[str, float | None], chance_margin: float = 0, told_apart: str = ""
) -> list[str]:
    return [
        f"{CLUE_TITLES[name]} alone reaches an AUC of {auc:.3f}{told_apart}. A model may learn "
        "this shortcut in place of the disease."
        for name, auc in aucs.items()
        if name != "together" and (auc or 0) >= max(WORRYING_AUC, 0.5 + chance_margin)
    ]


def _clues(cohort: Cohort) -> dict[str, _Clue]:
    images, quality = cohort.images, cohort.quality
    width, height = images["width"], images["height"]
    class_names = [*cohort.classes, *map(str, images["diagnosis"].dropna().unique())]
    clues = {
        "image_size": _distinct(np.nan_to_num(np.column_stack([width, height, width / height]))),
        "source": _categories(images["source"]),
        "file_format": _categories(file_formats(images["path"])),
        "name_pattern": _categories(name_patterns(images["id"], class_names)),
    }
    if "qc_given_mask" in quality and (given := quality["qc_given_mask"] == 1).nunique() > 1:
        clues["given_mask"] = _categories(given)
    for name, column in MEASURED_CLUES.items():
        if column in quality:
            ranks = quality[[column]].fillna(0).rank(method="min", pct=True)
            clues[name] = _distinct(np.ceil(_STEPS * ranks.to_numpy()))
    return clues


def _distinct(rows: np.ndarray) -> _Clue:
    codes = pd.DataFrame(rows).groupby(list(range(rows.shape[1]))).ngroup().to_numpy()
    return _Clue(codes, rows[np.unique(codes, return_index=True)[1]])


def _categories(values: pd.Series) -> _Clue:
    """A column for each of the commonest values."""
    codes = values.factorize(sort=True, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    common = np.argsort(-sizes, kind="stable")[:_MOST_VALUES]
    return _Clue(codes, np.arange(len(sizes))[:, None] == common)


def _cross_validated(
    clue: _Clue, labels: np.ndarray, fold_of: np.ndarray, seed: int
) -> tuple[float, np.ndarray]:
    """The mean AUC, and each image's held-out scores. A fold of one class gets none."""
    from sklearn.tree import DecisionTreeClassifier  # an audit without labels needs none

    classes, aucs = labels.max() + 1, []
    scores = np.full((len(labels), classes), np.nan)
    for held in (fold_of == fold for fold in range(fold_of.max() + 1)):
        if not np.ptp(labels[held]):
            continue
        cells, counts = np.unique((clue.codes * classes + labels)[~held], return_counts=True)
        rows, sides = np.divmod(cells, classes)
        leaf = min((_LEAF - 0.5) / counts.sum(), 0.5)
        tree = DecisionTreeClassifier(
            min_weight_fraction_leaf=leaf, max_leaf_nodes=64, random_state=seed
        ).fit(clue.values[rows], sides, sample_weight=counts)
        probabilities = np.zeros((len(clue.values), classes))
        probabilities[:, tree.classes_] = tree.predict_proba(clue.values)
        scores[held] = probabilities[clue.codes[held]]
        aucs.append(mean_auc(labels[held], scores[held]))
    return float(np.mean(aucs)), scores
