"""What a classifier may learn from: features, labels and groups."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, normalized
from gpufeat.cohort.target import Target, in_words
from gpufeat.errors import GpufeatError
from gpufeat.io.description import Description
from gpufeat.settings import Settings

EQUAL_ROW = "row of features"
_NO_IDS = "id", "file", FINGERPRINT, EQUAL_ROW  # links that no label file states


@dataclass(frozen=True)
class Dataset:
    """The usable images. `images`, `features`, `added`, `details` and `extra` share their rows."""

    images: (
        pd.DataFrame
    )  # id, key, path, width, height, table, sheet, source, diagnosis, label, group
    features: pd.DataFrame
    added: pd.DataFrame  # the columns that a user added to the tables
    details: pd.DataFrame  # the label files' own columns
    links: pd.DataFrame  # see `find_links`
    failed: pd.Series  # the labels of the images that could not be described
    description: Description
    notes: list[str]  # what was understood of the label files
    left_out: dict[str, int]
    arguments: dict[str, Any]  # what it was read from, by command-line option
    question: Target
    classes: list[str]  # `label` is an index into them
    label_columns: list[str]  # those of `details` that the label was read from
    group_columns: list[str]  # as the files spell them
    files: list[Path]  # all that it was read from
    extra: pd.DataFrame  # the inputs of `--with`
    extra_sources: dict[str, list[str]] = field(default_factory=dict)  # their columns, by source

    @property
    def multiclass(self) -> bool:
        return "classes" in self.question

    @property
    def settings(self) -> Settings:
        return self.description.settings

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
        if not rows.any():
            return self
        kept = {
            name: getattr(self, name)[~rows].reset_index(drop=True)
            for name in ("images", "features", "added", "details", "extra")
        }
        return replace(self, **kept, left_out=self.left_out | {reason: int(rows.sum())})

    def require_features(self) -> None:
        if self.features.empty:
            raise GpufeatError("The table has none of gpufeat's features. Extract it again.")

    def counts(self) -> dict[str, Any]:
        sizes = np.bincount(self.labels, minlength=len(self.classes)).tolist()
        by_class = dict(zip(self.classes, sizes, strict=True))
        # Namesakes have one key, so a row of the links may stand for several images.
        keys = pd.DataFrame({"key": self.images["key"], "image": range(len(self.images))})
        stated = self.links[["key", "kind", "link"]].merge(keys)
        having, sharing = (
            {str(kind): int(n) for kind, n in rows.groupby("kind")["image"].nunique().items()}
            for rows in (stated, stated[stated["link"].duplicated(keep=False)])
        )
        return {
            "images": len(self.images),
            **({"classes": by_class} if self.multiclass else by_class),
            "groups": self.images["group"].nunique(),
            "sharing_a_group": int(self.images["group"].duplicated(keep=False).sum()),
            "with_ids": {kind: n for kind, n in having.items() if kind not in _NO_IDS},
            "grouped_by": sharing,
            "group_columns": self.group_columns,
            "left_out": self.left_out,
        }

    def grouping(self) -> str:
        """A sentence that claims only the grouping that happened."""
        return _grouping(self.counts())

    def summary(self) -> list[str]:
        counts = self.counts()
        unused = [name for name in self.added if normalized(str(name)) not in self.extra]
        sizes = counts.get("classes") or {name: counts[name] for name in self.classes[::-1]}
        return [
            *self.notes,
            *(
                [f"Columns added to the table, which are not used: {abridged(unused)}."]
                * bool(unused)
            ),
            *(f"Left out, {reason}: {count:,}." for reason, count in self.left_out.items()),
            f"Using {counts['images']:,} images: "
            f"{', '.join(f'{n:,} {name}' for name, n in sizes.items())}."
            + ("" if self.multiclass else f" Positive means: {in_words(self.question)}."),
            f"Grouping columns: {', '.join(self.group_columns) or 'none'}. {_grouping(counts)}",
            *(
                f"Equal {kind} numbers in different archives are kept apart. "
                "Name their column as a group if they mean the same in all."
                for kind in self._numbered_anew()
            ),
        ]

    def _numbered_anew(self) -> list[str]:
        """The kinds of link in which one number stands for different things."""
        links = self.links
        numbers = links[~links["portable"] & (links["kind"] != "id")].drop_duplicates("link")
        return numbers["kind"][numbers.duplicated(["kind", "value"])].unique().tolist()


def _grouping(counts: dict[str, Any]) -> str:
    shared = [f"{n:,} share their {kind}" for kind, n in counts["grouped_by"].items()]
    lacking = [
        f"{counts['images'] - n:,} have no {kind} id"
        for kind, n in counts["with_ids"].items()
        if n < counts["images"]
    ]
    if not counts["with_ids"]:
        lacking = ["none has a patient or lesion id"]
    facts = "; ".join(shared + lacking) or "no id repeats"
    return f"The {counts['images']:,} images form {counts['groups']:,} groups: {facts}."
