"""`--keep`: the parts and groups that an earlier splits file gave to the images."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.archives import ISIC_ID
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.hashed_ids import from_cells
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import SPLITS_COLUMNS, SPLITS_TARGET
from gpufeat.cohort.labels.vocabulary import is_missing, normalized, split_part
from gpufeat.cohort.own_files import find_again, read_columns
from gpufeat.cohort.stable_parts import content_names
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.wording import abridged, counted

JOINS_PARTS = "would join two parts of the old split"
_COLUMNS = [*SPLITS_COLUMNS, SPLITS_TARGET, "hash", "ids", "former split"]


class Placed(NamedTuple):
    """What is settled for each image before the remaining groups are dealt out."""

    names: pd.Series  # of the groups
    parts: pd.Series  # NaN where the old split says nothing
    notes: list[str]


def with_kept(cohort: Cohort, source: Path | pd.DataFrame) -> Cohort:
    """Add the images' `kept` and `kept_group`, and the file's rows as `old_split`."""
    name = source.name if isinstance(source, Path) else "the old split"
    old, images = read_columns(source, ["id", "split"], "--keep"), cohort.images
    old = old.reindex(columns=old.columns.union(_COLUMNS, sort=False), fill_value="")
    # Of two rows for one image, the one with a part is found first.
    rows = find_again(old.sort_values("split", ascending=False, kind="stable"), images)
    if (whole := (old[["path", "group"]] != "").any(axis=1)).any():
        old = old[whole | old.index.isin(rows.index)]  # a row of totals is no image
    stated = old["split"].mask(old["split"] == "", old["former split"])
    old = old.assign(part=map_distinct(stated, _part))
    if len(odd := stated[old["part"].isna()]):
        raise GpufeatError(
            f"Row {odd.index[0]} of {name} has the split {odd.iloc[0]!r}. For {option('--keep')} "
            "it must be train, valid, test, the number of a fold, or empty."
        )
    if len({part.isdigit() for part in set(old["part"]) - {""}}) != 1:
        raise GpufeatError(
            f"For {option('--keep')}, the column split of {name} must hold either train, valid and "
            f"test, or the numbers of folds. It holds {abridged(set(stated) - {''}) or 'nothing'}."
        )
    old = old.join(rows)
    old = old.assign(row=old["row"].fillna(-1).astype(int))
    present = old[old["row"] >= 0].set_index("row")
    doubtful = present[present["by_name"].astype(bool) & (present["hash"] != "")]
    if len(doubtful := doubtful[~doubtful["id"].str.fullmatch(ISIC_ID, case=False).astype(bool)]):
        raise GpufeatError(
            f"{counted(len(doubtful), 'image')} of {name} may have been converted or replaced: "
            f"{images['path'][doubtful.index[0]]} has the name of {doubtful['path'].iloc[0]}, but "
            "other bytes. If these are the same images, delete the column hash. If they are new "
            "images, delete the old ones' rows."
        )
    groups = present["group"][(present["group"] != "") & (present["part"] != "")]
    return replace(
        cohort,
        images=images.assign(kept=present["part"], kept_group=groups.astype(object)),
        old_split=old,
        files=[*cohort.files, *([source] if isinstance(source, Path) else [])],
    )


def _part(cell: str) -> str | None:
    if (text := normalized(cell)).isdigit():
        return text
    return split_part(cell) or ("" if is_missing(cell) else None)


def repeats_an_old_lesion(images: pd.DataFrame) -> pd.Series:
    """True for the new images that show the lesion of an image in the file of `--keep`."""
    new = images["kept"].isna()
    return new & images["lesion"].isin(images["lesion"][~new])


def describe_growth(cohort: Cohort) -> list[str]:
    """What has changed since the file of `--keep` was written."""
    images, old = cohort.images, cohort.old_split
    if old.empty:
        return []
    new, repeating = images["kept"].isna().sum(), images["id"][repeats_an_old_lesion(images)]
    lines = [f"Since the old split, {counted(new, 'image')} {'is' if new == 1 else 'are'} new."]
    if len(repeating):
        verb = "repeats" if len(repeating) == 1 else "repeat"
        lines[0] += f" Of these, {len(repeating):,} {verb} an old lesion: {abridged(repeating)}."
    if len(absent := old["id"][old["row"] < 0]):
        lines.append(
            f"The table lacks {counted(len(absent), 'image')} of the old split: {abridged(absent)}."
        )
    present = old[(old["row"] >= 0) & (old["path"] != "")]
    if moved := (present["path"].to_numpy() != images["path"].to_numpy()[present["row"]]).sum():
        lines.append(f"The old split has an outdated path for {counted(moved, 'image')}.")
    return lines


def placed_before(cohort: Cohort, terms: pd.DataFrame) -> tuple[Cohort, Placed]:
    """Old images keep their parts and the names of their groups, and new ones follow their groups.
    The cohort no longer counts the new images of a group that has old ones in two parts."""
    images, old = cohort.images, cohort.old_split
    names, own = content_names(images), images["kept"].mask(images["kept"] == "")
    if old.empty:
        return cohort, Placed(names, own, [])
    known = images[["group"]].assign(part=own, name=images["kept_group"]).dropna(subset="part")
    known = pd.concat([known, _absent_members(cohort, terms)]).sort_values("name")
    torn = images["group"].map(known.groupby("group")["part"].nunique()) > 1
    parts = own.fillna(images["group"].map(known.groupby("group")["part"].first())[~torn])
    sides = pd.MultiIndex.from_arrays([images["group"], parts.fillna("")])
    old_names = known.groupby(["group", "part"])["name"].first().reindex(sides).set_axis(own.index)
    names = old_names.fillna(names.mask(torn, names + "-" + parts.fillna("new").astype(object)))
    cohort = cohort.dropping(torn & own.isna(), JOINS_PARTS)

    leaking = (torn | (own.groupby(images["lesion"]).transform("nunique") > 1)) & own.notna()
    found = {
        "are left out, because they would join two parts": cohort.images["dropped"] == JOINS_PARTS,
        "keep their parts, although they are linked to images in another part": leaking,
        "had a part, and are left out now": own.notna() & ~cohort.counted,
        "were left out of the old split, and count now": (images["kept"] == "") & cohort.counted,
        "have another label than in the old split": _relabelled(cohort),
    }
    notes = [
        f"These images {text} ({rows.sum():,}): {abridged(images['id'][rows])}."
        for text, rows in found.items()
        if rows.any()
    ]
    return cohort, Placed(names, parts, notes)


def _absent_members(cohort: Cohort, terms: pd.DataFrame) -> pd.DataFrame:
    """The groups that old images outside the table belong to, by their ids or by their labels."""
    old, links = cohort.old_split, cohort.links
    absent = old[(old["row"] < 0) & (old["part"] != "")]
    absent = absent[["part", "id", "ids"]].assign(name=absent["group"].mask(absent["group"] == ""))
    by_patient = from_cells(absent["ids"])[["term"]].join(absent).merge(terms[["term", "group"]])
    labelled = links[(links["row"] < 0) & (links["kind"] == "id")][["value", "group"]]
    by_id = absent.assign(value=map_distinct(absent["id"], canonical_id)).merge(labelled)
    return pd.concat([by_patient, by_id])[["group", "part", "name"]]


def _relabelled(cohort: Cohort) -> pd.Series:
    old = cohort.old_split[(cohort.old_split["row"] >= 0) & (cohort.old_split["label"] != "")]
    before = map_distinct(old.set_index("row")["label"], normalized)
    now = map_distinct(cohort.stated_labels()[before.index].dropna().astype(str), normalized)
    return (now != before[now.index]).reindex(cohort.images.index, fill_value=False)


def lost_by_replacing(cohort: Cohort) -> str:
    """What the old split holds that a new one would not, in words."""
    old = cohort.old_split
    if own := [name for name in old if name not in [*_COLUMNS, "part", "row", "by_name"]]:
        return f"its columns {abridged(own)}"
    absent = ((old["row"] < 0) & (old["part"] != "")).sum()
    return f"the parts of {counted(absent, 'image')} that the table lacks" if absent else ""
