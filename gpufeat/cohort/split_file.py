"""Splits to take away: parts or folds that are stratified, with no group on two sides."""

import os
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.hashed_ids import as_cells, id_terms
from gpufeat.cohort.keeping import Placed, describe_growth, lost_by_replacing, placed_before
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.cohort.labels.sheet import SPLITS_TARGET
from gpufeat.cohort.loading import read_cohort, usable
from gpufeat.cohort.stable_parts import stable_parts
from gpufeat.cohort.subsets import MAX_SUBGROUPS
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.cohort.target import in_words, is_default
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.io.containers import CONTAINER_END
from gpufeat.io.outputs import check_file
from gpufeat.io.paths import is_url, user_path
from gpufeat.io.tables import is_csv, write_table
from gpufeat.wording import counted, listed

TEST_SHARE = 0.2


def split(
    tables: Tables,
    labels: Tables | None = None,
    *,
    output: str | PathLike[str] | None = None,
    test: float | None = None,
    valid: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    keep: Table | None = None,
    overwrite: bool = False,
    **label_options: Unpack[LabelKeywords],
) -> pd.DataFrame:
    """Split an archive for your own model, so that no lesion or patient is in two parts.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them, optional
        Label files or class folders. With them every part has the same share of each class, and
        their lesion and patient ids are kept together too.
    output : path, optional
        A .csv or .parquet file to write the result to.
    test : float, optional
        The share of the images that is for testing; by default 0.2.
    valid : float, optional
        The share that is for validation; by default none.
    folds : int, optional
        Make this many folds in place of `test` and `valid`.
    seed : int
        Decides which groups go where.
    keep : path or DataFrame, optional
        An earlier split. Its images keep their parts, and new ones follow their groups or fill the
        shares, which are by default those of the earlier split. It may be the `output`.
    overwrite : bool
        Whether an existing `output` may be replaced.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

    Returns
    -------
    pandas.DataFrame
        A row for every file, with `id`, `path`, `label`, `group`, `split` and `dropped`. `split`
        is "train", "valid", "test" or a fold's number from 0, as text. It is empty where `dropped`
        gives a reason. If the label 1 is not melanoma, a column `positive` says what it is.
        `hash`, `ids` and `former_split` let later commands recognise the images and patients.
        `attrs["summary"]` says what was understood and done.

    Examples
    --------
    >>> import gpufeat
    >>> rows = gpufeat.split("features.parquet", "labels.csv", test=0.2, valid=0.1)
    >>> sorted(set(rows["split"]) - {""})
    ['test', 'train', 'valid']
    """
    seed = whole_number(seed, "--seed", 0, 2**31 - 1)
    shares = _shares(test, valid, folds)
    old = None if keep is None else as_list(keep)[0]
    path = None if output is None else user_path(output)
    updates = bool(path and isinstance(old, Path) and path.resolve() == old.resolve())
    if path:
        _check_output(path, overwrite or updates, old is None)
    options = LabelOptions(**label_options)
    cohort = read_cohort(tables, labels, options, keep=old, needs_features=False)
    if path:
        check_file(path, True, [file for file in cohort.files if file is not old])
    if updates and not overwrite and (lost := lost_by_replacing(cohort)):
        raise GpufeatError(
            f"Replacing {path} would lose {lost}. Name another file, or use "
            f"{option('--overwrite')}."
        )
    if old is not None:
        shares = _kept_shares(cohort, None if (test, valid, folds) == (None,) * 3 else shares)
    notes = [*describe_growth(cohort), *_dead_paths(cohort.images["path"])]
    try:
        terms = id_terms(cohort.links)
    except GpufeatError as error:  # there is no place for the private key
        terms = id_terms(cohort.links[:0])
        notes.append(f"The column ids is empty, so patients cannot be recognised later. {error}")
    cohort, placed = placed_before(cohort, terms)
    kept = usable(cohort, needs_labels=False)
    parts = _parts(kept, placed, shares, seed)
    rows = _rows(cohort, placed, parts, as_cells(terms))
    if path:
        write_table(rows, path)
    described = _described(kept, placed, parts, shares)
    rows.attrs["summary"] = [*kept.summary(), *notes, *placed.notes, *described]
    return rows


def _check_output(path: Path, overwrite: bool, offers_keep: bool) -> None:
    is_csv(path)  # a wrong name is said before the work
    if path.is_file() and offers_keep and not overwrite:
        check_file(path, overwrite=True)
        raise GpufeatError(
            f"{path} exists. To add new images and keep the old ones in their parts, use "
            f"{option('--keep', str(path))}. To split anew, name another file or use "
            f"{option('--overwrite')}."
        )
    check_file(path, overwrite)


