"""Deciding which label belongs to which image."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from gpufeat.cohort.archives import home_tables
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.reader import Labels
from gpufeat.cohort.labels.sheet import Sheet, abridged
from gpufeat.cohort.labels.vocabulary import is_number
from gpufeat.errors import GpufeatError
from gpufeat.io.ids import has_image_extension


def originals(images: pd.DataFrame) -> pd.Series:
    """The row that stands for each: one for the copies of a file under one id, and one for an
    ISIC id in whatever containers."""
    drawbacks = pd.DataFrame(
        {
            "failed": images["status"] != "ok",
            "shrunk": images["id"].str.contains("_downsampled", case=False),
            "dicom": images["path"].str.contains(r"(?i)\.(?:dcm|dicom)$"),
        }
    )
    ranked = images.loc[drawbacks.sort_values(list(drawbacks), kind="stable").index]
    content = ranked["hash"].where(ranked["hash"] != "", ranked["path"])
    content = content.mask(ranked["key"].str.fullmatch(r"isic_\d{7}"), "")
    copies = ranked.index.to_series().groupby([ranked["key"], content], sort=False)
    return copies.transform("first").sort_index()


def owners(images: pd.DataFrame, sheets: Sequence[Sheet], rows: pd.DataFrame) -> pd.Series:
    """For each label row that names an image, that image's index in `images`."""
    shared = images["key"].duplicated(keep=False)
    sole = pd.Series(images.index[~shared], images["key"][~shared].astype(object))
    owner = rows["id"].map(sole)
    homes = home_tables(images, sheets)
    # A name that several images have, or a plain number, needs the word of its folder or archive.
    numbers = map_distinct(rows["id"], is_number).astype(bool) & owner.notna()
    if not homes:
        numbers &= map_distinct(rows["name"], lambda name: "/" in name or "\\" in name).astype(bool)
    unsure = rows[numbers | rows["id"].isin(set(images["key"][shared]))]
    namesakes = defaultdict(list)
    for image in images[images["key"].isin(set(unsure["id"]))].itertuples():
        namesakes[image.key].append(image)

    fitting, at_home = {}, {}
    for row in unsure.itertuples():
        near = [one for one in namesakes[row.id] if not homes or one.table in homes[row.sheet]]
        fits = [one for one in near if _same_file(row.name, one.path)]
        if len(fits) == 1:
            fitting[row.Index] = fits[0].Index
        elif fits and (is_number(row.id) or pd.notna(getattr(row, "label", None))):
            raise GpufeatError(
                f"Row {row.line} of {sheets[row.sheet].name} labels {row.name!r}, but different "
                f"files have that name: {abridged(one.path for one in fits)}. In the labels, write "
                "enough of each path to tell them apart, or extract only one of them."
            )
        elif near and len(namesakes[row.id]) == 1:
            at_home[row.Index] = near[0].Index
    # Where no path of a sheet fits, the images were moved or converted, and the names decide.
    placed = set(rows["sheet"][list(fitting)])
    moved = {row: image for row, image in at_home.items() if rows.at[row, "sheet"] not in placed}
    owner[unsure.index] = pd.Series(fitting | moved, dtype=float).reindex(unsure.index)
    return owner.dropna().astype(int)


def _same_file(name: str, path: str) -> bool:
    """Whether the folders and the extension that a label gives, if any, are those of `path`."""
    (*named, file), (*real, real_file) = (
        [part for part in text.replace("\\", "/").casefold().split("/") if part.strip(".")]
        for text in (name, path)
    )
    if has_image_extension(file) and file.rpartition(".")[2] != real_file.rpartition(".")[2]:
        return False
    return all(ours == theirs for ours, theirs in zip(named[::-1], real[::-1], strict=False))


def joined_details(details: pd.DataFrame, owner: pd.Series, images: pd.Index) -> pd.DataFrame:
    """Each image's first stated value in each column."""
    named = details.loc[owner.index].set_axis(owner.to_numpy())
    return (named if owner.is_unique else named.groupby(level=0).first()).reindex(images)


def agreed_labels(labels: Labels, owner: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each named image's label, NaN if no row knows it or rows disagree; and how they disagree."""
    stated = labels.rows.loc[owner.index, "label"]
    highest = stated.groupby(owner).max()
    torn = highest > stated.groupby(owner).min()
    by_image = stated[owner.map(torn)].groupby(owner)
    ends = (labels.rows.loc[rows].itertuples() for rows in (by_image.idxmax(), by_image.idxmin()))
    conflicts = []
    for yes, no in zip(*ends, strict=True):
        sides = ("positive", "negative") if labels.question else (yes.diagnosis, no.diagnosis)
        conflicts.append(
            f"{yes.name} is {sides[0]} in row {yes.line} of {labels.sheets[yes.sheet].name} and "
            f"{sides[1]} in row {no.line} of {labels.sheets[no.sheet].name} ({no.name})"
        )
    return highest.mask(torn), pd.Series(conflicts, torn.index[torn], dtype=object)
