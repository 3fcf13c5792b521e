"""Testing a frozen model: on its own question, and on images that it has not seen."""

from dataclasses import replace

import numpy as np

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import usual_name
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.tables import require_same
from gpufeat.cohort.target import conflict, in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.models.model import Model, link_hashes
from gpufeat.study.metrics import Scored


def as_the_model_asks(dataset: Dataset, model: Model) -> Dataset:
    """With the model's own classes, of which an archive may lack some."""
    require_same(dataset.settings, "The table", model.settings, "the model", more_families=True)
    if dataset.multiclass and model.classes:
        places = {usual_name(name): place for place, name in enumerate(model.classes)}
        if strange := [name for name in dataset.classes if usual_name(name) not in places]:
            raise GpufeatError(
                f"The model's classes are {abridged(model.classes, 20)}, and the labels also have "
                f"{abridged(strange, 20)}. Rename those, or leave them out with "
                f"{option('--where')}."
            )
        renumbered = {n: places[usual_name(name)] for n, name in enumerate(dataset.classes)}
        return replace(
            dataset,
            images=dataset.images.assign(label=dataset.images["label"].map(renumbered)),
            failed=dataset.failed.map(renumbered),
            classes=model.classes,
            question=model.question,
        )
    if conflict(model.question, dataset.question):
        raise GpufeatError(
            "The model answers another question than these labels: it looks for "
            f"{in_words(model.question)}, and they state {in_words(dataset.question)}. Without "
            f"{option('--positive')}, {option('--label-column')} and {option('--multiclass')}, "
            "the model's own is asked."
        )
    return dataset


def unseen(dataset: Dataset, model: Model) -> tuple[Dataset, int]:
    """Without the groups that overlap with the training images, and how many images those have."""
    seen = dataset.links["group"][
        np.isin(link_hashes(dataset.links), model.seen) & dataset.links["portable"]
    ]
    overlapping = np.isin(dataset.groups, seen)
    whose = "training or calibration" if model.calibration else "training"
    notes = list(dataset.notes)
    if not (dataset.images["fingerprint"] != "").any():
        notes.append(f"No fingerprints were compared with those of the {whose} images.")
    elif len(model.fingerprints):
        from gpufeat.matching.pairs import matches_any  # Numba is slow to import

        known = matches_any(dataset.images["fingerprint"], model.fingerprints)
        overlapping |= np.isin(dataset.groups, dataset.groups[known])
        notes.append(f"Images whose fingerprint matches a {whose} image's: {known.sum():,}.")
    if len(model.fingerprints) == added_fingerprints(model):
        notes.append(
            "The model holds no fingerprints of its training images, so altered copies of them are "
            "not recognised. Extract those again, and train again."
        )
    dataset = replace(dataset, notes=notes)
    reason = f"sharing an id, file, lesion or patient with the model's {whose} images"
    dataset = dataset.without(overlapping, reason)
    require_both_classes(dataset, "Use images that the model has not seen.")
    return dataset, int(overlapping.sum())


def added_fingerprints(model: Model) -> int:
    """How many of a model's came with its calibrations."""
    return int(model.about.get("calibration", {}).get("fingerprints", 0))


def inputs_for(model: Model, dataset: Dataset) -> np.ndarray:
    return model.values(dataset.features.join(dataset.added), dataset.settings, dataset.extra)


def scored_by(model: Model, dataset: Dataset) -> Scored:
    """Every image, also those that `predict` refuses: leaving them out would flatter the model."""
    scores = model.predictor(inputs_for(model, dataset))
    return Scored.of(
        dataset.labels,
        dataset.groups,
        scores[None],
        model.predictor.calls(scores)[None],
        dataset.multiclass,
    )
