"""Which images of a cohort a model may have been trained on, and what was compared to find out."""

from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.hashed_ids import are_hashed
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, link_kind, normalized, subject_of
from gpufeat.cohort.links import CONTENT_KINDS, SPLIT_LINK, are_subjects, have_many_digits
from gpufeat.errors import GpufeatError, option
from gpufeat.io.pseudonyms import DICOM_LINK, VARIABLE, key_id
from gpufeat.learn.names import Patients
from gpufeat.models.model import Model
from gpufeat.study.recognition import recognise
from gpufeat.wording import abridged, counted, listed


class LeakCheck(NamedTuple):
    """Which test images share a lesion or patient with an outside model's training images."""

    leaked: np.ndarray  # for each row of the cohort
    ids: list[str]  # of the leaked images
    checked: bool  # False if there was nothing to compare
    compared: str  # whole sentences on what was compared, or on why nothing was


def leak_check(cohort: Cohort) -> LeakCheck:
    """For the test images of a cohort that has been through `with_outside_split`."""
    links, training = cohort.links[cohort.links["binds"]], cohort.outside_training
    theirs, ours = (links[links["key"].isin(keys)] for keys in (training, cohort.images["key"]))
    kinds = sorted(set(theirs["kind"][are_subjects(theirs)]) & set(ours["kind"]))
    by_ids = training.isin(theirs["key"][theirs["kind"].isin(kinds)])
    by_files = training.isin(theirs["key"][(theirs["kind"] == "file") & (theirs["row"] >= 0)])
    ways = [
        "their groups in the splits file" if kind == SPLIT_LINK else f"their {kind} ids"
        for kind in kinds
    ]
    if by_files.any():
        printed = (cohort.images[FINGERPRINT] != "").any()
        ways.append("their bytes and fingerprints" if printed else "their bytes")
    leaked = cohort.images["repeats_training"].to_numpy(bool)
    others = "images of the other folds" if "fold" in cohort.images else "training images"
    if not ways:
        cause = (
            f"the table lacks the {others}, and the labels give them no lesion or patient ids"
            if len(training)
            else "neither the labels nor the table have a training image"
        )
        sentences = [f"Leaks were not checked, because {cause}."]
    else:
        number = "the" if "fold" in cohort.images else f"{(by_ids | by_files).sum():,}"
        sentences = [f"The test images were compared with {number} {others} by {listed(ways)}."]
        if SPLIT_LINK not in kinds and (lacking := (by_ids & ~by_files).sum()):
            sentences.append(f"The table lacks {lacking:,} of those, so only their ids were used.")
        if unknown := (~by_ids & ~by_files).sum():
            sentences.append(f"{unknown:,} more have no file or id, and were not checked.")
        if not kinds:
            sentences.append("Without patient ids, other lesions of one patient were not found.")
        elif bare := (~cohort.images["key"].isin(ours["key"][ours["kind"].isin(kinds)])).sum():
            sentences.append(f"Of the test images, {bare:,} have no such id.")
    ids = cohort.images["id"][leaked].tolist()
    return LeakCheck(leaked, ids, bool(ways) or bool(ids), " ".join(sentences))


def overlap(
    cohort: Cohort, model: Model, patients: str | None, whose: str
) -> tuple[pd.Series, list[str]]:
    """For each image, what its group has in common with the model's images, or NaN; and notes."""
    if patients not in (None, *get_args(Patients)):
        raise GpufeatError(f"{option('--patients')} is match or new; got {patients!r}.")
    links = cohort.links[cohort.links["group"].isin(cohort.groups)]
    links = links.join(recognise(links, model.seen))
    alike, notes = _by_fingerprint(cohort, model, whose)
    notes.insert(0, _compared(links, model, whose))
    notes += _limits(links, model)
    if patients == "new":
        # A long id is no coincidence. A hash does not show the length.
        long = have_many_digits(links["value"]) & ~are_hashed(links)
        coincidences = links["seen"] & are_subjects(links) & ~long
        notes.append(
            f"As {option('--patients', 'new')} states, these patients are taken to be new to the "
            f"model. Of their ids, {links['link'][coincidences].nunique():,} equal one of its own."
        )
        links = links[~coincidences]
    else:
        certain = [*alike, *links["group"][links["seen"] & links["portable"]]]
        rest = links[~links["group"].isin(certain)]
        notes += _incomparable(rest, model, patients)
        notes += _short_numbers(rest[rest["seen"]], cohort, patients)
    seen = links[links["seen"]]
    names = (seen["kind"] + " id").replace({"id id": "image id"})
    names = names.mask(seen["kind"].isin(CONTENT_KINDS), seen["kind"]).set_axis(seen["group"])
    shared: dict[int, set[str]] = {group: {"fingerprint"} for group in alike}
    for group, name in zip(names.index, names, strict=True):
        shared.setdefault(group, set()).add(name)
    reasons = cohort.images["group"].map({g: ", ".join(sorted(own)) for g, own in shared.items()})
    return reasons, notes


def _compared(links: pd.DataFrame, model: Model, whose: str) -> str:
    """A sentence on the ids. Fingerprints, and what could not be compared, have their own."""
    readable = [traces for traces in model.seen if traces.key_id in (None, key_id())]
    has_ids = any(traces.kinds is None or set(traces.kinds) - {SPLIT_LINK} for traces in readable)
    kinds = sorted(set(links["kind"][are_subjects(links)]) - {SPLIT_LINK}) if has_ids else []
    ways = listed(["their bytes", *(f"their {kind} ids" for kind in kinds)])
    return f"The images were compared with the model's {whose} images by {ways}."


