"""Running the splits: each row is scored by a predictor that learned nothing from its group."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from gpufeat.cohort.splits import Splits
from gpufeat.errors import whole_number
from gpufeat.learn.method import Method
from gpufeat.study.examples import Examples
from gpufeat.study.importances import Importances, importances
from gpufeat.study.interrupts import interrupts_held
from gpufeat.study.metrics import Scored
from gpufeat.study.pooling import parts_to_average

Progress = Callable[[int, int], None]  # fits done, fits in all

_ROWS_WORTH_A_PROCESS = 5000  # over all folds; fewer are done before one has started
_ROWS_IN_FLIGHT = 400_000  # each fit holds a few copies of its rows
_PROCESSES_ON_A_GPU = 8  # each has a CUDA context of its own


@dataclass(frozen=True)
class CrossValidation:
    scored: Scored  # of the rows that the splits score
    alone: list[Scored]  # as `Fitted.alone`
    selected: np.ndarray  # for each column, the share of the folds that used it
    tuned: list[dict[str, Any]]  # each fold's settings
    importances: list[Importances]  # each fold's, if they were asked for


class _Fold(NamedTuple):
    scores: np.ndarray  # (predictors, rows, ...): the whole one, then each source's own
    calls: np.ndarray
    selected: np.ndarray
    tuned: dict[str, Any]
    importances: Importances | None


def cross_validate(
    examples: Examples,
    methods: list[Method],
    splits: Splits,
    multiclass: bool,
    workers: int | None,
    progress: Progress | None,
    explained: Method | None = None,
) -> list[CrossValidation]:
    """The importances are measured for the method `explained`."""
    count, rows = len(splits.fits), splits.scored
    parts = parts_to_average(
        examples.labels[rows], examples.groups[rows], splits.folds[:, rows], bool(splits.names)
    )
    jobs = list(product(methods, splits.fits))
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    pool = Parallel(
        _processes(methods, splits.folds, examples.labels.max() + 1, workers), return_as="generator"
    )
    with interrupts_held():
        outcomes = pool(
            delayed(_one_fold)(
                examples,
                splits.train(*fold),
                splits.test(*fold),
                method,
                count * (method == explained),
            )
            for method, fold in jobs
        )
    done = []
    for outcome in outcomes:
        done.append(outcome)
        report(len(done), len(jobs))
    each = (done[start : start + count] for start in range(0, len(done), count))
    return [_gathered(folds, examples, splits, multiclass, parts) for folds in each]


def _gathered(
    folds: list[_Fold],
    examples: Examples,
    splits: Splits,
    multiclass: bool,
    parts: np.ndarray | None,
) -> CrossValidation:
    shape = len(folds[0].scores), *splits.folds.shape
    scores, calls = np.empty((*shape, *folds[0].scores.shape[2:])), np.empty(shape, int)
    selected = np.zeros(len(examples.columns))
    for (repeat, number), fold in zip(splits.fits, folds, strict=True):
        held = splits.test(repeat, number)
        scores[:, repeat, held], calls[:, repeat, held] = fold.scores, fold.calls
        selected[fold.selected] += 1 / len(folds)
    rows = splits.scored
    labels, groups = examples.labels[rows], examples.groups[rows]
    whole, *alone = (
        Scored.of(labels, groups, own[:, rows], called[:, rows], multiclass, parts)
        for own, called in zip(scores, calls, strict=True)
    )
    measured = [fold.importances for fold in folds if fold.importances]
    return CrossValidation(whole, alone, selected, [fold.tuned for fold in folds], measured)


def _processes(methods: list[Method], splits: np.ndarray, classes: int, workers: int | None) -> int:
    """Not threads: much of a fit holds the GIL, and scikit-learn swaps global warning filters."""
    folds = (splits.max() + 1) * len(splits)
    rows = splits.shape[1]
    slow = ("rf", "blend") if classes > 2 else ("rf",)  # however few the rows
    brief = folds * rows < _ROWS_WORTH_A_PROCESS and all(m.classifier not in slow for m in methods)
    cores = cpu_count() if workers is None else whole_number(workers, "--workers", 1)
    if any(method.library == "cuML" for method in methods):
        cores = min(cores, _PROCESSES_ON_A_GPU)
    return 1 if brief else int(min(cores, folds * len(methods), max(2, _ROWS_IN_FLIGHT // rows)))


def _one_fold(
    examples: Examples, train: np.ndarray, test: np.ndarray, method: Method, explained_folds: int
) -> _Fold:
    whole, tuned, alone = examples.fit(train, method)
    predictors, values = [whole, *alone], examples.values[test]
    with threadpool_limits(1):
        scores = [predictor(values) for predictor in predictors]
        found = (
            importances(whole, examples.columns, values, explained_folds)
            if explained_folds
            else None
        )
    calls = [predictor.calls(own) for predictor, own in zip(predictors, scores, strict=True)]
    return _Fold(np.array(scores), np.array(calls), whole.selected, tuned, found)
