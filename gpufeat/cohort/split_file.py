"""Splits to take away: parts or folds that are stratified, with no group on two sides."""

from os import PathLike
from typing import Unpack

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions, takes_label_options
from gpufeat.cohort.labels.sheet import SPLITS_TARGET
from gpufeat.cohort.loading import read_cohort, usable
from gpufeat.cohort.subsets import MAX_SUBGROUPS
from gpufeat.cohort.tables import Tables
from gpufeat.cohort.target import MELANOMA, in_words
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.io.outputs import check_file
from gpufeat.io.paths import user_path
from gpufeat.io.tables import is_csv, write_table
from gpufeat.wording import counted, listed

TEST_SHARE = 0.2


@takes_label_options
def split(
    tables: Tables,
    labels: Tables | None = None,
    *,
    output: str | PathLike[str] | None = None,
    test: float | None = None,
    valid: float | None = None,
    folds: int | None = None,
    seed: int = 0,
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
    overwrite : bool
        Whether an existing `output` may be replaced.

    Returns
    -------
    pandas.DataFrame
        A row for every file, with `id`, `path`, `label`, `group`, `split` and `dropped`. `split`
        is "train", "valid", "test" or a fold's number from 0, as text. It is empty where `dropped`
        gives a reason. If the label 1 is not melanoma, a column `positive` says what it is.
        `attrs["summary"]` says what was understood and done.

    Examples
    --------
    >>> import gpufeat
    >>> rows = gpufeat.split("features.parquet", "labels.csv", test=0.2, valid=0.1)
    >>> sorted(set(rows["split"]) - {""})
    ['test', 'train', 'valid']
    """
    shares, seed = _shares(test, valid, folds), whole_number(seed, "--seed", 0, 2**31 - 1)
    path = None if output is None else user_path(output)
    if path:
        is_csv(path)  # a wrong name is said before the work
        check_file(path, overwrite)
    cohort = read_cohort(tables, labels, LabelOptions(**label_options))
    if path:
        check_file(path, overwrite, cohort.files)
    kept = usable(cohort)
    parts = _parts(kept, shares, seed)
    images, stated = cohort.images, cohort.stated_labels()
    rows = images[["id", "path"]].assign(
        label=stated if cohort.multiclass else stated.astype("Int64"),
        group=images["group"].map("g{:06}".format),
        split=parts.set_axis(kept.images["row"]).reindex(images.index, fill_value=""),
        dropped=images["dropped"],
    )
    if kept.question and not kept.multiclass and kept.target != MELANOMA:
        rows[SPLITS_TARGET] = in_words(kept.target)
    # A file that two tables list gets one row, or the dropped one would drop it when read back.
    files = images.sort_values("dropped", kind="stable")[["id", "path", "hash"]]
    rows = rows[~files.duplicated().sort_index()].reset_index(drop=True)
    if path:
        write_table(rows, path)
    rows.attrs["summary"] = [*kept.summary(), *_described(kept, parts, shares)]
    return rows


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


def _parts(kept: Cohort, shares: dict[str, float], seed: int) -> pd.Series:
    if (groups := len(np.unique(kept.groups))) < len(shares):
        problem = f"The images form {groups:,} groups, which are too few for {len(shares)} parts."
        raise GpufeatError("\n".join([problem, *kept.summary()]))
    labels = kept.labels if kept.question else np.zeros(len(kept.images), int)
    places = assign_folds(labels, kept.groups, list(shares.values()), seed)
    if empty := [name for place, name in enumerate(shares) if place not in places]:
        raise GpufeatError(
            f"The images form {groups:,} groups, which leave none for the part {empty[0]!r}. "
            "Ask for larger or fewer parts."
        )
    return pd.Series(np.array(list(shares), object)[places])


def _described(kept: Cohort, parts: pd.Series, shares: dict[str, float]) -> list[str]:
    lines = []
    for name in shares:
        images = kept.images[parts == name]
        sizes = images["label"].value_counts()
        classes = listed(f"{sizes.get(n, 0):,} {of}" for n, of in enumerate(kept.classes))
        lines.append(
            f"{f'Fold {name}' if name.isdigit() else f'The {name} part'} has "
            f"{counted(len(images), 'image')} ({len(images) / len(parts):.1%}) in "
            f"{counted(images['group'].nunique(), 'group')}"
            f"{classes and ', with ' + classes}."
        )
    return lines
