"""The cohort of `--outcome`, whose images have a number or a grade in place of a class."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.options import LabelOptions, Names, as_names
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.outcomes import read_outcome
from gpufeat.cohort.tables import Tables
from gpufeat.cohort.target import Target
from gpufeat.errors import GpufeatError, option
from gpufeat.models.model import Model
from gpufeat.study.pooling import halves


def read_graded(
    tables: Tables,
    labels: Tables | None,
    options: LabelOptions,
    name: str | None,
    order: Names | None,
    split: str | None,
    model: Model | None,
) -> tuple[Cohort | None, LabelOptions]:
    """The cohort or, if the outcome has two values, None and the options that read it as classes.

    A model of an outcome supplies the column's name and its scale.
    """
    question = model.question if model and model.outcome else None
    if not (name := name or (question and question["column"])):
        raise GpufeatError(f"{option('--order')} needs {option('--outcome')}.")
    stated, levels = as_names(order), question["levels"] if question else {}
    stated = tuple(stated[0].split(",")) if len(stated) == 1 else stated
    if list(pd.to_numeric(list(levels), errors="coerce")) != list(levels.values()):  # words
        stated = stated or tuple(levels)
    if question and stated and len(stated) != len(levels):
        raise GpufeatError(
            f"{option('--order')} must name a value for each of the model's {len(levels)} grades."
        )
    cohort, outcome, _ = read_outcome(
        tables, labels, OutcomeColumn(name, stated), (), options, split=split
    )
    values = outcome.values.to_numpy()
    if question and stated:
        values = np.array(list(levels.values()))[values.astype(int)]
    elif not question and outcome.kind == "binary":
        positive = options.positive or tuple(outcome.texts[values == values.max()].unique())
        return None, replace(options, label_column=name, positive=positive)
    steps = dict(zip(outcome.levels, np.unique(values).tolist(), strict=True))
    own: Target = {"column": name, "outcome": "ordinal", "levels": steps}
    if outcome.kind == "continuous":
        own |= {"outcome": "continuous", "levels": {}}
    graded = replace(
        cohort,
        images=cohort.images.assign(label=halves(values), outcome=values),
        question=question or own,
        classes=["lower values", "higher values"],
        notes=[*cohort.notes, outcome.describe()],
    )
    return graded, options
