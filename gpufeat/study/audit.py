"""What is in an archive and what is wrong with it, from its tables and labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import components
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, normalized, usual_name
from gpufeat.cohort.loading import Joined, join_labels
from gpufeat.cohort.tables import Tables, as_list, columns_of, open_tables
from gpufeat.cohort.target import in_words
from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import Description
from gpufeat.matching.pairs import connected, same_lesion
from gpufeat.study.flags import FLAGS, LEAST_FOR_ODD, find_flags, measure
from gpufeat.study.shortcuts import shortcut_aucs

# Why a repeated lesion matters, the gravest first, by the column in which its images differ.
CONCERNS = {
    "class": "conflicting labels",
    "table": "in different tables",
    "split": "in different splits",
    "diagnosis": "different diagnoses",
    "lesion_id": "different lesion ids",
}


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
            f"Flagged images: {', '.join(flags)}.",
            *[f"AUC without looking at the lesion: {', '.join(clues)}."] * bool(clues),
            *self.gaps,
        ]

    def __repr__(self) -> str:
        return "\n".join(self.summary)


def examine(
    tables: Tables, labels: Tables | None, **label_options: Any
) -> tuple[Audit, pd.DataFrame]:
    """The audit, and all tables as one, which has the index of its images."""
    if labels is None:
        unset: tuple[Any, ...] = None, False, (), [], ""
        if given := [name for name, value in label_options.items() if value not in unset]:
            raise GpufeatError(
                f"{option('--' + given[0].replace('_', '-'))} needs {option('--labels')}."
            )
        joined, (table, description, origins) = None, open_tables(as_list(tables))
        files = [source for source in as_list(tables) if isinstance(source, Path)]
    else:
        joined = join_labels(tables, labels, **label_options)
        table, description, origins = joined.table, joined.dataset.description, joined.origins
        files = joined.dataset.files
    images = _described(table, description).assign(table=origins, source=origins)
    if joined:
        images = _labelled(images, joined)
    if images.empty:
        raise GpufeatError(
            f"There is no image to audit. Check the tables, and any {option('--where')}."
        )
    features = table[columns_of(table, description, "feature")]
    if len(images) < len(table):
        features = features.loc[images.index]

    pairs = same_lesion(images[FINGERPRINT], features)
    repeat, repeats = _repeats(images, pairs)
    images = measure(images.assign(repeat=repeat), features)
    found = find_flags(images, features)
    if joined:
        found["conflicting_labels"] = _conflicts(images)
    found = {name: found[name] for name in FLAGS if name in found}
    audit = Audit(
        images.drop(columns=[FINGERPRINT, "farthest", "conflict"], errors="ignore"),
        _named_pairs(images, pairs),
        _named_flags(images, found),
        _shortcuts(images, joined) if joined else {},
        repeats,
        {name: len(details) for name, details in found.items()},
        _label_notes(joined) if joined else [],
        _gaps(images, found),
        description,
        files,
    )
    return audit, table


def _described(table: pd.DataFrame, description: Description) -> pd.DataFrame:
    own = table[columns_of(table, description, "identity")]
    text = own.reindex(columns=["id", "path", "hash", "status", "error", FINGERPRINT])
    numbers = table[["width", "height", *columns_of(table, description, "quality")]]
    return text.astype("string").fillna("").astype(object).join(numbers.astype(float))


def _labelled(images: pd.DataFrame, joined: Joined) -> pd.DataFrame:
    """A further copy of an image has the labels of its original."""
    known, details = (
        part.loc[joined.originals].set_axis(images.index)
        for part in (joined.images, joined.details.reindex(columns=["split", "lesion id"]))
    )
    stated = map(str.removeprefix, known["source"], known["table"])
    names = dict(enumerate(joined.dataset.classes))
    return images.assign(
        **{"class": known["label"].map(names).astype(object)},
        diagnosis=known["diagnosis"].astype(object).where(known["conflict"].isna()),
        source=[text.strip() or table for text, table in zip(stated, images["table"], strict=True)],
        conflict=known["conflict"],
        split=details["split"].astype(object),
        lesion_id=details["lesion id"].astype(object),
    )[known["chosen"]]


def _repeats(images: pd.DataFrame, pairs: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Each image's number, and what is known of each number."""
    lesion = pd.Series(connected(len(images), pairs), images.index)
    facts = images.reindex(columns=list(CONCERNS))[lesion.duplicated(keep=False)]
    facts["diagnosis"] = map_distinct(facts["diagnosis"].dropna(), usual_name)
    by_lesion = facts.groupby(lesion)
    matches = pairs["similarity"].groupby(lesion.to_numpy()[pairs["a"]])
    repeats = (by_lesion.nunique() > 1).assign(
        weakest=matches.min(), strongest=matches.max(), images=by_lesion.size()
    )
    if "conflict" in images:
        repeats["class"] |= repeats.index.isin(lesion[images["conflict"].notna()])
    repeats["diagnosis"] &= ~repeats["class"]
    repeats = repeats.sort_values([*CONCERNS, "strongest"], ascending=False, kind="stable")
    number = pd.Series(range(len(repeats)), repeats.index)
    return lesion.map(number).fillna(-1).astype(int), repeats.reset_index(drop=True)


