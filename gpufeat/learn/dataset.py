"""Tables and label files joined into what a classifier may learn from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.io.ids import canonical_id
from gpufeat.io.labels.reader import read_labels
from gpufeat.io.labels.sheet import some
from gpufeat.io.labels.vocabulary import SOURCE_COLUMNS, is_missing, plain
from gpufeat.io.tables import feature_columns
from gpufeat.learn.joining import agreed_labels, distinct_images, owners
from gpufeat.learn.links import find_links
from gpufeat.learn.subsets import satisfying
from gpufeat.learn.tables import Sources, as_list, open_tables
from gpufeat.settings import Settings

Names = str | Iterable[str]


@dataclass(frozen=True)
class Dataset:
    """The usable images. `images`, `features` and `details` share their rows."""

    images: pd.DataFrame  # id, key, path, width, height, no_lesion, source, label, group
    features: pd.DataFrame
    details: pd.DataFrame  # the label files' own columns
    links: pd.DataFrame  # see `find_links`
    failed: pd.Series  # the labels of the images that could not be described
    settings: Settings
    notes: list[str]  # what was understood of the label files
    left_out: dict[str, int]
    arguments: dict[str, Any]  # what it was read from, by command-line option

    @property
    def labels(self) -> np.ndarray:
        return self.images["label"].to_numpy()

    @property
    def groups(self) -> np.ndarray:
        return self.images["group"].to_numpy()

    def group_names(self) -> pd.Series:
        """Each image's group, by the id of its first image."""
        return self.images.groupby("group")["id"].transform("first")

    def without(self, rows: np.ndarray, reason: str) -> Self:
        kept = {
            name: getattr(self, name)[~rows].reset_index(drop=True)
            for name in ("images", "features", "details")
        }
        return replace(self, **kept, left_out=self.left_out | {reason: int(rows.sum())})

    def without_added_columns(self) -> Self:
        """A user's own `color_label` is named like a feature, and may give the answer away."""
        from gpufeat.features import FAMILIES

        ours = {name for family in FAMILIES.values() for name in family.columns}
        known = [name for name in self.features if name in ours]
        if len(known) in (0, self.features.shape[1]):
            return self
        added = some(name for name in self.features if name not in ours)
        note = f"Columns of the table that are no features of gpufeat, and are not used: {added}."
        return replace(self, features=self.features[known], notes=[*self.notes, note])

    def counts(self) -> dict[str, Any]:
        stated = self.links[self.links["key"].isin(self.images["key"])]
        having = {
            kind: int(self.images["key"].isin(rows["key"]).sum())
            for kind, rows in stated.groupby("kind")
            if kind not in ("id", "file")
        }
        return {
            "images": len(self.images),
            "positive": int(self.labels.sum()),
            "negative": int((self.labels == 0).sum()),
            "groups": self.images["group"].nunique(),
            "sharing_a_group": int(self.images["group"].duplicated(keep=False).sum()),
            "with_ids": having,
            "left_out": self.left_out,
        }

    def summary(self) -> list[str]:
        counts = self.counts()
        having = "; ".join(f"{n:,} have a {kind} id" for kind, n in counts["with_ids"].items())
        return [
            *self.notes,
            *(f"Left out, {reason}: {count:,}." for reason, count in self.left_out.items()),
            "Using {images:,} images: {positive:,} positive, {negative:,} negative. They form "
            "{groups:,} groups, and {sharing_a_group:,} share theirs".format(**counts)
            + f" ({having or 'none has a patient or lesion id'}).",
        ]


