"""A study is a set of splits: which rows each fit learns from, and which it scores."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.reader import find_column
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import is_missing, normalized, normalized_value, split_part
from gpufeat.cohort.subsets import MAX_SUBGROUPS
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.folds import assign_folds, groups_by_class

NEVER_SCORED = -1
_LEAST_GROUPS = 2  # of each class in a training set, for its inner folds


@dataclass(frozen=True)
class Splits:
    kind: str
    folds: np.ndarray  # (repeats, rows): the fold that scores each row
    groups: np.ndarray
    names: list[str] = field(default_factory=list)  # of folds that are judged apart

    @property
    def fits(self) -> list[tuple[int, int]]:
        """Repeat and fold."""
        return list(np.ndindex(len(self.folds), self.folds.max() + 1))

    @property
    def scored(self) -> np.ndarray:
        return self.folds[0] != NEVER_SCORED

    def test(self, repeat: int, fold: int) -> np.ndarray:
        return self.folds[repeat] == fold

    def train(self, repeat: int, fold: int) -> np.ndarray:
        """No design trains on a group that it scores."""
        return ~np.isin(self.groups, self.groups[self.test(repeat, fold)])


def random_folds(dataset: Dataset, folds: int, repeats: int, seed: int) -> Splits:
    """Folds that leave enough of each class for the inner folds too."""
    labels, groups = dataset.labels, dataset.groups
    cases, needed = groups_by_class(labels, groups), max(folds, 4 if folds == 2 else 3)
    if cases.min() >= folds:
        assigned = [assign_folds(labels, groups, folds, seed + n) for n in range(repeats)]
        splits = Splits("cross-validation", np.array(assigned), groups)
        if not any(_scarce(dataset, splits.train(*one)) for one in splits.fits):
            return splits
    advice = f", or use {option('--folds')} {cases.min()}" if folds > cases.min() >= 3 else ""
    if dataset.multiclass:
        rare = np.flatnonzero(cases <= max(cases.min(), needed - 1))
        named = abridged((f"{dataset.classes[k]} ({cases[k]})" for k in rare), 20)
        raise GpufeatError(
            f"Too few cases for {folds} folds: each class needs at least {needed} independent "
            f"groups, unlike {named}. Merge such classes, leave them out with "
            f"{option('--where')}{advice}."
        )
    raise GpufeatError(
        f"Too few cases for {folds} folds: the positive images come from {cases[1]:,} independent "
        f"groups and the negative ones from {cases[0]:,}, and each class needs at least "
        f"{needed}. Add images{advice}."
    )


def split_parts(dataset: Dataset, column: str) -> pd.Series:
    """`train`, `valid` or `test` for each image; None where the column is blank."""
    values = _stated(dataset, column, "--split")
    parts = map_distinct(values.fillna(""), split_part)
    if len(strange := values[values.notna() & parts.isna()]) or not (parts == "test").any():
        raise GpufeatError(
            f"{option('--split')} {column} must say train, validation or test, with some of the "
            f"last, but it holds {abridged(strange.unique()) or 'no test'}. To test each value in "
            f"turn, use {option('--leave-out')}."
        )
    return parts


def fixed_split(dataset: Dataset, column: str) -> tuple[Dataset, Splits]:
    dataset = dataset.without(split_parts(dataset, column).isna().to_numpy(), f"no {column} stated")
    test = (split_parts(dataset, column) == "test").to_numpy()
    leaking = test & np.isin(dataset.groups, dataset.groups[~test])
    dataset = dataset.without(leaking, "test images that share a group with training images")
    test = test[~leaking]
    if len(np.unique(dataset.labels[test])) < 2:
        raise GpufeatError(
            f"The test images of {option('--split')} {column} hold fewer than two classes, once "
            f"the {leaking.sum():,} that share a group with training images are left out. Leave "
            f"out {option('--split')} to cross-validate."
        )
    _require_classes(dataset, ~test, f"The training images of {option('--split')} {column}")
    return dataset, Splits("fixed split", np.where(test, 0, NEVER_SCORED)[None], dataset.groups)


def leaving_out(dataset: Dataset, column: str) -> tuple[Dataset, Splits]:
    values = _stated(dataset, column, "--leave-out")
    # An image from an unknown hospital may be from the one that is left out.
    dataset, values = (
        dataset.without(values.isna().to_numpy(), f"no {column} stated"),
        values.dropna(),
    )
    keys = values if _means_tables(dataset, column) else map_distinct(values, normalized_value)
    folds = pd.factorize(keys, sort=True)[0]
    names = values.groupby(folds).first().tolist()
    if not 2 <= len(names) <= MAX_SUBGROUPS:
        raise GpufeatError(
            f"{option('--leave-out')} needs 2 to {MAX_SUBGROUPS} different values, and {column} "
            f"has {len(names):,}. To keep many small sets whole in random folds, use "
            f"{option('--group')}."
        )
    splits = Splits(f"leave-one-{column}-out", folds[None], dataset.groups, names)
    for fold, name in enumerate(names):
        _require_classes(dataset, splits.train(0, fold), f"Without {name}, the training images")
    if dataset.images.groupby(folds)["label"].nunique().max() < 2:
        raise GpufeatError(
            f"No {column} has two classes to tell apart. Leave out {option('--leave-out')}."
        )
    return dataset, splits


def _means_tables(dataset: Dataset, column: str) -> bool:
    return normalized(column) == "table" and "table" not in dataset.details


def _stated(dataset: Dataset, column: str, flag: str) -> pd.Series:
    if _means_tables(dataset, column):
        return dataset.images["table"]
    values = dataset.details[find_column(dataset.details, column, flag)]
    return values.mask(map_distinct(values.fillna(""), is_missing).astype(bool))


def _scarce(dataset: Dataset, train: np.ndarray) -> list[str]:
    cases = groups_by_class(dataset.labels[train], dataset.groups[train], len(dataset.classes))
    return [
        f"{name} ({n})" for name, n in zip(dataset.classes, cases, strict=True) if n < _LEAST_GROUPS
    ]


def _require_classes(dataset: Dataset, train: np.ndarray, subject: str) -> None:
    if scarce := _scarce(dataset, train):
        raise GpufeatError(
            f"{subject} need at least {_LEAST_GROUPS} independent groups of each class, unlike "
            f"{abridged(scarce, 20)}. Add images, or narrow the study with {option('--where')}."
        )
