"""Deciding which label belongs to which image."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import pandas as pd

from gpufeat.cohort.archives import ISIC_ID, home_tables
from gpufeat.cohort.labels.reader import Labels
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.errors import GpufeatError
from gpufeat.io.ids import canonical_id, has_image_extension
from gpufeat.wording import abridged


def originals(images: pd.DataFrame) -> pd.Series:
    """A number that the copies of a file under one id share, as do all files of one ISIC id."""
    hashes = images.reindex(columns=["hash"])["hash"].astype(object).fillna("")
    content = hashes.where(hashes != "", images["path"])
    content = content.mask(images["key"].str.fullmatch(ISIC_ID), "")
    return images.groupby([images["key"], content], sort=False).ngroup()


def repeats_in_folders(rows: pd.DataFrame) -> pd.Series:
    """The label rows whose sheet has their id under other paths too, as with `P1/a` and `P2/a`."""
    twice = rows[rows.duplicated(["sheet", "id"], keep=False)]
    several = twice.groupby(["sheet", "id"])["name"].transform("nunique") > 1
    several &= twice["name"].astype(str).str.contains(r"[/\\]")
    return several.reindex(rows.index, fill_value=False)


def stems_of(images: pd.DataFrame) -> pd.Series:
    """The canonical file names of the images in containers whose id is another, as `K.image` is."""
    paths = images["path"].astype("string[pyarrow]")
    packed = images[paths.str.contains(r"(?i)\.(?:t[agbx]\w+|parquet|pq)\b")]
    stems = packed["path"].map(canonical_id)
    return stems[stems != packed["key"]]


def owners(images: pd.DataFrame, sheets: Sequence[Sheet], rows: pd.DataFrame) -> pd.Series:
    """For each label row that names an image, that image's index in `images`. A row that names
    several copies of one file is repeated."""
    if "original" not in images:
        images = images.assign(original=originals(images))
    if len(stems := stems_of(images)):
        images = images.assign(key=stems[stems.isin(set(rows["id"]))].combine_first(images["key"]))
    shared = images["key"].duplicated(keep=False)
    sole = pd.Series(images.index[~shared], images["key"][~shared].astype(object))
    owner = rows["id"].map(sole)
    homes = home_tables(images.drop_duplicates("original"), sheets)
    # A name that several images may have, as a number may, needs the word of its folder or archive.
    ids, names = (rows[column].astype("string[pyarrow]") for column in ("id", "name"))
    common = ids.str.isdigit() | repeats_in_folders(rows) | bool(homes)
    rows = rows.assign(common=common & ~ids.str.fullmatch(ISIC_ID))
    checked = rows["common"] & owner.notna() & (names.str.contains(r"[/\\]") | bool(homes))
    unsure = rows[checked | rows["id"].isin(set(images["key"][shared]))]
    namesakes = defaultdict(list)
    columns = ["key", "table", "path", "original"]
    for image in images.loc[images["key"].isin(set(unsure["id"])), columns].itertuples():
        namesakes[image.key].append(image)
    coverage = _coverage(images, rows[rows["sheet"].isin(unsure["sheet"])])

    fitting: dict[int, list[int]] = {}
    by_name: dict[int, list[int]] = {}
    if_moved: dict[int, list[int]] = {}
    for row in unsure.itertuples():
        near = [one for one in namesakes[row.id] if not homes or one.table in homes[row.sheet]]
        fits = [one for one in near if one.path == row.name]
        fits = fits or [one for one in near if _same_file(row.name, one.path)]
        if len({one.original for one in fits}) == 1:
            best = max(coverage[row.sheet, one.table] for one in fits)
            fitting[row.Index] = [o.Index for o in fits if coverage[row.sheet, o.table] == best]
        elif fits and (row.id.isdigit() or pd.notna(getattr(row, "label", None))):
            raise GpufeatError(
                f"Row {row.line} of {sheets[row.sheet].name} labels {row.name!r}, but different "
                f"files have that name: {abridged(one.path for one in fits)}. In the labels, write "
                "enough of each path to tell them apart, or extract only one of them."
            )
        elif near:
            depth, closest = _closest(row.name, near)
            is_one_image = len({one.original for one in namesakes[row.id]}) == 1
            if is_one_image and not row.common:
                by_name[row.Index] = [one.Index for one in closest]
            elif is_one_image or (depth and len({one.original for one in closest}) == 1):
                if_moved[row.Index] = [one.Index for one in closest]
    # Where no path of a sheet fits, the images were moved or converted, and the paths' ends decide.
    placed = set(rows["sheet"][list(fitting)])
    moved = {row: files for row, files in if_moved.items() if rows.at[row, "sheet"] not in placed}
    decided = pd.Series(fitting | by_name | moved, dtype=object).explode().astype(int)
    sure = owner.drop(unsure.index).dropna().astype(int)
    return pd.concat([sure, decided]).sort_index(kind="stable") if len(decided) else sure


def _coverage(images: pd.DataFrame, rows: pd.DataFrame) -> dict[tuple[int, str], float]:
    """The share of each table that each sheet names. Of two copies, a sheet means the one in the
    table that it covers best."""
    return {
        (sheet, table): share
        for sheet, ids in rows.groupby("sheet")["id"]
        for table, share in images["key"].isin(set(ids)).groupby(images["table"]).mean().items()
    }


def _steps(path: str) -> list[str]:
    return [step for step in path.replace("\\", "/").casefold().split("/") if step.strip(".")]


def _closest(name: str, images: list[Any]) -> tuple[int, list[Any]]:
    """The most folders that a path shares with `name`, from the file upwards, and its images."""
    folders, by_depth = _steps(name)[-2::-1], defaultdict(list)
    for image in images:
        equal = map(str.__eq__, folders, _steps(image.path)[-2::-1])
        by_depth[sum(takewhile(bool, equal))].append(image)
    return max(by_depth.items())


def _same_file(name: str, path: str) -> bool:
    """Whether the folders and the extension that a label gives, if any, are those of `path`."""
    (*named, file), (*real, real_file) = _steps(name), _steps(path)
    if has_image_extension(file) and file.rpartition(".")[2] != real_file.rpartition(".")[2]:
        return False
    return all(ours == theirs for ours, theirs in zip(named[::-1], real[::-1], strict=False))


def joined_details(details: pd.DataFrame, owner: pd.Series, images: pd.Index) -> pd.DataFrame:
    """Each image's first stated value in each column."""
    named = details.loc[owner.index].set_axis(owner.to_numpy())
    return (named if owner.is_unique else named.groupby(level=0).first()).reindex(images)


