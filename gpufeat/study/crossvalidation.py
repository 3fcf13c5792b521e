"""Running the splits: each row is scored by a predictor that learned nothing from its group."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.splits import Splits
from gpufeat.errors import whole_number
from gpufeat.learn.fitting import THREAD_POOLS, Fitted, fit
from gpufeat.learn.method import Method
from gpufeat.learn.training_set import Choice
from gpufeat.study.examples import Examples
from gpufeat.study.importances import Importances, importances
from gpufeat.study.metrics import Scored, as_scored
from gpufeat.study.pooling import parts_to_average
from gpufeat.workers import map_in_workers

Progress = Callable[[int, int], None]  # fits done, fits in all

_ROWS_WORTH_A_PROCESS = 5000  # over all folds; fewer are done before one has started
_ROWS_IN_FLIGHT = 400_000  # each fit holds a few copies of its rows
_PROCESSES_ON_A_GPU = 8  # each has a CUDA context of its own


@dataclass(frozen=True)
class CrossValidation:
    scored: Scored  # of the rows that the splits score
    alone: list[Scored]  # as `Fitted.alone`
    selected: np.ndarray  # for each column, the share of the folds that used it
    tuned: list[Choice]  # each fold's settings
    importances: list[Importances]  # each fold's, if they were asked for
    final: Fitted | None = None  # of all rows, if it was asked for


class _Fold(NamedTuple):
    scores: np.ndarray  # (predictors, rows, ...): the whole one, then each source's own
    calls: np.ndarray
    selected: np.ndarray
    tuned: Choice
    importances: Importances | None


class _Task(NamedTuple):
    methods: list[Method]  # with one selector, whose work they share
    fold: tuple[int, int] | None  # a repeat and its fold, or None to fit all rows
    explained: Method | None = None


def cross_validate(
    cohort: Cohort,
    examples: Examples,
    methods: list[Method],
    splits: Splits,
    workers: int | None,
    progress: Progress | None,
    explained: Method | None = None,
    final: bool = False,
) -> list[CrossValidation]:
    """Each method's results. The method `explained` also gets importances.

    With `final`, the first method is also fitted to all rows, while the folds are.
    """
    rows = splits.scored
    labels, groups = cohort.labels[rows], cohort.groups[rows]
    parts = parts_to_average(labels, groups, splits.folds[:, rows], bool(splits.names))
    alike = {one.select: [m for m in methods if m.select == one.select] for one in methods}
    tasks = [_Task(some, fold, explained) for some in alike.values() for fold in splits.fits]
    if final:
        tasks.append(_Task(methods[:1], None))
    report = progress or (lambda done, total: None)
    report(0, len(tasks))
    processes = _processes(methods, len(tasks), len(rows), examples.labels.max() + 1, workers)
    done: dict[Method, list[Any]] = {method: [] for method in methods}
    with closing(map_in_workers(_run, (examples, splits), tasks, processes)) as outcomes:
        for number, (task, outcome) in enumerate(zip(tasks, outcomes, strict=True), 1):
            for method, result in zip(task.methods, outcome, strict=True):
                done[method].append(result)
            report(number, len(tasks))
    fitted, columns = done[methods[0]].pop() if final else None, len(examples.columns)
    first, *others = (_gathered(folds, cohort, columns, splits, parts) for folds in done.values())
    return [replace(first, final=fitted), *others]


def _gathered(
    folds: list[_Fold], cohort: Cohort, columns: int, splits: Splits, parts: np.ndarray | None
) -> CrossValidation:
    shape = len(folds[0].scores), *splits.folds.shape
    scores, calls = np.zeros((*shape, *folds[0].scores.shape[2:])), np.zeros(shape, int)
    selected = np.zeros(columns)
    for (repeat, number), fold in zip(splits.fits, folds, strict=True):
        held = splits.test(repeat, number)
        scores[:, repeat, held], calls[:, repeat, held] = fold.scores, fold.calls
        selected[fold.selected] += 1 / len(folds)
    whole, *alone = (
        replace(as_scored(cohort, own, called)[splits.scored], parts=parts)
        for own, called in zip(scores, calls, strict=True)
    )
    measured = [fold.importances for fold in folds if fold.importances]
    return CrossValidation(whole, alone, selected, [fold.tuned for fold in folds], measured)


def _processes(
    methods: list[Method], fits: int, rows: int, classes: int, workers: int | None
) -> int:
    """The number of processes to start. Threads would not do, since a fit holds the GIL."""
    slow = ("rf", "blend") if classes > 2 else ("rf",)  # however few the rows
    brief = fits * rows < _ROWS_WORTH_A_PROCESS and all(m.classifier not in slow for m in methods)
    cores = cpu_count() if workers is None else whole_number(workers, "--workers", 1)
    if any(method.library == "cuML" for method in methods):
        cores = min(cores, _PROCESSES_ON_A_GPU)
    return 1 if brief else int(min(cores, fits, max(2, _ROWS_IN_FLIGHT // rows)))


def _run(shared: tuple[Examples, Splits], task: _Task) -> list[_Fold | Fitted]:
    examples, splits = replace(shared[0], selections={}), shared[1]
    return [_fit_fold(examples, splits, method, task) for method in task.methods]


def _fit_fold(examples: Examples, splits: Splits, method: Method, task: _Task) -> _Fold | Fitted:
    if task.fold is None:
        return fit(examples, np.ones(len(examples.labels), bool), method)
    whole, tuned, alone = fit(examples, splits.train(*task.fold), method)
    predictors, values, found = [whole, *alone], examples.values[splits.test(*task.fold)], None
    with THREAD_POOLS.limit(limits=1):
        scores = [predictor(values) for predictor in predictors]
        if method == task.explained:
            found = importances(whole, examples.columns, values, len(splits.fits))
    calls = [predictor.calls(own) for predictor, own in zip(predictors, scores, strict=True)]
    return _Fold(np.array(scores), np.array(calls), whole.selected, tuned, found)
