"""A study is a set of splits: which rows each fit learns from, and which it scores."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds, groups_by_class
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import (
    is_missing,
    normalized,
    normalized_value,
    part_in,
    split_part,
)
from gpufeat.cohort.subsets import MAX_SUBGROUPS, find_column
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

NEVER_SCORED = -1
LEAKED = "test images that share a group with training images"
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


def random_folds(cohort: Cohort, folds: int, repeats: int, seed: int) -> Splits:
    """Folds that leave enough of each class for the inner folds too."""
    labels, groups = cohort.labels, cohort.groups
    cases, needed = groups_by_class(labels, groups), max(folds, 4 if folds == 2 else 3)
    if cases.min() >= folds:
        assigned = [assign_folds(labels, groups, folds, seed + n) for n in range(repeats)]
        splits = Splits("cross-validation", np.array(assigned), groups)
        if not any(_scarce(cohort, splits.train(*one)) for one in splits.fits):
            return splits
    advice = f", or use {option('--folds', int(cases.min()))}" if folds > cases.min() >= 3 else ""
    if cohort.multiclass:
        rare = np.flatnonzero(cases <= max(cases.min(), needed - 1))
        named = abridged((f"{cohort.classes[k]} ({cases[k]})" for k in rare), 20)
        raise GpufeatError(
            f"Too few cases for {folds} folds: each class needs at least {needed} independent "
            f"groups, but these have fewer: {named}. Merge such classes, leave them out with "
            f"{option('--where')}{advice}."
        )
    raise GpufeatError(
        f"Too few cases for {folds} folds: the positive images come from {cases[1]:,} independent "
        f"groups and the negative ones from {cases[0]:,}, and each class needs at least "
        f"{needed}. Add images{advice}."
    )


def with_path_split(cohort: Cohort) -> Cohort:
    """Folders and containers such as `train/` and `test-00000.parquet` give the column `split`.

    A label file that states a split has the last word: a blank there means neither side.
    """
    images, details = cohort.images, cohort.details
    folders = map_distinct(images["path"], lambda path: path.replace("\\", "/").rpartition("/")[0])
    shared = shared_folders(folders.unique()).count("/")

    def part(folder: str) -> str | None:
        return next(filter(None, map(part_in, reversed(folder.split("/")[shared:]))), None)

    parts = map_distinct(folders, part)
    if parts.nunique() < 2:
        return cohort
    own = details.get("split", parts)
    stating = images[own.notna()]
    has_own = images["sheet"].isin(stating["sheet"].dropna()) | (
        images["sheet"].isna() & images["table"].isin(stating["table"])
    )
    return replace(cohort, details=details.assign(split=own.where(has_own, parts)))


def split_parts(cohort: Cohort, column: str) -> pd.Series:
    """`train`, `valid` or `test` for each image; None where the column is blank."""
    values = stated(cohort, column, "--split")
    parts = map_distinct(values.fillna(""), split_part)
    if len(strange := values[values.notna() & parts.isna()]) or not (parts == "test").any():
        raise GpufeatError(
            f"{option('--split')} {column} must number the folds, or say train, validation or "
            f"test, with some of the last, but it holds {abridged(strange.unique()) or 'no test'}. "
            f"To test each value in turn, use {option('--leave-out')}."
        )
    return parts


def only_test(cohort: Cohort, column: str) -> Cohort:
    if "fold" in cohort.images:
        raise GpufeatError(
            f"The column {column} numbers folds, and a model is tested on one set of images. "
            f"Choose its fold with {option('--where')} in place of {option('--split')}."
        )
    others = (split_parts(cohort, column) != "test").to_numpy()
    return cohort.without(others, f"not test images in {column}")


def numbers_folds(cohort: Cohort, column: str) -> bool:
    """Two numbers may as well mark a test set, unless the header or `gpufeat split` says folds."""
    values = pd.Series(stated(cohort, column, "--split").dropna().unique(), dtype=object)
    said = "fold" in normalized(column) or "dropped" in cohort.details
    return len(values) >= 3 - said and bool(values.astype(str).str.fullmatch(r"\d+").all())


def repeating_training(parts: pd.Series, units: pd.Series) -> pd.Series:
    """The test images whose unit, a lesion or a group, has a training or validation image."""
    units = units.astype(object)  # with Arrow strings, `isin` converts each value by itself
    return (parts == "test") & units.isin(units[parts.isin(["train", "valid"])])


def with_outside_split(cohort: Cohort, column: str) -> Cohort:
    """How a model that was trained elsewhere saw the files. That includes the files that do not
    count here, and the label rows whose images the tables lack.

    Adds `repeats_training`, and `fold` if the column numbers folds.
    """
    images, links = cohort.images, cohort.links
    values = stated(cohort, column, "--split")
    absent = cohort.absent.reindex(columns=[values.name])[values.name].dropna().astype(object)
    theirs = links[links["row"] < 0].drop_duplicates("key").set_index("key")["group"]
    rows = pd.DataFrame(
        {"value": values.astype(object), "group": images["group"], "key": images["key"]}
    )
    others = absent.rename("value").rename_axis("key").reset_index().join(theirs, on="key")
    rows = pd.concat([rows, others] if len(others) else [rows], ignore_index=True)
    if numbers_folds(cohort, column):
        images = images.assign(fold=_fold_numbers(cohort, column))
        folds = pd.to_numeric(rows["value"], errors="coerce")
        leaked = folds.groupby(rows["group"], dropna=False).transform("nunique") > 1
        training = folds.notna()
    else:
        parts = map_distinct(rows["value"].fillna(""), split_part)
        leaked, training = repeating_training(parts, rows["group"]), parts.isin(["train", "valid"])
    return replace(
        cohort,
        images=images.assign(repeats_training=leaked[: len(images)].to_numpy()),
        outside_training=pd.Index(rows["key"][training].unique()),
    )


def only_stated(cohort: Cohort, column: str, flag: str) -> Cohort:
    return cohort.without(stated(cohort, column, flag).isna().to_numpy(), f"no {column} stated")


def stated_split(cohort: Cohort, column: str) -> tuple[Cohort, Splits]:
    """The folds, or the training and test parts, that a column gives."""
    cohort = only_stated(cohort, column, "--split")
    if not numbers_folds(cohort, column):
        return _fixed_split(cohort, column)
    folds, names = _fold_numbers(cohort, column).factorize(sort=True)
    splits = Splits("cross-validation", folds[None], cohort.groups)
    for fold, name in enumerate(names):
        _require_classes(cohort, splits.train(0, fold), f"Without fold {name}, the training images")
    return cohort, splits


def _fold_numbers(cohort: Cohort, column: str) -> pd.Series:
    numbers = pd.to_numeric(stated(cohort, column, "--split")).astype("Int64")
    if numbers.nunique() > MAX_SUBGROUPS:
        raise GpufeatError(
            f"{option('--split')} {column} numbers {numbers.nunique():,} folds, and the limit is "
            f"{MAX_SUBGROUPS}. To keep many small sets whole, use {option('--group')}."
        )
    return numbers


def _fixed_split(cohort: Cohort, column: str) -> tuple[Cohort, Splits]:
    parts = split_parts(cohort, column)
    leaking = repeating_training(parts, cohort.images["group"]).to_numpy()
    cohort = cohort.without(leaking, LEAKED)
    test = (parts == "test").to_numpy()[~leaking]
    if len(np.unique(cohort.labels[test])) < 2:
        raise GpufeatError(
            f"The test images of {option('--split')} {column} hold fewer than two classes, once "
            f"the {leaking.sum():,} that share a group with training images are left out. Leave "
            f"out {option('--split')} to cross-validate."
        )
    _require_classes(cohort, ~test, f"The training images of {option('--split')} {column}")
    return cohort, Splits("fixed split", np.where(test, 0, NEVER_SCORED)[None], cohort.groups)


def leaving_out(cohort: Cohort, column: str) -> tuple[Cohort, Splits]:
    # An image from an unknown hospital may be from the one that is left out.
    cohort = only_stated(cohort, column, "--leave-out")
    values = stated(cohort, column, "--leave-out")
    keys = values if _means_tables(cohort, column) else map_distinct(values, normalized_value)
    folds = pd.factorize(keys, sort=True)[0]
    names = values.groupby(folds).first().tolist()
    if not 2 <= len(names) <= MAX_SUBGROUPS:
        raise GpufeatError(
            f"{option('--leave-out')} needs 2 to {MAX_SUBGROUPS} different values, and {column} "
            f"has {len(names):,}. To keep many small sets whole in random folds, use "
            f"{option('--group')}."
        )
    splits = Splits(f"leave-one-{column}-out", folds[None], cohort.groups, names)
    for fold, name in enumerate(names):
        _require_classes(cohort, splits.train(0, fold), f"Without {name}, the training images")
    return cohort, splits


def _means_tables(cohort: Cohort, column: str) -> bool:
    return normalized(column) == "table" and "table" not in cohort.details


def stated(cohort: Cohort, column: str, flag: str) -> pd.Series:
    if _means_tables(cohort, column):
        return cohort.images["table"]
    values = cohort.details[find_column(cohort.details, column, flag)]
    return values.mask(map_distinct(values.fillna(""), is_missing).astype(bool))


def _scarce(cohort: Cohort, train: np.ndarray) -> list[str]:
    cases = groups_by_class(cohort.labels[train], cohort.groups[train], len(cohort.classes))
    return [
        f"{name} ({n})" for name, n in zip(cohort.classes, cases, strict=True) if n < _LEAST_GROUPS
    ]


def _require_classes(cohort: Cohort, train: np.ndarray, subject: str) -> None:
    if scarce := _scarce(cohort, train):
        raise GpufeatError(
            f"{subject} need at least {_LEAST_GROUPS} independent groups of each class, but "
            f"these have fewer: {abridged(scarce, 20)}. Add images, or narrow the study with "
            f"{option('--where')}."
        )
