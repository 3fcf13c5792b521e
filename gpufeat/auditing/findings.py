"""What is in an archive and what is wrong with it, from its tables and labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import DECIDED, Cohort
from gpufeat.cohort.dropping import ON_REQUEST
from gpufeat.cohort.flags import FLAGS, LEAST_FOR_ODD, find_flags
from gpufeat.cohort.keeping import describe_growth
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import (
    FINGERPRINT,
    normalized,
    split_part,
    subject_of,
    usual_name,
)
from gpufeat.cohort.lesions import are_certain, are_lesion_ids
from gpufeat.cohort.links import are_subjects
from gpufeat.cohort.splits import repeating_training
from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import Description
from gpufeat.matching.graph import connected
from gpufeat.study.shortcuts import CLUE_TITLES, check_shortcuts, checked_classes, shortcut_warnings
from gpufeat.wording import abridged, counted, listed

# Why a repeated lesion matters, the gravest first, by the column in which its images differ.
CONCERNS = {
    "class": "with conflicting labels",
    "table": "in different tables",
    "split": "in different splits",
    "diagnosis": "with different diagnoses",
    "lesion_id": "with different lesion ids",
    "new": "with both new and old images",
}
# What a test image shares with the training and validation images, by the cohort's column.
LEAKS = {"lesion": "repeats a training lesion", "group": "shares only a patient or other group"}

_NEED_COLOURS = {"overexposed": "overexposed images", "refused": "images that a model would refuse"}


@dataclass(frozen=True)
class Audit:
    """What `gpufeat.audit` gives.

    Attributes
    ----------
    images : pandas.DataFrame
        A row for each image, with its table, class, source and quality. Those that show one
        lesion have one number in `repeat`, from 0 for the gravest case; the others have -1.
        `leak` says what a test image shares with the training images, if anything. With `keep`,
        `new` is "new" or "old".
    same_lesion, flags : pandas.DataFrame
        As in same_lesion.csv and flags.csv. The index of `flags` is that of `images`.
    shortcuts : dict
        With labels, the cross-validated AUC of each clue alone; None where it tells nothing apart.
    leaks : dict
        If the labels or folders give a split: the number of `test` images, and how many of them
        share a `lesion`, or any `group`, with a training or validation image.
    summary : list of str
        What was found, in words.
    """

    images: pd.DataFrame
    same_lesion: pd.DataFrame
    flags: pd.DataFrame
    shortcuts: dict[str, float | None]
    repeats: pd.DataFrame  # by `repeat`: its size and similarities, and which CONCERNS apply
    counts: dict[str, int]  # of each flag that the tables allow to tell
    notes: list[str]  # what was understood of the labels
    gaps: list[str]  # what could not be checked
    description: Description
    files: list[Path]
    leaks: dict[str, int]
    chance_margin: float  # two standard errors of a shortcut's AUC that is due to chance
    growth: list[str]  # what has changed since the split of `keep`

    @property
    def leak_sentence(self) -> str:
        if not self.leaks:
            return ""
        test, lesion, group = (self.leaks[name] for name in ("test", "lesion", "group"))
        verb = "repeats" if lesion == 1 else "repeat"
        more = (
            f" For {group - lesion:,} more, a training image has the same patient or other group."
        )
        return f"Of {counted(test, 'test image')}, {lesion:,} {verb} a training lesion." + (
            more if group > lesion else ""
        )

    @property
    def summary(self) -> list[str]:
        concerns = [
            f"{count:,} {text}"
            for name, text in CONCERNS.items()
            if (count := self.repeats[name].sum())
        ]
        flags = [f"{n:,} {FLAGS[name]}" for name, n in self.counts.items() if n]
        clues = [
            f"{auc:.3f} for {CLUE_TITLES[name].lower()}"
            for name, auc in self.shortcuts.items()
            if auc is not None
        ]
        repeated, flagged = len(self.repeats), self.flags.index.nunique()
        lines = [
            f"The audit covers {counted(len(self.images), 'image')}.",
            *self.growth,
            f"It found {counted(repeated, 'repeated lesion')} in "
            f"{self.repeats['images'].sum():,} images"
            + (f", including {listed(concerns)}." if concerns else ".")
            if repeated
            else "It found no repeated lesion.",
            self.leak_sentence,
            f"It flagged {counted(flagged, 'image')}: {listed(flags)}."
            if flagged
            else "It flagged no image.",
            f"The checks for shortcuts, in which 0.5 is chance, give an AUC of {listed(clues)}."
            if clues
            else "",
            *shortcut_warnings(self.shortcuts, self.chance_margin),
        ]
        return [*filter(None, lines), *self.gaps]

    def __repr__(self) -> str:
        return "\n".join(self.summary)


def examine(cohort: Cohort) -> Audit:
    """Of the files within `--where`, less those that `--drop` or a decision leaves out."""
    measured, found = find_flags(cohort)
    measured = measured[~measured["dropped"].str.startswith((*ON_REQUEST, DECIDED))]
    if measured.empty:
        raise GpufeatError(
            f"There is no image to audit. Check the tables, and any {option('--where')}."
        )
    found = {name: rows[rows.index.isin(measured.index)] for name, rows in found.items()}
    images = _described(cohort, measured)
    pairs = cohort.pairs[cohort.pairs[["a", "b"]].isin(images.index).all(axis=1)]
    repeat, repeats = _repeats(images, pairs)
    leak, leaks = _leaks(images, cohort)
    copies = connected(len(cohort.images), cohort.pairs[are_certain(cohort.pairs)])
    images = images.assign(repeat=repeat, leak=leak, photograph=copies[images.index])
    usable = replace(cohort, features=cohort.images[[]])  # they are not needed, and slow to copy
    usable = usable.dropping(cohort.images["conflict"].notna(), "labels in conflict").only_counted()
    usable = usable.take(usable.images["rank"].to_numpy().argsort())
    shortcuts = check_shortcuts(usable, 0, CLUE_TITLES).aucs if cohort.question else {}
    return Audit(
        images.drop(columns=["lesion", "conflict"]),
        _named_pairs(images, pairs),
        _named_flags(images, found),
        shortcuts,
        repeats,
        {name: len(details) for name, details in found.items()},
        _label_notes(usable) if cohort.question else cohort.notes,
        _gaps(measured, found) + _leak_gaps(images, cohort, leaks),
        cohort.description,
        cohort.files,
        leaks,
        _chance_margin(usable) if shortcuts else 0,
        describe_growth(cohort),
    )


def _class_names(cohort: Cohort) -> list[str]:
    if cohort.multiclass:
        return cohort.classes
    column, values = cohort.target["column"], cohort.target["positive"]
    subject = f"{column} is " if column else ""
    others = f"neither {' nor '.join(values)}" if values[1:] else f"not {''.join(values)}"
    return [subject + others, subject + " or ".join(values)]


def _described(cohort: Cohort, measured: pd.DataFrame) -> pd.DataFrame:
    own = "id path hash status error width height table lesion conflict dropped".split()  # noqa: SIM905
    numbers = measured.columns.intersection([*cohort.quality, "sharpness", "oddness"])
    stated = map(str.removeprefix, measured["source"], measured["table"])
    lesion_ids = [normalized(t) for t in cohort.group_columns if subject_of(t) == "lesion"]
    names = ["split", next(iter(lesion_ids), "lesion id")]
    details = cohort.details.reindex(measured.index, columns=names).astype(object)
    images = measured[[*own, *numbers]].assign(
        source=[text.strip() or name for text, name in zip(stated, measured["table"], strict=True)],
        group=cohort.group_names(),
        split=details["split"],
    )
    if not cohort.old_split.empty:
        kept = measured["kept"].astype(object)
        images = images.assign(split=kept.mask(kept == ""), new=np.where(kept.isna(), "new", "old"))
    if not cohort.question:
        return images
    return images.assign(
        **{"class": measured["label"].map(dict(enumerate(_class_names(cohort)))).astype(object)},
        diagnosis=measured["diagnosis"].astype(object).where(measured["label"].notna()),
        lesion_id=details[names[1]],
    )


def _leaks(images: pd.DataFrame, cohort: Cohort) -> tuple[pd.Series, dict[str, int]]:
    """Each image's `leak`, and the counts. A training image that the tables lack counts too."""
    parts = map_distinct(images["split"].fillna(""), split_part)
    leaking = {unit: repeating_training(parts, images[unit]) for unit in LEAKS}
    links, stated = cohort.links, cohort.absent.reindex(columns=["split"])["split"].dropna()
    training = stated.index[map_distinct(stated, split_part).isin(["train", "valid"])]
    theirs = links[(links["row"] < 0) & links["key"].isin(training) & are_subjects(links)]
    lesions = links["row"][are_lesion_ids(links) & links["link"].isin(theirs["link"])]
    leaking["lesion"] |= (parts == "test") & images.index.isin(lesions)
    leaking["group"] |= (parts == "test") & cohort.images["group"][images.index].isin(
        theirs["group"]
    )
    leaking["group"] |= leaking["lesion"]  # the groups of a splits file may part a lesion
    leak = np.select(list(leaking.values()), list(LEAKS.values()), "")
    counts = {name: int(rows.sum()) for name, rows in {"test": parts == "test", **leaking}.items()}
    is_split = counts["test"] and (parts.isin(["train", "valid"]).any() or len(theirs))
    return pd.Series(leak, images.index, object), counts if is_split else {}