def agreed_labels(
    labels: Labels, owner: pd.Series, original: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Each file's label, NaN if no row knows it or its rows disagree; and how the rows of it and of
    its copies disagree."""
    rows = labels.rows.loc[owner.index].assign(image=original[owner].to_numpy())
    by_file = rows["label"].groupby(owner.to_numpy())
    own = by_file.max().where(by_file.max() == by_file.min()).reindex(original.index)
    torn = rows[rows.groupby("image")["label"].transform("nunique") > 1].reset_index(drop=True)
    if "positive" in (labels.question or ()):
        torn["diagnosis"] = torn["label"].map({1: "positive", 0: "negative"})
    by_image = torn.groupby("image")["label"]
    names = [sheet.name for sheet in labels.sheets]
    ends = (torn.loc[end].itertuples() for end in (by_image.idxmax(), by_image.idxmin()))
    conflicts = {
        yes.image: f"{yes.name} is {yes.diagnosis} in row {yes.line} of {names[yes.sheet]} and "
        f"{no.diagnosis} in row {no.line} of {names[no.sheet]} ({no.name})"
        for yes, no in zip(*ends, strict=True)
    }
    return own, original.map(pd.Series(conflicts, dtype=object))


def shared_by_copies(values: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """A file takes from its copies what nothing says of the file itself."""
    copies = values[original.duplicated(keep=False)]
    if copies.empty:
        return values
    theirs = copies.groupby(original).transform("first")
    return values.where(values.notna(), theirs.reindex(values.index))