def read_dataset(
    tables: Sources,
    labels: Sources,
    *,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    where: str | None = None,
) -> Dataset:
    table_sources, label_sources = as_list(tables), as_list(labels)
    positive, group = as_names(positive), as_names(group)
    table, settings = open_tables(table_sources)
    listed = _identities(table)
    images = distinct_images(listed)
    read = read_labels(label_sources, set(images["key"]), label_column, positive, group)

    owner = owners(images, read.rows)
    details = read.details.loc[owner.index].groupby(owner).first().reindex(images.index)
    links = find_links(listed, read)
    images = images.assign(
        label=agreed_labels(read.rows, owner),
        group=images["key"].map(links.groupby("key")["group"].first()),
        source=_sources(images, details),
    )
    unnamed = ~images.index.isin(owner)
    kind = details.reindex(columns=["image type"])["image type"].astype("string").fillna("")
    reasons = {
        f"not in the labels ({some(images['id'][unnamed], 3)})": unnamed,
        "diagnosis missing or unknown": images["label"].isna(),
        "not dermoscopic": ~kind.map(_may_be_dermoscopic).astype(bool),
        "outside --where": ~satisfying(details, where) if where else False,
    }
    wanted = pd.Series(True, images.index)
    left_out = {"further copies of an image": len(listed) - len(images)}
    for reason, applies in reasons.items():
        left_out[reason] = int((wanted & applies).sum())
        wanted &= np.logical_not(applies)
    failed = wanted & (images["status"] != "ok")
    left_out["failed in extraction"] = int(failed.sum())
    used = images.index[wanted & ~failed]

    if absent := len(set(read.rows["id"]) - set(images["key"])):
        read.notes.append(f"Ids in the labels that are not in the table: {absent:,}.")
    dataset = Dataset(
        images.loc[used].astype({"label": int}).reset_index(drop=True),
        table.loc[used, feature_columns(table)].astype(float).reset_index(drop=True),
        details.loc[used].reset_index(drop=True),
        links,
        images["label"][failed],
        settings,
        read.notes,
        {reason: count for reason, count in left_out.items() if count},
        {
            "tables": _shown(table_sources, "TABLE"),
            "labels": _shown(label_sources, "LABELS"),
            "label-column": label_column,
            "positive": positive,
            "group": group,
            "where": where,
        },
    )
    require_both_classes(dataset, "Check --labels, --label-column, --positive and --where.")
    return dataset


def load_dataset(
    table: Sources, labels: Sources, **options: Any
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """X (feature columns only), y (0 or 1) and groups, each indexed by image id.

    `table` and `labels` are paths or DataFrames, or lists of them. The options are
    `label_column`, `positive`, `group` and `where`, as on the command line. Failed images and
    unknown diagnoses are left out. Give `groups` to a splitter such as `StratifiedGroupKFold`.
    """
    dataset = read_dataset(table, labels, **options).without_added_columns()
    ids = pd.Index(dataset.images["id"])
    return (
        dataset.features.set_axis(ids),
        dataset.images["label"].set_axis(ids),
        dataset.group_names().rename("group").set_axis(ids),
    )


def as_dataset(tables: Sources | Dataset, labels: Sources | None, **options: Any) -> Dataset:
    if not isinstance(tables, Dataset) and labels is not None:
        return read_dataset(tables, labels, **options)
    if isinstance(tables, Dataset) and labels is None and not options:
        return tables
    raise TypeError("Give tables and labels, or a Dataset without labels or label options.")


def require_both_classes(dataset: Dataset, advice: str) -> None:
    if len(set(dataset.labels)) < 2:
        lines = ["Both positive and negative images are needed.", *dataset.summary(), advice]
        raise GpufeatError("\n".join(lines))


def as_names(values: Names | int) -> list[str]:
    return [str(value) for value in ([values] if isinstance(values, str | int) else values)]


def _identities(table: pd.DataFrame) -> pd.DataFrame:
    text = table[["id", "path", "hash", "status", "table"]].astype("string").fillna("").astype(str)
    return text.assign(
        key=text["id"].map(canonical_id).astype(str),
        width=table["width"].astype(float),
        height=table["height"].astype(float),
        no_lesion=table.get("qc_no_lesion", 0) == 1,
    )


def _may_be_dermoscopic(image_type: str) -> bool:
    return is_missing(image_type) or "derm" in plain(image_type)


def _sources(images: pd.DataFrame, details: pd.DataFrame) -> pd.Series:
    """Where each image is from, as far as the labels and the tables tell."""
    clues = [details[name] for name in SOURCE_COLUMNS if name in details]
    if "lesion id" in details:  # ISIC 2019's begin with HAM_, BCN_ or MSK4_
        clues.append(details["lesion id"].astype(str).str.extract(r"^([A-Z]+)\d?_")[0])
    return sum((" " + clue.astype("string").fillna("") for clue in clues), images["table"])


def _shown(sources: list[Path | pd.DataFrame], placeholder: str) -> list[str]:
    return [str(source) if isinstance(source, Path) else placeholder for source in sources]
