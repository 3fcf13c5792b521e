"""Applying a frozen model: with its own classes, and to images that it has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.tables import require_same
from gpufeat.cohort.target import conflict, in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.names import Patients
from gpufeat.models.model import Model
from gpufeat.study.metrics import Scored, as_scored
from gpufeat.study.overlap import overlap
from gpufeat.wording import abridged


def as_the_model_asks(cohort: Cohort, model: Model) -> Cohort:
    """Check the cohort against the model, and number its classes as the model does."""
    cohort.require_settings()
    require_same(cohort.settings, "The table", model.settings, "the model", more_families=True)
    if model.outcome:  # the labels were read on its scale
        return cohort
    if cohort.has_outcome:
        raise GpufeatError(f"The model predicts classes. Leave out {option('--outcome')}.")
    if cohort.multiclass and model.classes:
        places = {usual_name(name): place for place, name in enumerate(model.classes)}
        if strange := [name for name in cohort.classes if usual_name(name) not in places]:
            raise GpufeatError(
                f"The model's classes are {abridged(model.classes, 20)}, and the labels also have "
                f"{abridged(strange, 20)}. Rename those, or leave them out with "
                f"{option('--where')}."
            )
        renumbered = {n: places[usual_name(name)] for n, name in enumerate(cohort.classes)}
        return replace(
            cohort,
            images=cohort.images.assign(label=cohort.images["label"].map(renumbered)),
            gone=cohort.gone.assign(label=cohort.gone["label"].map(renumbered)),
            classes=model.classes,
            question=model.question,
        )
    if conflict(model.question, cohort.target):
        raise GpufeatError(
            "The model and these labels define the classes differently: it looks for "
            f"{in_words(model.question)}, and they state {in_words(cohort.target)}. Leave out "
            f"{option('--positive')}, {option('--label-column')} and {option('--multiclass')} "
            "to use the model's own definition of the classes."
        )
    return cohort


def unseen(
    cohort: Cohort, model: Model, patients: Patients | None = None
) -> tuple[Cohort, pd.Series]:
    """Leave out the groups that the model has seen. Also gives each such image's reason, by id."""
    whose = "training or calibration" if model.calibration else "training"
    reasons, notes = overlap(cohort, model, patients, whose)
    kept = replace(cohort, notes=cohort.notes + notes).without(
        reasons.notna().to_numpy(),
        f"sharing an id, file, lesion or patient with the model's {whose} images",
    )
    advice = "Use images that the model has not seen."
    if not patients:
        advice += f" If the patients' ids are equal by chance, add {option('--patients', 'new')}."
    require_both_classes(kept, advice)
    return kept, reasons.set_axis(cohort.images["id"]).dropna()


def inputs_for(model: Model, cohort: Cohort) -> np.ndarray:
    return model.values(cohort.features.join(cohort.added), cohort.settings, cohort.extra)


def scored_by(model: Model, cohort: Cohort) -> Scored:
    """Score all images, also those that `predict` refuses: leaving them out flatters the model."""
    scores = model.predictor(inputs_for(model, cohort))
    return as_scored(cohort, scores[None], model.predictor.calls(scores)[None])


def is_refused(model: Model, cohort: Cohort, values: np.ndarray) -> np.ndarray:
    """True for each image to which `predict` would give no score."""
    return model.why_refused(values, cohort.features.join(cohort.quality)) != ""
