"""Testing a frozen model: on its own question, and on images that it has not seen."""

from dataclasses import replace

import numpy as np

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.tables import require_same
from gpufeat.cohort.target import conflict, in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.models.model import Model, link_hashes
from gpufeat.study.metrics import Scored


def as_the_model_asks(cohort: Cohort, model: Model) -> Cohort:
    """With the model's own classes, of which an archive may lack some."""
    require_same(cohort.settings, "The table", model.settings, "the model", more_families=True)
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
            failed=cohort.failed.map(renumbered),
            classes=model.classes,
            question=model.question,
        )
    if conflict(model.question, cohort.target):
        raise GpufeatError(
            "The model answers another question than these labels: it looks for "
            f"{in_words(model.question)}, and they state {in_words(cohort.target)}. Without "
            f"{option('--positive')}, {option('--label-column')} and {option('--multiclass')}, "
            "the model's own is asked."
        )
    return cohort


def unseen(cohort: Cohort, model: Model) -> tuple[Cohort, int]:
    """Without the groups that overlap with the training images, and how many images those have."""
    seen = cohort.links["group"][
        np.isin(link_hashes(cohort.links), model.seen) & cohort.links["portable"]
    ]
    overlapping = np.isin(cohort.groups, seen)
    whose = "training or calibration" if model.calibration else "training"
    notes = list(cohort.notes)
    if not (cohort.images["fingerprint"] != "").any():
        notes.append(f"No fingerprints were compared with those of the {whose} images.")
    elif len(model.fingerprints):
        from gpufeat.matching.pairs import matches_any  # Numba is slow to import

        known = matches_any(cohort.images["fingerprint"], model.fingerprints)
        overlapping |= np.isin(cohort.groups, cohort.groups[known])
        notes.append(f"Images whose fingerprint matches a {whose} image's: {known.sum():,}.")
    if len(model.fingerprints) == added_fingerprints(model):
        notes.append(
            "The model holds no fingerprints of its training images, so altered copies of them are "
            "not recognised. Extract those again, and train again."
        )
    cohort = replace(cohort, notes=notes)
    reason = f"sharing an id, file, lesion or patient with the model's {whose} images"
    cohort = cohort.without(overlapping, reason)
    require_both_classes(cohort, "Use images that the model has not seen.")
    return cohort, int(overlapping.sum())


def added_fingerprints(model: Model) -> int:
    """How many of a model's came with its calibrations."""
    return int(model.about.get("calibration", {}).get("fingerprints", 0))


def inputs_for(model: Model, cohort: Cohort) -> np.ndarray:
    return model.values(cohort.features.join(cohort.added), cohort.settings, cohort.extra)


def scored_by(model: Model, cohort: Cohort) -> Scored:
    """Every image, also those that `predict` refuses: leaving them out would flatter the model."""
    scores = model.predictor(inputs_for(model, cohort))
    return Scored.of(
        cohort.labels,
        cohort.groups,
        scores[None],
        model.predictor.calls(scores)[None],
        cohort.multiclass,
    )