def _repeats(images: pd.DataFrame, pairs: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Each image's number, and what is known of each number."""
    lesion = images["lesion"]
    facts = images.reindex(columns=list(CONCERNS))[lesion.duplicated(keep=False)]
    facts["diagnosis"] = map_distinct(facts["diagnosis"].dropna(), usual_name)
    by_lesion = facts.groupby(lesion)
    matches = pairs["similarity"].groupby(lesion[pairs["a"]].to_numpy())
    repeats = (
        (by_lesion.nunique() > 1)
        .assign(weakest=matches.min(), strongest=matches.max(), images=by_lesion.size())
        .dropna(subset="images")
    )
    repeats["class"] |= repeats.index.isin(lesion[images["conflict"].notna()])
    repeats["diagnosis"] &= ~repeats["class"]
    repeats = repeats.sort_values([*CONCERNS, "strongest"], ascending=False, kind="stable")
    number = pd.Series(range(len(repeats)), repeats.index)
    return lesion.map(number).fillna(-1).astype(int), repeats.reset_index(drop=True)


def _named_pairs(images: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """In the page's order of lesions."""
    lesions = images["repeat"][pairs["a"]].to_numpy()
    pairs = pairs.assign(lesion=lesions).sort_values("lesion", kind="stable", ignore_index=True)

    def sides(*names: str) -> pd.DataFrame:
        known = images.reindex(columns=list(names)).astype(object).fillna("")
        ends = {f"{n}_{end}": known[n][pairs[end]].to_numpy() for n in names for end in "ab"}
        return pd.DataFrame(ends, dtype=str)

    facts = pairs[["similarity", "lesion", "link"]].round(4)
    return pd.concat([sides("id", "path"), facts, sides("table", "split", "class")], axis=1)


def _named_flags(images: pd.DataFrame, found: dict[str, pd.Series]) -> pd.DataFrame:
    parts = [
        images.loc[details.index, ["id", "path"]].assign(flag=name, detail=details.astype(object))
        for name, details in found.items()
    ]
    return pd.concat(parts).astype(str)


def _chance_margin(usable: Cohort) -> float:
    sizes = np.bincount(usable.labels)[checked_classes(usable)[0]]
    rare, rest = sizes.min(), sizes.sum() - sizes.min()
    return float(2 * ((rare + rest + 1) / (12 * rare * rest)) ** 0.5)


def _label_notes(usable: Cohort) -> list[str]:
    checked, folds = checked_classes(usable)
    rare = [name for label, name in enumerate(_class_names(usable)) if label not in checked]
    notes = [*usable.notes, *usable.label_values()]
    if not usable.multiclass:
        notes.append(f"The positive class is “{_class_names(usable)[1]}”.")
    notes += [
        f"The shortcut checks leave out {counted(count, 'image')} ({why})."
        for why, count in usable.left_out.items()
    ]
    if rare and len(checked):
        notes.append(
            f"The shortcut checks leave out the classes with fewer than {folds} independent "
            f"groups: {abridged(rare)}."
        )
    return notes


def _leak_gaps(images: pd.DataFrame, cohort: Cohort, leaks: dict[str, int]) -> list[str]:
    if not leaks and "test" in map(split_part, images["split"].dropna().unique()):
        return ["Leaks were not checked, because there are no training images or ids to compare."]
    if leaks and "split" in cohort.absent and cohort.absent["split"].notna().any():
        return ["Labelled images that the table lacks were checked for leaks by their ids alone."]
    return []


def _gaps(images: pd.DataFrame, found: dict[str, pd.Series]) -> list[str]:
    gaps, again = [], "The same `gpufeat extract` command adds"
    if lacking := ((images[FINGERPRINT] == "") & (images["status"] == "ok")).sum():
        gaps.append(
            f"There is no fingerprint for {counted(lacking, 'image')}, so only exact copies of "
            f"them are recognised. {again} fingerprints."
        )
    if "no_lesion" not in found:
        unchecked = "blurred" if "blank" in found else "blank or blurred"
        gaps.append(
            f"These features need no lesion, so there are no outlines, and {unchecked} images are "
            "not looked for. A table made with `--features shape` has both."
        )
    elif "doubtful_outline" not in found:
        gaps.append(f"Outlines are not judged, because the table has no qc_doubt. {again} it.")
    if colours := [text for name, text in _NEED_COLOURS.items() if name not in found]:
        gaps.append(
            f"The table lacks the colour features that show {listed(colours)}, so these were not "
            "looked for. A table of the recipe `full` has them."
        )
    if "odd" not in found:
        gaps.append(f"Odd images are looked for only among {LEAST_FOR_ODD} or more images.")
    return gaps