def _conflicts(images: pd.DataFrame) -> pd.Series:
    """Images that are labelled twice, and then those whose lesion is."""
    twice, known = images["conflict"].dropna(), images[images["repeat"] >= 0].dropna(subset="class")
    torn = known[known.groupby("repeat")["class"].transform("nunique") > 1]
    rows = torn[["repeat", "class", "id", "diagnosis"]].sort_values("repeat", kind="stable")
    firsts: dict[int, list[tuple[str, str, str]]] = {}
    for repeat, *first in rows.drop_duplicates(["repeat", "class"]).itertuples(index=False):
        firsts.setdefault(repeat, []).append(tuple(first))
    details = [
        next(f"{own}, but {name} is {theirs}" for of, name, theirs in firsts[repeat] if of != side)
        for repeat, side, _, own in rows.itertuples(index=False)
    ]
    return pd.Series([*twice, *details], twice.index.append(rows.index), dtype=object)


def _named_pairs(images: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """In the page's order of lesions."""
    pairs = pairs.iloc[np.argsort(images["repeat"].to_numpy()[pairs["a"]], kind="stable")]
    ends = {
        f"{name}_{end}": images[name].to_numpy()[pairs[end]]
        for name in ("id", "path")
        for end in "ab"
    }
    return pd.DataFrame(ends, dtype=str).assign(similarity=pairs["similarity"].round(4).to_numpy())


def _named_flags(images: pd.DataFrame, found: dict[str, pd.Series]) -> pd.DataFrame:
    parts = [
        images.loc[details.index, ["id", "path"]].assign(flag=name, detail=details.astype(object))
        for name, details in found.items()
    ]
    return pd.concat(parts).astype(str)


def _shortcuts(images: pd.DataFrame, joined: Joined) -> dict[str, float | None]:
    dataset, used = joined.dataset, images.loc[joined.used]
    if len(set(dataset.labels)) < 2:
        return {}
    if FINGERPRINT not in map(normalized, dataset.arguments["not-group"]):
        alone = np.arange(len(used)) + used["repeat"].max() + 1
        groups = components(dataset.groups, np.where(used["repeat"] < 0, alone, used["repeat"]))
        dataset = replace(dataset, images=dataset.images.assign(group=groups))
    return shortcut_aucs(dataset, 0, used)


def _label_notes(joined: Joined) -> list[str]:
    dataset = joined.dataset
    return [
        *dataset.notes,
        *([] if dataset.multiclass else [f"Positive means: {in_words(dataset.question)}."]),
        *(f"Left out of the AUCs, {why}: {count:,}." for why, count in dataset.left_out.items()),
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
