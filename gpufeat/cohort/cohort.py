"""The cohort: a row for each file, with its class, its group and whether it counts."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from gpufeat.cohort.input_names import InputNames
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, link_kind, normalized
from gpufeat.cohort.target import Target, in_words
from gpufeat.errors import GpufeatError
from gpufeat.io.description import Description
from gpufeat.settings import Settings
from gpufeat.wording import abridged, counted, listed, tallied

EQUAL_ROW = "row of features"
FAILED = "failed in extraction"
LISTED = "listed in"  # a file of `--drop`
DECIDED = "dropped by decision"
DECISION_COLUMNS = ["decision", "image", "value"]
_NO_IDS = "id", "file", FINGERPRINT, EQUAL_ROW  # links that no label file states
_UNUSED = "These columns were added to the table and are not used"
_BY_ROW = "images", "features", "quality", "added", "details", "extra"


@dataclass(frozen=True)
class Cohort:
    """The frames of `_BY_ROW` share their rows. Beside the table's own columns, `images` has:

    row        the file's place among all files, which `links` and `pairs` refer to
    rank       its place in an order that does not depend on the order of the tables' rows
    key        its canonical id
    table      the name of its table, which is one for all shards; `table_file` is the shard's
    original   equal for the copies of one image under one id
    lesion     equal for the images that are known to show one lesion
    group      equal for the images that must stay on one side of any split
    label      an index into `classes`, or NaN; `diagnosis` is the text that it was read from
    sheet      the label file that says so; `conflict` says how label files disagree
    source     where it is from, as far as the labels tell
    kept       its part in the splits file of `--keep`: empty if it had none, and NaN if it is new
    kept_group the name of its group in that file, if it had a part
    decided    whether a person chose its class, in `--decisions`
    chosen     whether it is within `--where`
    dropped    why it does not count, or an empty text
    """

    images: pd.DataFrame
    features: pd.DataFrame
    quality: pd.DataFrame  # the tables' `qc_` columns
    added: pd.DataFrame  # the columns that a user added to the tables
    details: pd.DataFrame  # the label files' own columns
    extra: pd.DataFrame  # the inputs of `--with`
    description: Description
    options: LabelOptions
    notes: list[str]  # what was understood of the inputs
    inputs: InputNames
    files: list[Path]  # all that it was read from
    question: Target | None = None  # None without labels
    classes: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)  # those of `details` that gave the label
    group_columns: list[str] = field(default_factory=list)  # as the files spell them
    # See `connect`; and `group`, and `binds`, which is false where a splits file overrules a link.
    links: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `with_lesions`
    has_settings: bool = True  # False if pandas lost them, and `description` is only a guess
    old_split: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `with_kept`
    # The rows of `--decisions`, once for each file `a` and other file `b` that they name, or -1.
    decisions: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*DECISION_COLUMNS, "a", "b"])
    )
    # The keys of the images that an outside model learned from. See `with_outside_split`.
    outside_training: pd.Index = field(default_factory=lambda: pd.Index([]))
    # The label rows that name no image of the tables, indexed by their key in `links`.
    absent: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The rows of `images` that `only_counted` has removed, each with its reason in `dropped`.
    gone: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["label", "dropped"]))
    extra_sources: dict[str, list[str]] = field(default_factory=dict)  # their columns, by source

    @property
    def multiclass(self) -> bool:
        return "classes" in (self.question or ())

    @property
    def has_outcome(self) -> bool:
        """True if a number or grade is predicted. The labels then only stratify the folds."""
        return "outcome" in (self.question or ())

    @property
    def left_out(self) -> dict[str, int]:
        """The number of removed images for each reason."""
        sizes = self.gone.groupby("dropped", sort=False).size()
        return {str(reason): int(size) for reason, size in sizes.items()}

    @property
    def target(self) -> Target:
        assert self.question, "read without labels"
        return self.question

    @property
    def settings(self) -> Settings:
        return self.description.settings

    @property
    def labels(self) -> np.ndarray:
        return self.images["label"].to_numpy()

    @property
    def groups(self) -> np.ndarray:
        return self.images["group"].to_numpy()

    @property
    def counted(self) -> pd.Series:
        return self.images["dropped"] == ""

    def decided_pairs(self, decision: Literal["same", "different"]) -> pd.DataFrame:
        """The rows `a` < `b` of the images that a person called so."""
        ends = self.decisions[self.decisions["decision"] == decision][["a", "b"]].to_numpy(int)
        ends = np.sort(ends[(ends >= 0).all(axis=1)], axis=1)
        return pd.DataFrame(ends, columns=["a", "b"]).drop_duplicates()

    def attributes(self) -> pd.DataFrame:
        """What subsets and subgroups are chosen by. A column of the labels hides the table's."""
        own = self.images[["table", "width", "height"]].join(self.quality)
        own = own.rename(columns=normalized)
        return self.details.join(own.drop(columns=self.details.columns, errors="ignore"))

    def stated_labels(self) -> pd.Series:
        """As files and callers get them: 0 or 1, or of several classes their names."""
        labels = self.images["label"]
        return labels.map(dict(enumerate(self.classes))) if self.multiclass else labels

    def group_names(self) -> pd.Series:
        """Each image's group, by the id of its first image. Groups that would have one name are
        numbered, as when every class folder has a 1.jpg."""
        firsts = self.images[["rank", "group", "id"]].sort_values("rank").drop_duplicates("group")
        names, earlier = firsts["id"], firsts.groupby("id", sort=False).cumcount()
        numbers = (earlier[earlier > 0] + 1).map(" #{}".format).astype(object)
        names = names + numbers.reindex(names.index, fill_value="")
        return self.images["group"].map(names.set_axis(firsts["group"])).rename("id")

    def dropping(self, rows: pd.Series | np.ndarray, reason: str | pd.Series) -> Self:
        """The rows stay, but do not count. A row keeps its first reason."""
        dropped = self.images["dropped"].mask(self.counted & rows, reason)
        return replace(self, images=self.images.assign(dropped=dropped))

    def only_counted(self) -> Self:
        """Move the rows that do not count to `gone`."""
        removed = self.images[~self.counted].sort_values(["dropped", "rank"])
        kept = self.take(np.flatnonzero(self.counted))
        images = kept.images.astype({"label": int}) if self.question else kept.images
        gone = [part for part in (self.gone, removed) if len(part)] or [removed]
        return replace(kept, images=images, gone=pd.concat(gone, ignore_index=True))

    def without(self, rows: np.ndarray, reason: str) -> Self:
        return self.dropping(rows, reason).only_counted() if rows.any() else self

    def take(self, rows: np.ndarray) -> Self:
        if np.array_equal(rows, self.images.index):
            return self
        parts = {name: getattr(self, name).iloc[rows].reset_index(drop=True) for name in _BY_ROW}
        return replace(self, **parts)

    def require_features(self) -> None:
        if self.features.empty:
            raise GpufeatError("The table has none of gpufeat's features. Extract it again.")

    def require_settings(self) -> None:
        """A model must know how its features were made."""
        if not self.has_settings:
            raise GpufeatError(
                "A model needs the settings that made the table, and pandas drops them in a merge. "
                "Put them back with `merged.attrs = table.attrs`, or pass the table unmerged."
            )

    def counts(self) -> dict[str, Any]:
        sizes = self.images["label"].value_counts()
        by_class = {name: int(sizes.get(label, 0)) for label, name in enumerate(self.classes)}
        if self.has_outcome:
            by_class = {}
        stated = self.links[self.links["row"].isin(self.images["row"]) & self.links["binds"]]
        having, sharing = (
            {str(kind): int(n) for kind, n in rows.groupby("kind")["row"].nunique().items()}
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
        return " ".join(_grouping(self.counts()))

    def summary(self) -> list[str]:
        counts = self.counts()
        used = {*self.extra, *self.details}
        unused = [name for name in self.added if normalized(str(name)) not in used]
        sizes = counts.get("classes") or {n: counts[n] for n in self.classes[::-1] if n in counts}
        using = f"This uses {counted(counts['images'], 'image')}"
        if sizes:
            using += f": {listed(f'{n:,} {name}' for name, n in sizes.items())}"
        if self.question and not self.multiclass and not self.has_outcome:
            using += f". The positive class is “{in_words(self.question)}”"
        return [
            *self.notes,
            *self.label_values(),
            *([f"{_UNUSED}: {abridged(unused)}."] if unused else []),
            *(
                f"This leaves out {counted(count, 'image')} ({reason})."
                for reason, count in self.left_out.items()
            ),
            f"{using}.",
            " ".join([*_group_columns(counts), *_grouping(counts)]),
            *(
                f"Equal {kind} numbers in different archives are kept apart. "
                "Name their column as a group if they mean the same in all."
                for kind in self._numbered_anew()
            ),
        ]

    def label_values(self) -> list[str]:
        """Which of the labels' texts are positive and negative, among the images that count."""
        if "positive" not in (self.question or ()):
            return []
        texts, labels = self.images["diagnosis"][self.counted], self.images["label"][self.counted]
        positive, negative = (tallied(texts[labels == side]) for side in (1, 0))
        return [f"The positive values are {positive}. The negative values are {negative}."]

    def _numbered_anew(self) -> list[str]:
        """The kinds of link in which one number stands for different things."""
        links = self.links
        numbers = links[~links["portable"] & (links["kind"] != "id")].drop_duplicates("link")
        return numbers["kind"][numbers.duplicated(["kind", "value"])].unique().tolist()


def _group_columns(counts: dict[str, Any]) -> list[str]:
    """A column that ties no images together is not said to form groups."""
    unshared, titles = set(counts["with_ids"]) - set(counts["grouped_by"]), counts["group_columns"]
    idle = [t for t in titles if (link_kind(normalized(t)) or normalized(t)) in unshared]
    tying = [title for title in titles if title not in idle]
    sentences = [f"The groups follow {listed(tying)}."] if tying else []
    return sentences + ([f"No two images have the same {listed(idle, 'or')}."] if idle else [])


def _grouping(counts: dict[str, Any]) -> list[str]:
    spelled = {normalized(title): title for title in counts["group_columns"]}
    shared = [f"{n:,} share their {spelled.get(k, k)}" for k, n in counts["grouped_by"].items()]
    lacking = [
        f"{counts['images'] - n:,} have no {spelled.get(kind, kind)} id"
        for kind, n in counts["with_ids"].items()
        if n < counts["images"]
    ]
    sentences = [f"The {counts['images']:,} images form {counted(counts['groups'], 'group')}."]
    if counts["images"] < 2:
        sentences = []
    if shared or lacking:
        sentences.append(f"Of the images, {listed(shared + lacking)}.")
    if not counts["with_ids"]:
        sentences.append("No image has a patient or lesion id.")
    return sentences