def _shares(test: float | None, valid: float | None, folds: int | None) -> dict[str, float]:
    if folds is not None:
        if test is not None or valid is not None:
            raise GpufeatError(
                f"Give either {option('--folds')}, or {option('--test')} and {option('--valid')}."
            )
        folds = whole_number(folds, "--folds", 2, MAX_SUBGROUPS)
        return dict.fromkeys(map(str, range(folds)), 1 / folds)
    test, valid = TEST_SHARE if test is None else float(test), float(valid or 0)
    if not (test >= 0 and valid >= 0 and 0 < test + valid < 1):
        raise GpufeatError(
            f"{option('--test')} and {option('--valid')} are shares, such as 0.2 and 0.1, that "
            f"leave some images for training; got {test:g} and {valid:g}."
        )
    shares = {"train": 1 - test - valid, "valid": valid, "test": test}
    return {name: share for name, share in shares.items() if share}


def _kept_shares(cohort: Cohort, asked: dict[str, float] | None) -> dict[str, float]:
    """The shares that were asked for, or else those of the old split."""
    parts = cohort.old_split["part"][cohort.old_split["part"] != ""]
    found = parts.value_counts(normalize=True)
    if parts.iloc[0].isdigit():
        own = dict.fromkeys(sorted(found.index, key=int), 1 / len(found))
    else:
        own = {name: found[name] for name in ("train", "valid", "test") if name in found}
    if asked and not set(own) <= set(asked):
        raise GpufeatError(
            f"The old split has the parts {listed(own)}, and {option('--keep')} keeps them all. "
            f"Ask for all of them, or leave out {option('--test')}, {option('--valid')} and "
            f"{option('--folds')} to keep its shares."
        )
    return asked or own


def _parts(kept: Cohort, placed: Placed, shares: dict[str, float], seed: int) -> pd.Series:
    """The part of each image that counts, by its row."""
    rows = kept.images["row"]
    names = placed.names[rows]
    if (groups := names.nunique()) < len(shares) and kept.old_split.empty:
        problem = f"The images form {groups:,} groups, which are too few for {len(shares)} parts."
        raise GpufeatError("\n".join([problem, *kept.summary()]))
    # Training comes last, where it takes the groups that are too large for another part.
    order = pd.Index(sorted(shares, key=lambda name: (name == "train", name == "valid")))
    labels = kept.labels if kept.question else np.zeros(len(rows), int)
    fixed = order.get_indexer(placed.parts[rows])
    places = stable_parts(labels, names, fixed, [shares[name] for name in order], seed)
    if kept.old_split.empty and len(empty := order.delete(np.unique(places))):
        raise GpufeatError(
            f"The images form {groups:,} groups, which leave none for the part {empty[0]!r}. "
            "Ask for larger or fewer parts."
        )
    return pd.Series(order.to_numpy(object)[places], rows.to_numpy(), object)


def _rows(cohort: Cohort, placed: Placed, parts: pd.Series, ids: pd.Series) -> pd.DataFrame:
    images, stated = cohort.images, cohort.stated_labels()
    rows = images[["id", "path"]].assign(
        label=stated if cohort.multiclass else stated.astype("Int64"),
        group=placed.names,
        split=parts.reindex(images.index, fill_value=""),
        dropped=images["dropped"],
    )
    if cohort.question and not cohort.multiclass and not is_default(cohort.target):
        rows[SPLITS_TARGET] = in_words(cohort.target)
    rows["hash"] = images["hash"]
    if len(ids):
        rows["ids"] = ids.reindex(images.index, fill_value="")
    # A model may have been trained on an image that is dropped now, so its group must stay put.
    if ((former := images["kept"].where(~cohort.counted).fillna("")) != "").any():
        rows["former_split"] = former
    # A file that two tables list gets one row, or the dropped one would drop it when read back.
    files = images[images["path"].duplicated(keep=False)].sort_values("dropped", kind="stable")
    return rows.drop(files.index[files.duplicated(["id", "path", "hash"])]).reset_index(drop=True)


def _dead_paths(paths: pd.Series) -> list[str]:
    """A note on the paths that lead to no file. A member of a container counts as its container."""

    def is_dead(path: str) -> bool:
        if not path or is_url(path) or os.access(path, os.F_OK):
            return False
        return not any(Path(path[: end.end()]).is_file() for end in CONTAINER_END.finditer(path))

    if not (dead := list(filter(is_dead, paths.tolist()))):
        return []
    return [
        f"There is no file at {len(dead):,} of the paths, such as {dead[0]}. If images have moved, "
        f"run `gpufeat extract` on their new place, and split again with {option('--keep')}."
    ]


def _described(
    kept: Cohort, placed: Placed, parts: pd.Series, shares: dict[str, float]
) -> list[str]:
    lines = []
    for name in shares:
        own = (parts == name).to_numpy()
        sizes = kept.images["label"][own].value_counts()
        classes = listed(f"{sizes.get(n, 0):,} {of}" for n, of in enumerate(kept.classes))
        lines.append(
            f"{f'Fold {name}' if name.isdigit() else f'The {name} part'} has "
            f"{counted(own.sum(), 'image')} ({own.mean():.1%}) in "
            f"{counted(placed.names[parts.index[own]].nunique(), 'group')}"
            f"{classes and ', with ' + classes}."
        )
    return lines
