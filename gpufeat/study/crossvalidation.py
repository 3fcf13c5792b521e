"""The outer folds: each row is scored by a predictor that learned nothing from its group."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from gpufeat.dataset.dataset import Dataset
from gpufeat.errors import whole_number
from gpufeat.learn.fitting import fit
from gpufeat.learn.method import Method
from gpufeat.study.metrics import Figures, Scored

Progress = Callable[[int, int], None]  # fits done, fits in all

_ROWS_WORTH_A_PROCESS = 5000  # over all folds; fewer are done before one has started
_ROWS_IN_FLIGHT = 400_000  # each fit holds a few copies of its rows
_PROCESSES_ON_A_GPU = 8  # each has a CUDA context of its own


@dataclass(frozen=True)
class Scores:
    scores: np.ndarray  # (repeats, rows)
    predicted: np.ndarray  # (repeats, rows)

    def figures(
        self, dataset: Dataset, seed: int, rows: np.ndarray | slice = slice(None)
    ) -> Figures:
        groups, scores, predicted = dataset.groups, self.scores, self.predicted
        return Scored.of(dataset.labels, groups, scores, predicted)[rows].figures()


@dataclass(frozen=True)
class CrossValidation(Scores):
    selected: np.ndarray  # for each column, the share of the folds that used it
    tuned: list[dict[str, Any]]  # each fold's settings


def cross_validate(
    dataset: Dataset,
    methods: list[Method],
    splits: np.ndarray,
    workers: int | None,
    progress: Progress | None,
) -> list[CrossValidation]:
    values = dataset.features.to_numpy()
    labels, groups = dataset.labels, dataset.groups
    folds = [(repeat, fold) for repeat, split in enumerate(splits) for fold in np.unique(split)]
    results = [
        CrossValidation(
            np.empty(splits.shape), np.empty(splits.shape, int), np.zeros(values.shape[1]), []
        )
        for _ in methods
    ]

    jobs = list(product(zip(methods, results, strict=True), folds))
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    pool = Parallel(_processes(methods, splits, workers), return_as="generator")
    with _interrupts_held():
        outcomes = pool(
            delayed(_one_fold)(values, labels, groups, splits[repeat] == fold, method)
            for (method, _), (repeat, fold) in jobs
        )
    for done, (scores, threshold, selected, tuned) in enumerate(outcomes):
        (_, result), (repeat, fold) = jobs[done]
        held = splits[repeat] == fold
        result.scores[repeat, held], result.predicted[repeat, held] = scores, scores >= threshold
        result.selected[selected] += 1 / len(folds)
        result.tuned.append(tuned)
        report(done + 1, len(jobs))
    return results


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started within this leave Ctrl-C to their parent, and print no traceback."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _processes(methods: list[Method], splits: np.ndarray, workers: int | None) -> int:
    """Not threads: much of a fit holds the GIL, and scikit-learn swaps global warning filters."""
    folds = (splits.max() + 1) * len(splits)
    rows = splits.shape[1]
    brief = folds * rows < _ROWS_WORTH_A_PROCESS and all(m.classifier != "rf" for m in methods)
    cores = cpu_count() if workers is None else whole_number(workers, "--workers", 1)
    if any(method.library == "cuML" for method in methods):
        cores = min(cores, _PROCESSES_ON_A_GPU)
    return 1 if brief else int(min(cores, folds * len(methods), max(2, _ROWS_IN_FLIGHT // rows)))


def _one_fold(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, held: np.ndarray, method: Method
) -> tuple[np.ndarray, float, np.ndarray, dict[str, Any]]:
    # One core for each fit: the scores then do not depend on the number of workers.
    with threadpool_limits(1):
        predictor, tuned = fit(values, labels, groups, ~held, method)
        return predictor(values[held]), predictor.threshold, predictor.selected, tuned
