"""Everything that is learned, from training rows alone.

Inner folds repeat the filling, scaling and selection. Their held-out scores choose the
classifier's settings, and then the calibration and the threshold.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.decision_functions import DecisionFunction, Predictor, sigmoid
from gpufeat.learn.folds import assign_folds, groups_in_rarer_class
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import Ranking
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.selectors import SELECTORS
from gpufeat.learn.svm import Choices

TUNING_ROWS = 2000
ENOUGH_HELD_OUT = 300  # of each class, to place the calibration and the threshold


@dataclass(frozen=True)
class _Rows:
    """Some rows of a table, which is not copied until they are needed."""

    table: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "_Rows":
        return _Rows(self.table, self.numbers[which], self.labels[which], self.groups[which])


def fit(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, train: np.ndarray, method: Method
) -> tuple[Predictor, dict[str, Any]]:
    """The predictor that the rows of `train` give, and the settings that tuning chose."""
    rows = _Rows(values, np.arange(len(values)), labels, groups)[train]
    choices = CLASSIFIERS[method.classifier].choices
    if len(choices) > 1 and len(rows.labels) > TUNING_ROWS:
        sample = _tuning_sample(rows, method.seed)
        choices = [choices[_best(*_held_out(sample, method, choices, len(sample.labels)))]]
    margins, truth = _held_out(rows, method, choices, ENOUGH_HELD_OUT)
    best = _best(margins, truth)
    slope, intercept = _calibrate(margins[best], truth)
    scores = sigmoid(slope * margins[best] + intercept)
    threshold = Ranking(truth, scores).threshold(method.sensitivity)
    selected, scaling, (decision,) = _fit_once(rows, method, [choices[best]])
    return Predictor(selected, scaling, decision, slope, intercept, threshold), choices[best]


def _fit_once(
    rows: _Rows, method: Method, choices: Choices
) -> tuple[np.ndarray, Scaling, list[DecisionFunction]]:
    values = rows.table[rows.numbers]
    scaling = Scaling.fit(values, method.scaling)
    values = scaling(values)
    selected = np.arange(values.shape[1])
    if method.select != "none":
        selected = SELECTORS[method.select]().fit(values, rows.labels).get_support(indices=True)
        values = np.ascontiguousarray(values[:, selected])
    classifier = CLASSIFIERS[method.classifier]
    decisions = classifier.fit(values, rows.labels, choices, method.library, method.seed)
    return selected, scaling.of_columns(selected), decisions


def _held_out(
    rows: _Rows, method: Method, choices: Choices, enough: int
) -> tuple[np.ndarray, np.ndarray]:
    """(choices, rows) of margins from classifiers that did not see the row's group, and labels.

    It stops at the fold that brings each class to `enough` rows.
    """
    wanted = 5 if len(rows.labels) < 1000 else 3
    folds = min(wanted, groups_in_rarer_class(rows.labels, rows.groups))
    fold_of = assign_folds(rows.labels, rows.groups, folds, method.seed)
    margins = np.empty((len(choices), len(rows.labels)))
    for fold in range(folds):
        held = fold_of == fold
        selected, scaling, decisions = _fit_once(rows[~held], method, choices)
        scaled = scaling(rows.table[np.ix_(rows.numbers[held], selected)])
        margins[:, held] = [decision(scaled) for decision in decisions]
        scored = fold_of <= fold
        if np.bincount(rows.labels[scored]).min() >= enough:
            break
    return margins[:, scored], rows.labels[scored]


def _tuning_sample(rows: _Rows, seed: int) -> _Rows:
    """Up to half of TUNING_ROWS from each class, one image of every group before any second."""
    picked = []
    for side in (0, 1):
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(rows.labels == side))
        further = np.ones(len(shuffled), bool)
        further[np.unique(rows.groups[shuffled], return_index=True)[1]] = False
        picked.append(shuffled[np.argsort(further, kind="stable")[: TUNING_ROWS // 2]])
    return rows[np.sort(np.concatenate(picked))]


def _best(margins: np.ndarray, labels: np.ndarray) -> int:
    return int(np.argmax([Ranking(labels, margin).auc() for margin in margins]))


def _calibrate(margins: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Platt's sigmoid. Its slope stays positive: calibration must not reverse a classifier."""
    positives, negatives = labels.sum(), (1 - labels).sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = margins.mean(), max(margins.std(), 1e-6)
    design = np.column_stack([(margins - centre) / spread, np.ones(len(margins))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ line
        errors = sigmoid(logits) - targets
        return np.mean(np.logaddexp(0, logits) - targets * logits), errors @ design / len(design)

    slope, intercept = minimize(loss, [1, 0], jac=True, bounds=[(0.05, None), (None, None)]).x
    return float(slope / spread), float(intercept - slope * centre / spread)
