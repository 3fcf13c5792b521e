"""Everything that is learned, from training rows alone.

Inner folds repeat the filling, scaling and selection. Their held-out scores choose the
classifier's settings, and then the calibration and the threshold.

Each source of columns gets a classifier of its own, and the calibration weighs their margins.
So a patient's age does not drown among hundreds of features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpufeat.cohort.folds import assign_folds, groups_in_rarer_class
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.calibration import calibrate, threshold
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.decision_functions import (
    Blend,
    DecisionFunction,
    OnColumns,
    Predictor,
    memberships,
    probabilities,
)
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.selectors import SELECTORS
from gpufeat.learn.training_set import Choice, TrainingSet
from gpufeat.learn.weights import archive_weights

TUNING_ROWS = 2000
ENOUGH_HELD_OUT = 300  # of each class, to place the calibration and the threshold


class Fitted(NamedTuple):
    predictor: Predictor
    tuned: Choice  # the settings that tuning chose for the features
    alone: list[Predictor]  # of each source if there are several; from three, then of all but each


@dataclass(frozen=True)
class _Rows:
    """Some rows of a table, which is not copied until they are needed."""

    table: np.ndarray
    numbers: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    archives: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "_Rows":
        each = self.numbers, self.labels, self.groups, self.archives
        return _Rows(self.table, *(array[which] for array in each))


class _Source(NamedTuple):
    selected: np.ndarray
    scaling: Scaling
    decision: DecisionFunction
    tuned: Choice
    margins: np.ndarray  # held out, of the same rows for every source
    truth: np.ndarray


def fit(
    values: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    train: np.ndarray,
    method: Method,
    archives: np.ndarray | None = None,
    extra_starts: Sequence[int] = (),
) -> Fitted:
    """What the rows of `train` teach. Further sources begin at the columns `extra_starts`."""
    archives = np.zeros(len(values), int) if archives is None else archives
    rows = _Rows(values, np.arange(len(values)), labels, groups, archives)[train]
    sources = []
    for start, stop in pairwise([0, *extra_starts, values.shape[1]]):
        own_method = replace(method, select="none") if start else method
        source = _fit_source(replace(rows, table=values[:, start:stop]), own_method)
        sources.append(source._replace(selected=source.selected + start))
    alone = [_combined([source], method) for source in sources] if extra_starts else []
    if len(sources) > 2:  # of two, one alone is the whole without the other
        alone += [_combined(sources[:n] + sources[n + 1 :], method) for n in range(len(sources))]
    return Fitted(_combined(sources, method), sources[0].tuned, alone)


def _fit_source(rows: _Rows, method: Method) -> _Source:
    choices = CLASSIFIERS[method.classifier].choices
    if len(choices) > 1 and len(rows.labels) > TUNING_ROWS:
        sample = _tuning_sample(rows, method.seed)
        choices = [choices[_best(*_held_out(sample, method, choices, len(sample.labels)))]]
    margins, truth = _held_out(rows, method, choices, ENOUGH_HELD_OUT)
    best = _best(margins, truth)
    selected, scaling, (decision,) = _fit_once(rows, method, [choices[best]])
    return _Source(selected, scaling, decision, choices[best], margins[best], truth)


def _combined(sources: list[_Source], method: Method) -> Predictor:
    margins, truth = np.array([source.margins for source in sources]), sources[0].truth
    slopes, intercept = calibrate(margins, truth)
    scores = probabilities(np.tensordot(slopes, margins, 1) + intercept)
    cut = threshold(scores, truth, method.sensitivity)
    if len(sources) == 1:
        return Predictor(*sources[0][:3], float(slopes[0]), intercept, cut)
    edges = np.cumsum([0, *(len(source.selected) for source in sources)]).tolist()
    members: list[DecisionFunction] = [
        OnColumns(start, stop, source.decision)
        for (start, stop), source in zip(pairwise(edges), sources, strict=True)
    ]
    selected = np.concatenate([source.selected for source in sources])
    scaling = Scaling.joined([source.scaling for source in sources])
    return Predictor(selected, scaling, Blend(members, slopes.tolist()), 1.0, intercept, cut)


def _fit_once(
    rows: _Rows, method: Method, choices: list[Choice]
) -> tuple[np.ndarray, Scaling, list[DecisionFunction]]:
    values = rows.table[rows.numbers]
    scaling = Scaling.fit(values, method.scaling)
    values = scaling(values)
    selected = np.arange(values.shape[1])
    if method.select != "none":
        selected = SELECTORS[method.select]().fit(values, rows.labels).get_support(indices=True)
        values = np.ascontiguousarray(values[:, selected])
    weights = archive_weights(rows.labels, rows.archives)
    data = TrainingSet(values, rows.labels, weights, method.library, method.seed)
    decisions = CLASSIFIERS[method.classifier].fit_all(data, choices)
    return selected, scaling.of_columns(selected), decisions


def _held_out(
    rows: _Rows, method: Method, choices: list[Choice], enough: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each choice's margins from classifiers that did not see the row's group, and the labels.

    It stops at the fold that brings each class to `enough` rows.
    """
    wanted = 5 if len(rows.labels) < 1000 else 3
    folds = min(wanted, groups_in_rarer_class(rows.labels, rows.groups))
    fold_of = assign_folds(rows.labels, rows.groups, folds, method.seed)
    classes = rows.labels.max() + 1
    margins = np.empty((len(choices), *memberships(rows.labels).shape))
    for fold in range(folds):
        held = fold_of == fold
        if len(np.unique(rows.labels[~held])) < classes:
            raise GpufeatError(
                "A rare class shares its few groups with others, and cannot be spread over the "
                f"inner folds. Leave out the rarest class with {option('--where')}."
            )
        selected, scaling, decisions = _fit_once(rows[~held], method, choices)
        scaled = scaling(rows.table[np.ix_(rows.numbers[held], selected)])
        margins[:, held] = [decision(scaled) for decision in decisions]
        scored = fold_of <= fold
        if np.bincount(rows.labels[scored], minlength=classes).min() >= enough:
            break
    return margins[:, scored], rows.labels[scored]


def _tuning_sample(rows: _Rows, seed: int) -> _Rows:
    """Equal parts of TUNING_ROWS from each class, one image of every group before any second."""
    picked, classes = [], rows.labels.max() + 1
    for side in range(classes):
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(rows.labels == side))
        further = np.ones(len(shuffled), bool)
        further[np.unique(rows.groups[shuffled], return_index=True)[1]] = False
        picked.append(shuffled[np.argsort(further, kind="stable")[: TUNING_ROWS // classes]])
    return rows[np.sort(np.concatenate(picked))]


def _best(margins: np.ndarray, labels: np.ndarray) -> int:
    return int(np.argmax([mean_auc(labels, margin) for margin in margins]))
