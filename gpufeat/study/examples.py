"""From a study's arguments to the arrays that are learned from."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import encode, inputs_of, with_extra
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.loading import read_cohort, required, usable
from gpufeat.cohort.mixing import mixed_archives
from gpufeat.cohort.splits import with_outside_split
from gpufeat.cohort.tables import Tables
from gpufeat.io.paths import user_path
from gpufeat.learn.fitting import Fitted, fit
from gpufeat.learn.method import Method
from gpufeat.models.model import Model, as_model
from gpufeat.study.validation import as_the_model_asks


def study_cohort(
    tables: Tables | Cohort,
    labels: Tables | None,
    options: LabelOptions,
    extra: Tables = (),
    model: Model | str | PathLike[str] | None = None,
    split: str | None = None,
) -> tuple[Cohort, Model | None]:
    """The files that count, in an order that neither shards nor sorted rows change.

    With a model, the labels are read for its classes, and its further inputs are looked for.
    """
    frozen = None if model is None else as_model(model)
    if isinstance(tables, Cohort):  # a command has read it, to say what it understood
        return with_extra(tables, extra), frozen
    target = frozen.question if frozen else None
    cohort = read_cohort(tables, required(labels), options, target, split)
    if split:
        cohort = with_outside_split(cohort, split)
    cohort = usable(cohort)
    cohort = cohort.take(cohort.images["rank"].to_numpy().argsort())
    if frozen is None:
        return with_extra(cohort, extra), None
    file = [user_path(model)] if isinstance(model, str | PathLike) else []
    inputs = replace(cohort.inputs, model=names_of(file or [model], "MODEL"))
    cohort = replace(cohort, inputs=inputs, files=[*cohort.files, *file])
    return with_extra(as_the_model_asks(cohort, frozen), extra, frozen.extra), frozen


@dataclass(frozen=True)
class Examples:
    columns: list[str]
    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    archives: np.ndarray
    extra_starts: list[int]  # the first column of each further source

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        cohort.require_features()
        parts = [cohort.features]
        for names in cohort.extra_sources.values():
            parts.append(encode(cohort.extra, inputs_of(cohort.extra[names])))
        return cls(
            [name for part in parts for name in part],
            np.hstack(parts) if parts[1:] else parts[0].to_numpy(),
            cohort.labels,
            cohort.groups,
            mixed_archives(cohort),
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
