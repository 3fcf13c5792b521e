"""From a study's arguments to its cohort, and from the cohort to the arrays that are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import encode, inputs_of, with_extra
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.labels.options import LabelOptions, Names, as_names
from gpufeat.cohort.loading import read_cohort, required, usable
from gpufeat.cohort.mixing import mixed_archives
from gpufeat.cohort.splits import with_outside_split
from gpufeat.cohort.tables import Table, Tables
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.learn.fitting import Dataset
from gpufeat.learn.names import Patients
from gpufeat.models.model import Model, ModelOrPath, as_model
from gpufeat.models.model_file import is_model_file
from gpufeat.study.graded import read_graded, require_the_models_direction
from gpufeat.study.validation import as_the_model_asks, inputs_for, unseen

Extra = Table | Model | Sequence[Table | Model]  # a text may also name a column


class Study(NamedTuple):
    """The labelled images, and the model that was given with them, if any."""

    cohort: Cohort
    frozen: Model | None  # the model of `--model`, which is tested as it is
    base: Model | None  # the model of `--with`, which a new one starts from


def read_study(
    tables: Tables,
    labels: Tables | None,
    options: LabelOptions,
    extra: Extra = (),
    outcome: str | None = None,
    order: Names | None = None,
    patients: Patients | None = None,
    model: ModelOrPath | None = None,
    split: str | None = None,
) -> Study:
    """Read the files that count, in an order that neither shards nor sorted rows change.

    With a model, the labels are read for its question, and its further inputs are looked for. The
    groups that a model in `extra` has seen are left out.
    """
    first, further = _split_off_model(extra)
    if first is not None and model is not None:
        raise GpufeatError(
            f"A trained model holds the model that it started from. Leave out {option('--with')}."
        )
    given = model if first is None else first
    known = None if given is None else as_model(given)
    cohort = None
    if outcome or as_names(order) or (known and known.outcome):
        cohort, options = read_graded(tables, labels, options, outcome, order, split, known)
    if cohort is None:
        question = known.question if known else None
        cohort = read_cohort(tables, required(labels), options, question, split)
        cohort = usable(with_outside_split(cohort, split) if split else cohort)
    cohort = cohort.take(cohort.images["rank"].to_numpy().argsort())
    if known is None:
        if patients:
            raise GpufeatError(
                f"{option('--patients')} needs {option('--model')} or a model to start from."
            )
        return Study(with_extra(cohort, further), None, None)

    file = [user_path(given)] if isinstance(given, str | PathLike) else []
    name = names_of(file or [given], "MODEL")
    cohort = as_the_model_asks(replace(cohort, files=[*cohort.files, *file]), known)
    if first is None:
        cohort = with_extra(cohort, further, known.extra)
    else:
        cohort = with_extra(unseen(cohort, known, patients)[0], further, known.extra or None)
    if known.outcome and as_names(order):
        require_the_models_direction(cohort, known)
    if first is None:
        return Study(replace(cohort, inputs=replace(cohort.inputs, model=name)), known, None)
    if lacking := [one for n, one in enumerate(cohort.classes) if n not in cohort.labels]:
        raise GpufeatError(
            f"To start from a model, the new images need all its classes, and lack {lacking[0]}."
        )
    inputs = replace(cohort.inputs, extra=[*cohort.inputs.extra, *name])
    notes = [*cohort.notes, f"Training starts from the model {Path(name[0]).name}."]
    return Study(replace(cohort, inputs=inputs, notes=notes), None, known)


def _split_off_model(extra: Extra) -> tuple[ModelOrPath | None, list[Any]]:
    single = isinstance(extra, str | PathLike | pd.DataFrame | pd.Series | Model)
    given: list[Any] = [extra] if single else list(extra)  # type: ignore[arg-type]
    models = [one for one in given if isinstance(one, Model) or is_model_file(one)]
    if len(models) > 1:
        raise GpufeatError(
            f"{option('--with')} takes one model. Train a single one on all the other archives."
        )
    first = models[0] if models else None
    return first, [one for one in given if one is not first]


@dataclass(frozen=True, kw_only=True)
class Examples(Dataset):
    columns: list[str]
    sources: list[str]  # the names of what `Fitted.alone` begins with

    @classmethod
    def of(cls, cohort: Cohort, base: Model | None = None) -> Self:
        cohort.require_features()
        parts = [cohort.features]
        for names in cohort.extra_sources.values():
            inputs = base.extra if base and base.extra else inputs_of(cohort.extra[names])
            parts.append(encode(cohort.extra, inputs))
        columns, first_model = [name for part in parts for name in part], None
        if base:
            inputs_for(base, cohort)  # names the columns that the table lacks
            places = pd.Index(columns).get_indexer(base.columns)
            first_model = replace(base.predictor, selected=places[base.predictor.selected])
        graded, first_name = cohort.has_outcome, cohort.inputs.extra[-1:] if base else []
        return cls(
            np.hstack(parts) if parts[1:] else parts[0].to_numpy(),
            cohort.labels,
            cohort.groups,
            np.zeros_like(cohort.labels) if graded else mixed_archives(cohort),
            np.cumsum([part.shape[1] for part in parts[:-1]], dtype=int).tolist(),
            cohort.images["outcome"].to_numpy(float) if graded else None,
            first_model,
            columns=columns,
            sources=["features", *cohort.extra_sources, *first_name],
        )
