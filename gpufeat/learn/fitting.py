"""Everything that is learned, from training rows alone.

Inner folds repeat the filling, scaling and selection. Their held-out scores choose the
classifier's settings, and then the calibration and the threshold.

Each source of columns gets a classifier of its own, and the calibration weighs their margins.
So a patient's age does not drown among hundreds of features.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn import config_context
from threadpoolctl import ThreadpoolController

from gpufeat.cohort.folds import assign_folds, groups_by_class
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.calibration import calibrated, margin_spread
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.decision_functions import Member, Predictor, combined, memberships
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.selectors import SELECTORS
from gpufeat.learn.training_set import Choice, TrainingSet
from gpufeat.learn.weights import archive_weights

TUNING_ROWS = 2000
ENOUGH_HELD_OUT = 300  # of each class, to place the calibration and the threshold
GROUPS_FOR_ONE_FIT = 10 * ENOUGH_HELD_OUT  # of each class
ROWS_OF_A_CLASS, TIMES_THE_RAREST = 20_000, 3  # a class with more than both is thinned
FIRST_MODEL_ROWS = 100  # so many local images count as much as the model that a study starts from
THREAD_POOLS = ThreadpoolController()  # finding them anew would take as long as a small fit
_SMALL_TABLE = 1000  # rows


@dataclass(frozen=True)
class Dataset:
    """The arrays of a study. A fit names its rows by number, so that none is copied early."""

    values: np.ndarray
    labels: np.ndarray  # with an outcome they only stratify the folds and guide the selectors
    groups: np.ndarray
    archives: np.ndarray
    extra_starts: list[int] = field(default_factory=list)  # each further source's first column
    outcome: np.ndarray | None = None
    first_model: Predictor | None = None  # from other archives; it reads the same `values`
    # The columns that each selector chose from some rows, for other classifiers on those rows.
    selections: dict[tuple[str, str, bytes], np.ndarray] = field(default_factory=dict)

    @property
    def targets(self) -> np.ndarray:
        return self.labels if self.outcome is None else self.outcome


class Fitted(NamedTuple):
    predictor: Predictor
    tuned: Choice  # the settings that tuning chose for the features
    alone: list[Predictor]  # of each source if there are several; from three, then of all but each


class _Source(NamedTuple):
    member: Member
    margins: np.ndarray  # held out, of the same rows for every source


def fit(data: Dataset, train: np.ndarray, method: Method) -> Fitted:
    """Learn from the rows where `train` is true, on one core: workers then change no score."""
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with THREAD_POOLS.limit(limits=1), unchecked:
        return _fit_sources(data, np.flatnonzero(train), method)


def _fit_sources(data: Dataset, rows: np.ndarray, method: Method) -> Fitted:
    sources, tuned = [], []
    for start, stop in pairwise([0, *data.extra_starts, data.values.shape[1]]):
        own = replace(data, values=data.values[:, start:stop])
        own_method = replace(method, select="none") if start else method
        member, choice, margins, held = _fit_source(own, rows, own_method)
        sources.append(_Source(replace(member, selected=member.selected + start), margins))
        tuned.append(choice)
    if first := data.first_model:
        sources.append(_Source(first, first.margins(data.values[held])))

    def predictor(chosen: list[_Source]) -> Predictor:
        if chosen[-1].member is first and chosen[0] is sources[0]:
            chosen = [_with_first_model(chosen[0], chosen[-1], len(rows)), *chosen[1:-1]]
        members, margins = zip(*chosen, strict=True)
        return calibrated(list(members), np.array(margins), data.targets[held], method.sensitivity)

    alone = [[source] for source in sources] if len(sources) > 1 else []
    if len(sources) > 2:  # of two, one alone is the whole without the other
        alone += [sources[:n] + sources[n + 1 :] for n in range(len(sources))]
    return Fitted(predictor(sources), tuned[0], list(map(predictor, alone)))


def _with_first_model(local: _Source, first: _Source, rows: int) -> _Source:
    """Blend standardised margins by a fixed rule, since a few rows cannot tell the best weights."""
    share = rows / (rows + FIRST_MODEL_ROWS)
    weights = [share / margin_spread(local.margins), (1 - share) / margin_spread(first.margins)]
    margins = np.tensordot(weights, [local.margins, first.margins], 1)
    return _Source(combined([local.member, first.member], weights), margins)


def _fit_source(
    data: Dataset, rows: np.ndarray, method: Method
) -> tuple[Member, Choice, np.ndarray, np.ndarray]:
    """The classifier, its settings, its held-out margins, and the rows that those belong to."""
    choices = CLASSIFIERS[method.classifier].choices
    if len(choices) > 1 and len(rows) > TUNING_ROWS:
        sample = _sample(data, rows, TUNING_ROWS // (data.labels.max() + 1), method.seed)
        margins, held = _held_out(data, sample, method, choices, len(sample))
        choices = [choices[_best(margins, data.targets[held])]]
    labels, groups = data.labels[rows], data.groups[rows]
    if (rarest := groups_by_class(labels, groups).min()) >= GROUPS_FOR_ONE_FIT:
        # The held-out rows are so small a share that a second fit would learn nothing from them.
        aside = assign_folds(labels, groups, min(rarest // ENOUGH_HELD_OUT, 20), method.seed) == 0
        (member,) = _fit_once(data, rows[~aside], method, choices)
        return member, choices[0], _margins([member], data, rows[aside])[0], rows[aside]
    margins, held = _held_out(data, rows, method, choices, ENOUGH_HELD_OUT)
    best = _best(margins, data.targets[held])
    (member,) = _fit_once(data, rows, method, [choices[best]])
    return member, choices[best], margins[best], held


def _fit_once(
    data: Dataset, rows: np.ndarray, method: Method, choices: list[Choice]
) -> list[Member]:
    most = max(ROWS_OF_A_CLASS, TIMES_THE_RAREST * int(np.bincount(data.labels[rows]).min()))
    rows = _sample(data, rows, most, method.seed) if len(rows) > most else rows
    values, labels = data.values[rows], data.labels[rows]
    scaling = Scaling.fit(values, method.scaling)
    values = scaling(values)
    selected = np.arange(values.shape[1])
    if method.select != "none":
        if (key := (method.scaling, method.select, rows.tobytes())) not in data.selections:
            selector = SELECTORS[method.select]().fit(values, labels)
            data.selections[key] = selector.get_support(indices=True)
        selected = data.selections[key]
        values = np.ascontiguousarray(values[:, selected])
    targets, weights = labels, archive_weights(labels, data.archives[rows])
    if data.outcome is not None:
        # Normal scores, so that a few very thick tumours do not decide the fit.
        targets = ndtri((rankdata(data.outcome[rows]) - 0.5) / len(rows))
        targets, weights = targets / targets.std(), np.ones(len(rows))
    training = TrainingSet(values, targets, weights, method.library, method.seed)
    decisions = CLASSIFIERS[method.classifier].fit_all(training, choices)
    return [Member(selected, scaling.of_columns(selected), decision) for decision in decisions]


def _held_out(
    data: Dataset, rows: np.ndarray, method: Method, choices: list[Choice], enough: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each choice's margins from classifiers that did not see the row's group, and those rows.

    It stops at the fold that brings each class to `enough` rows.
    """
    labels, groups = data.labels[rows], data.groups[rows]
    folds = min(5 if len(rows) < _SMALL_TABLE else 3, int(groups_by_class(labels, groups).min()))
    if len(rows) < _SMALL_TABLE:
        choices = [choice | CLASSIFIERS[method.classifier].brief for choice in choices]
    fold_of, classes = assign_folds(labels, groups, folds, method.seed), labels.max() + 1
    margins = np.empty((len(choices), *memberships(labels).shape))
    for fold in range(folds):
        held = fold_of == fold
        if len(np.unique(labels[~held])) < classes:
            raise GpufeatError(
                "A rare class shares its few groups with others, and cannot be spread over the "
                f"inner folds. Leave out the rarest class with {option('--where')}."
            )
        margins[:, held] = _margins(_fit_once(data, rows[~held], method, choices), data, rows[held])
        scored = fold_of <= fold
        if np.bincount(labels[scored], minlength=classes).min() >= enough:
            break
    return margins[:, scored], rows[scored]


def _margins(members: list[Member], data: Dataset, rows: np.ndarray) -> list[np.ndarray]:
    """Each member's margins for the rows. All share the first one's columns and scaling."""
    scaled = members[0].scaling(data.values[np.ix_(rows, members[0].selected)])
    return [member.scorer(scaled) for member in members]


def _sample(data: Dataset, rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Up to `most` rows of each class, with one image of every group before any second."""
    picked = []
    for side in range(data.labels.max() + 1):
        shuffled = np.random.default_rng(seed).permutation(rows[data.labels[rows] == side])
        further = np.ones(len(shuffled), bool)
        further[np.unique(data.groups[shuffled], return_index=True)[1]] = False
        picked.append(shuffled[np.argsort(further, kind="stable")[:most]])
    return np.sort(np.concatenate(picked))


def _best(margins: np.ndarray, targets: np.ndarray) -> int:
    """The choice with the best AUC or, for an outcome, the best rank correlation."""
    if targets.dtype.kind == "f":
        return int(np.argmax(rankdata(margins, axis=1) @ rankdata(targets)))
    return int(np.argmax([mean_auc(targets, margin) for margin in margins]))
