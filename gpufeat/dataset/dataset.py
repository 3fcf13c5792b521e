"""What a classifier may learn from: features, labels and groups."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.io.description import Description
from gpufeat.settings import Settings


@dataclass(frozen=True)
class Dataset:
    """The usable images. `images`, `features`, `added` and `details` share their rows."""

    images: pd.DataFrame  # id, key, path, width, height, no_lesion, source, label, group
    features: pd.DataFrame
    added: pd.DataFrame  # the columns that a user added to the tables
    details: pd.DataFrame  # the label files' own columns
    links: pd.DataFrame  # see `find_links`
    failed: pd.Series  # the labels of the images that could not be described
    description: Description
    notes: list[str]  # what was understood of the label files
    left_out: dict[str, int]
    arguments: dict[str, Any]  # what it was read from, by command-line option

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
        kept = {
            name: getattr(self, name)[~rows].reset_index(drop=True)
            for name in ("images", "features", "added", "details")
        }
        return replace(self, **kept, left_out=self.left_out | {reason: int(rows.sum())})

    def require_features(self) -> None:
        if self.features.empty:
            raise GpufeatError("The table has none of gpufeat's features. Extract it again.")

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
