"""What is in an archive and what is wrong with it, from its tables and labels."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.dropping import ON_REQUEST
from gpufeat.cohort.flags import FLAGS, LEAST_FOR_ODD, find_flags
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, split_part, usual_name
from gpufeat.cohort.splits import repeating_training
from gpufeat.cohort.target import in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import Description
from gpufeat.study.shortcuts import shortcut_aucs

# Why a repeated lesion matters, the gravest first, by the column in which its images differ.
CONCERNS = {
    "class": "conflicting labels",
    "table": "in different tables",
    "split": "in different splits",
    "diagnosis": "different diagnoses",
    "lesion_id": "different lesion ids",
}
_LEAKS = (
    "Of the {test:,} test images, {lesion:,} repeat a training lesion, and {group:,} share a "
    "lesion or patient with a training image."
)


@dataclass(frozen=True)
class Audit:
    """What `gpufeat.audit` gives.

    Attributes
    ----------
    images : pandas.DataFrame
        A row for each image, with its table, class, source and quality. Those that show one
        lesion have one number in `repeat`, from 0 for the gravest case; the others have -1.
    same_lesion, flags : pandas.DataFrame
        As in same_lesion.csv and flags.csv. The index of `flags` is that of `images`.
    shortcuts : dict
        With labels, the cross-validated AUC of each clue alone; None where it tells nothing apart.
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
    leaks: dict[str, int]  # see `_leaks`

    @property
    def summary(self) -> list[str]:
        concerns = [
            f"{text}: {count:,}"
            for name, text in CONCERNS.items()
            if (count := self.repeats[name].sum())
        ]
        flags = [f"{FLAGS[name].title.lower()} {count:,}" for name, count in self.counts.items()]
        clues = [
            f"{name.replace('_', ' ')} {auc:.3f}"
            for name, auc in self.shortcuts.items()
            if auc is not None
        ]
        return [
            f"Images: {len(self.images):,}.",
            f"Repeated lesions: {len(self.repeats):,}, in {self.repeats['images'].sum():,} images"
            + (f" ({'; '.join(concerns)})." if concerns else "."),
            *([_LEAKS.format(**self.leaks)] if self.leaks else []),
            f"Flagged images: {', '.join(flags)}.",
            *[f"AUC without looking at the lesion: {', '.join(clues)}."] * bool(clues),
            *self.gaps,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.summary)


def examine(cohort: Cohort) -> Audit:
    """Of the files within `--where`, less those that `--drop` leaves out."""
    measured, found = find_flags(cohort)
    measured = measured[~measured["dropped"].str.startswith(ON_REQUEST)]
    if measured.empty:
        raise GpufeatError(
            f"There is no image to audit. Check the tables, and any {option('--where')}."
        )
    found = {name: rows[rows.index.isin(measured.index)] for name, rows in found.items()}
    images = _described(cohort, measured)
    pairs = cohort.pairs[cohort.pairs[["a", "b"]].isin(images.index).all(axis=1)]
    repeat, repeats = _repeats(images, pairs)
    images = images.assign(repeat=repeat)
    counted = cohort.dropping(
        cohort.images["conflict"].notna(), "labels in conflict"
    ).only_counted()
    return Audit(
        images.drop(columns=["lesion", "conflict"]),
        _named_pairs(images, pairs),
        _named_flags(images, found),
        _shortcuts(counted),
        repeats,
        {name: len(details) for name, details in found.items()},
        _label_notes(counted) if cohort.question else [],
        _gaps(measured, found),
        cohort.description,
        cohort.files,
        _leaks(images),
    )


def _described(cohort: Cohort, measured: pd.DataFrame) -> pd.DataFrame:
    own = "id path hash status error width height table lesion conflict dropped".split()  # noqa: SIM905
    numbers = measured.columns.intersection([*cohort.quality, "sharpness", "oddness"])
    stated = map(str.removeprefix, measured["source"], measured["table"])
    details = cohort.details.reindex(measured.index, columns=["split", "lesion id"]).astype(object)
    images = measured[[*own, *numbers]].assign(
        source=[text.strip() or name for text, name in zip(stated, measured["table"], strict=True)],
        group=cohort.group_names(),
        split=details["split"],
    )
    if not cohort.question:
        return images
    return images.assign(
        **{"class": measured["label"].map(dict(enumerate(cohort.classes))).astype(object)},
        diagnosis=measured["diagnosis"].astype(object).where(measured["label"].notna()),
        lesion_id=details["lesion id"],
    )


def _leaks(images: pd.DataFrame) -> dict[str, int]:
    """How many images are `test` images, and how many of those share a `lesion` or a `group`
    with a training or validation image."""
    parts = map_distinct(images["split"].fillna(""), split_part)
    if not (parts == "test").any():
        return {}
    counts = {unit: repeating_training(parts, images[unit]).sum() for unit in ("lesion", "group")}
    return {name: int(count) for name, count in {"test": (parts == "test").sum(), **counts}.items()}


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


def _shortcuts(counted: Cohort) -> dict[str, float | None]:
    if counted.images["label"].nunique() < 2:
        return {}
    return shortcut_aucs(
        counted.take(counted.images["rank"].to_numpy().argsort()), 0, measured=True
    )


def _label_notes(counted: Cohort) -> list[str]:
    return [
        *counted.notes,
        *([] if counted.multiclass else [f"Positive means: {in_words(counted.target)}."]),
        *(f"Left out of the AUCs, {why}: {count:,}." for why, count in counted.left_out.items()),
    ]


def _gaps(images: pd.DataFrame, found: dict[str, pd.Series]) -> list[str]:
    gaps, again = [], "The same `gpufeat extract` command adds"
    if lacking := ((images[FINGERPRINT] == "") & (images["status"] == "ok")).sum():
        gaps.append(
            f"{lacking:,} images have no fingerprint, so only their exact copies are recognised. "
            f"{again} fingerprints."
        )
    if "no_lesion" not in found:
        unchecked = "blurred" if "blank" in found else "blank or blurred"
        gaps.append(
            f"These features need no lesion, so there are no outlines, and {unchecked} images are "
            "not looked for. A table with a lesion family, as in `--features shape`, has both."
        )
    elif "doubtful_outline" not in found:
        gaps.append(f"Outlines are not judged: the table has no qc_doubt. {again} it.")
    if "odd" not in found:
        gaps.append(f"Odd images are looked for only among {LEAST_FOR_ODD} or more.")
    return gaps
