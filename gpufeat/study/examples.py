"""From a study's arguments to the arrays that are learned from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.extra import encode, inputs_of, with_extra
from gpufeat.cohort.loading import as_dataset
from gpufeat.cohort.mixing import mixed_archives
from gpufeat.cohort.tables import Tables
from gpufeat.learn.fitting import Fitted, fit
from gpufeat.learn.method import Method
from gpufeat.models.model import Model
from gpufeat.study.validation import as_the_model_asks


def study_dataset(
    tables: Tables | Dataset,
    labels: Tables | None,
    extra: Tables,
    model: Model | None = None,
    **options: Any,
) -> Dataset:
    """With a model, the labels answer its question, and its further inputs are looked for."""
    if model is None or isinstance(tables, Dataset):
        return with_extra(as_dataset(tables, labels, **options), extra)
    dataset = as_dataset(tables, labels, question=model.question, **options)
    return with_extra(as_the_model_asks(dataset, model), extra, model.extra)


@dataclass(frozen=True)
class Examples:
    columns: list[str]
    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    archives: np.ndarray
    extra_starts: list[int]  # the first column of each further source

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        dataset.require_features()
        parts = [dataset.features]
        for names in dataset.extra_sources.values():
            parts.append(encode(dataset.extra, inputs_of(dataset.extra[names])))
        return cls(
            [name for part in parts for name in part],
            np.hstack(parts) if parts[1:] else parts[0].to_numpy(),
            dataset.labels,
            dataset.groups,
            mixed_archives(dataset),
            np.cumsum([part.shape[1] for part in parts[:-1]], dtype=int).tolist(),
        )

    def fit(self, train: np.ndarray, method: Method) -> Fitted:
        # One core for each fit: the scores then do not depend on the number of workers.
        with threadpool_limits(1):
            return fit(
                self.values,
                self.labels,
                self.groups,
                train,
                method,
                self.archives,
                self.extra_starts,
            )
