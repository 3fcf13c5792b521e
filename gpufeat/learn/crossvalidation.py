"""The outer folds: each row is scored by a predictor that learned nothing from its group."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from gpufeat.learn.dataset import Dataset
from gpufeat.learn.fitting import fit
from gpufeat.learn.method import Method
from gpufeat.learn.metrics import Figures, Ranking, figures_with_intervals

Progress = Callable[[int, int], None]  # fits done, fits in all

_ROWS_IN_FLIGHT = 400_000  # each fit holds a few copies of its rows


@dataclass(frozen=True)
class Scores:
    scores: np.ndarray  # (repeats, rows)
    predicted: np.ndarray  # (repeats, rows)

    def figures(
        self, dataset: Dataset, seed: int, rows: np.ndarray | slice = slice(None)
    ) -> Figures:
        rankings = [
            Ranking(dataset.labels[rows], scores[rows], predicted[rows])
            for scores, predicted in zip(self.scores, self.predicted, strict=True)
        ]
        return figures_with_intervals(rankings, dataset.groups[rows], seed)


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

    def run(method: Method, result: CrossValidation, repeat: int, fold: int) -> tuple[Any, ...]:
        held = splits[repeat] == fold
        predictor, tuned = fit(values, labels, groups, ~held, method)
        result.scores[repeat, held] = scores = predictor(values[held])
        result.predicted[repeat, held] = scores >= predictor.threshold
        return result, predictor.selected, tuned

    jobs = [(*pair, *fold) for pair in zip(methods, results, strict=True) for fold in folds]
    threads = min(workers or cpu_count(), max(2, _ROWS_IN_FLIGHT // len(values)))
    if any(method.engine == "cuML" for method in methods):
        threads = 1
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    # One core for each fit: the scores then do not depend on the number of workers.
    with threadpool_limits(1):
        pool = Parallel(threads, backend="threading", return_as="generator")
        for done, (result, selected, tuned) in enumerate(pool(delayed(run)(*j) for j in jobs), 1):
            result.selected[selected] += 1 / len(folds)
            result.tuned.append(tuned)
            report(done, len(jobs))
    return results
