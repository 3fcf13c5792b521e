"""The cohort of `--outcome`, whose images have a number or a grade in place of a class."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.options import LabelOptions, Names, as_names
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.cohort.outcomes import read_outcome
from gpufeat.cohort.tables import Tables
from gpufeat.cohort.target import Target
from gpufeat.errors import GpufeatError, option
from gpufeat.models.model import Model
from gpufeat.study.pooling import halves
from gpufeat.study.validation import scored_by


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
    if are_numbered_for_the_user(levels):
        stated = stated or tuple(levels)
    if question and stated:
        _require_the_models_grades(stated, list(levels))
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


def are_numbered_for_the_user(levels: dict[str, float]) -> bool:
    """True if the grades' numbers are not those in the labels, as when those hold words."""
    return list(pd.to_numeric(list(levels), errors="coerce")) != list(levels.values())


def require_the_models_direction(cohort: Cohort, model: Model) -> None:
    """Another archive's names for the grades show a reversed `--order` only by the scores."""
    if (scored_by(model, cohort).figures()["spearman"]["high"] or 0) < 0:
        raise GpufeatError(
            f"The model's predictions clearly fall as the grades rise, so {option('--order')} "
            f"seems to be reversed. It must run as the model's grades do: {', '.join(model.levels)}"
            ". If it does, write those names in the labels, and leave the option out."
        )


def _require_the_models_grades(stated: tuple[str, ...], grades: list[str]) -> None:
    places = {usual_name(grade): place for place, grade in enumerate(grades)}
    shared = [places[name] for name in map(usual_name, stated) if name in places]
    if len(stated) != len(grades) or shared != sorted(shared):
        raise GpufeatError(
            f"{option('--order')} must name a value for each of the model's {len(grades)} grades, "
            f"in their order: {', '.join(grades)}."
        )