def added_fingerprints(model: Model) -> int:
    """How many of a model's came with its calibrations."""
    return int(model.about.get("calibration", {}).get("fingerprints", 0))


def _by_fingerprint(cohort: Cohort, model: Model, whose: str) -> tuple[np.ndarray, list[str]]:
    """The groups that show a training lesion, and notes."""
    known, notes = np.zeros(len(cohort.groups), bool), []
    if not (cohort.images["fingerprint"] != "").any():
        notes.append(f"No fingerprints were compared with those of the {whose} images.")
    elif len(model.fingerprints):
        from gpufeat.matching.pairs import matches_any  # Numba is slow to import

        known[:] = matches_any(cohort.images["fingerprint"], model.fingerprints)
        matched = int(known.sum())
        notes.append(f"Fingerprints match {counted(matched, 'image')} with the {whose} set.")
    if len(model.fingerprints) == added_fingerprints(model):
        notes.append(
            "The model holds no fingerprints of its training images, so altered copies of them are "
            "not recognised. Extract those again, and train again."
        )
    return cohort.groups[known], notes


def _limits(links: pd.DataFrame, model: Model) -> list[str]:
    """What was not compared, and why."""
    notes = []
    known = {kind for traces in model.seen for kind in traces.kinds or ()} - {SPLIT_LINK}
    if known and (others := set(links["kind"][are_hashed(links)]) - known - {DICOM_LINK}):
        notes.append(
            f"The splits file holds hashes of {listed(sorted(others))} ids, and the model has no "
            "ids of that name. Give the original labels too, so that they can be compared."
        )
    if any(t.key_id not in (None, key_id()) and t.kinds != [DICOM_LINK] for t in model.seen):
        notes.append(
            "The model was made with another private key, so the ids of its training images could "
            "not be compared with these."
        )
    if set(links["kind"][are_subjects(links)]) <= {SPLIT_LINK}:
        notes.append(
            "These labels have no patient or lesion ids, so other lesions of the model's training "
            "patients cannot be recognised."
        )
    elif all(t.kinds is not None and set(t.kinds) <= {SPLIT_LINK} for t in model.seen):
        notes.append(
            "The model was trained without patient or lesion ids, so other lesions of its training "
            "patients cannot be recognised."
        )
    return notes


def _incomparable(links: pd.DataFrame, model: Model, patients: str | None) -> list[str]:
    """An error, unless the user says that only the patients that we added can recur."""
    adapted = model.calibration or "first_model" in model.about
    ours = adapted and any(t.key_id == key_id() and t.kinds for t in model.seen)
    if ours and patients and links[["other_key", "no_numbers"]].any(axis=None):
        return [
            "The ids could be compared only with those of the calibration or local images. These "
            "patients are taken to be absent from the model's first training."
        ]
    otherwise = (
        "If none of these patients was in its training, add "
        f"{option('--patients', 'match' if ours else 'new')}"
        f"{', which still leaves out its calibration or local ones' if ours else ''}."
    )
    if links["other_key"].any():
        raise GpufeatError(
            "The model's patient and lesion ids were hashed with another private key than these "
            f"images', so they cannot be compared. {otherwise} Files and fingerprints are then "
            f"still compared. To compare the ids too, set {VARIABLE} to the text of "
            "~/.config/gpufeat/key on the machine that trained the model."
        )
    numbers = links[links["no_numbers"]]
    # Short lesion numbers mostly count the rows, and a lesion is what fingerprints recognise.
    lesions = ~numbers["portable"] & (numbers["kind"].map(subject_of) == "lesion")
    if len(numbers) and lesions.all() and len(model.fingerprints) > added_fingerprints(model):
        return [
            "The model comes from an earlier release, which kept no lesion numbers. Its lesions "
            "are recognised by their files and fingerprints alone."
        ]
    if len(numbers):
        raise GpufeatError(
            "The model comes from an earlier release, which kept no ids that are plain numbers. "
            f"So it cannot tell whether it has seen {_examples(numbers)}. {otherwise} Otherwise "
            "train it again with this release."
        )
    return []


def _short_numbers(matches: pd.DataFrame, cohort: Cohort, patients: str | None) -> list[str]:
    """As between pooled archives, `--group` says that a column's numbers mean the same in both."""
    if not len(matches):
        return []
    count = np.isin(cohort.groups, matches["group"]).sum()
    found = f"{count:,} images have short numbers that the model has also seen"
    named = [link_kind(name) or name for name in map(normalized, cohort.options.group)]
    if patients is None and not matches["kind"].isin(named).all():
        raise GpufeatError(
            f"{found}, such as {_examples(matches)}. Every archive may have its own patient 1. If "
            f"equal numbers mean the same patients, add {option('--patients', 'match')} to leave "
            f"those images out. If these are other patients, add {option('--patients', 'new')}."
        )
    stated = option("--patients", "match") if patients else option("--group")
    return [f"{found}. Because of {stated}, they are taken to be the same patients or lesions."]


def _examples(links: pd.DataFrame) -> str:
    return abridged((links["kind"] + " " + links["value"]).unique(), 3)
