"""Tables and label files joined into what a classifier may learn from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.joining import agreed_labels, joined_details, originals, owners
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import Labels, read_labels, read_sheets, stacked
from gpufeat.cohort.labels.sheet import abridged
from gpufeat.cohort.labels.vocabulary import (
    DICOM_PATIENT,
    FINGERPRINT,
    SOURCE_COLUMNS,
    is_missing,
    normalized,
    split_part,
    usual_name,
)
from gpufeat.cohort.links import DICOM_LINK, find_links
from gpufeat.cohort.matched_groups import with_matches
from gpufeat.cohort.subsets import satisfying
from gpufeat.cohort.tables import Tables, as_list, columns_of, open_tables
from gpufeat.cohort.target import Target, classes_target
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.path_lists import dermoscopic_and_clinical

Names = str | Iterable[str]


class Joined(NamedTuple):
    dataset: Dataset  # it may lack a class, and its groups know only the ids
    table: pd.DataFrame  # all rows of all tables
    origins: pd.Series  # the name of each row's table
    images: pd.DataFrame  # like the dataset's, with those left out, and by their rows of `table`
    details: pd.DataFrame  # of those images
    used: pd.Index  # the dataset's rows among them
    originals: pd.Series  # for each row of `table`, that of `images`


def read_dataset(tables: Tables, labels: Tables, **options: Any) -> Dataset:
    """The options are those of `join_labels`."""
    joined = join_labels(tables, labels, **options)
    dataset, conflicts = joined.dataset, joined.images["conflict"].dropna()
    del joined  # the whole table, whose memory the matching can use
    if len(conflicts):
        raise GpufeatError(
            f"The labels conflict for {len(conflicts):,} of the images: {conflicts.iloc[0]}. "
            "Correct or remove those rows, or choose another column with "
            f"{option('--label-column')}. `gpufeat audit` lists them all."
        )
    require_both_classes(
        dataset,
        (
            f"Check {option('--labels')}, {option('--label-column')}, {option('--positive')} and "
            f"{option('--where')}."
        ),
    )
    return with_matches(dataset)


def join_labels(
    tables: Tables,
    labels: Tables,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
    multiclass: bool = False,
    question: Target | None = None,
) -> Joined:
    """`question`, a model's, is asked as far as the other options leave it open."""
    table_sources, label_sources = as_list(tables), as_list(labels)
    positive, group, not_group = as_names(positive), as_names(group), as_names(not_group)
    if multiclass and positive:
        raise GpufeatError(
            f"With {option('--multiclass')} each value is a class. Leave out "
            f"{option('--positive')}."
        )
    options = LabelOptions(
        id_column,
        label_column,
        list(map(usual_name, positive)),
        multiclass,
        group,
        not_group,
        single_source=len(label_sources) == 1,
    ).asking(question)
    table, description, origins = open_tables(table_sources)
    listed = _identities(table, columns_of(table, description, "identity")).assign(table=origins)
    standing_for = originals(listed)
    images = listed[standing_for == listed.index]
    ids = set(images["key"].tolist())
    read = read_labels(label_sources, ids, options)

    owner = owners(images, read.sheets, read.rows)
    details = _with_folder_split(joined_details(read.details, owner, images.index), images)
    keys, links = find_links(listed, images, read, owner, options)
    known = owner[read.rows["label"][owner.index].notna()]
    clinical = _clinical_photographs(images, details, read) & ~images.index.isin(owner)
    label, conflicts = agreed_labels(read, owner)
    images = images.assign(
        key=keys,
        label=label,
        conflict=conflicts,
        **joined_details(read.rows[["diagnosis", "sheet"]], known, images.index),
        group=keys.map(links.drop_duplicates("key").set_index("key")["group"]),
        source=_sources(images, details),
        chosen=satisfying(details, where) if where else True,
    )
    unnamed = ~images.index.isin(owner) & ~clinical
    kind = details.reindex(columns=["image type"])["image type"].astype("string").fillna("")
    reasons = {
        f"not in the labels ({abridged(images['id'][unnamed], 3)})": unnamed,
        "labels in conflict": images["conflict"].notna(),
        "diagnosis missing or unknown": images["label"].isna() & ~clinical,
        "not dermoscopic": clinical | ~map_distinct(kind, _may_be_dermoscopic).astype(bool),
        "outside --where": ~images["chosen"],
    }
    wanted = pd.Series(True, images.index)
    left_out = {"further copies of an image": len(listed) - len(images)}
    for reason, applies in reasons.items():
        left_out[reason] = int((wanted & applies).sum())
        wanted &= np.logical_not(applies)
    failed = wanted & (images["status"] != "ok")
    left_out["failed in extraction"] = int(failed.sum())
    used = images.index[wanted & ~failed]

    classes = ["negative", "positive"]
    if options.multiclass:
        names = images.loc[used].groupby("label")["diagnosis"].first().sort_values()
        classes = names.tolist()
        images["label"] = images["label"].map(pd.Series(range(len(names)), names.index))
    if absent := len(set(read.rows["id"].tolist()) - ids):
        read.notes.append(f"Ids in the labels that are not in the table: {absent:,}.")
    titles = {name: title for sheet in read.sheets for name, title in sheet.titles.items()}
    group_columns = [titles[name] for name in read.link_columns]
    if (links["kind"] == DICOM_LINK).any():
        group_columns.append(f"DICOM's {DICOM_PATIENT}")
    dataset = Dataset(
        images.loc[used].astype({"label": int}).reset_index(drop=True),
        table.loc[used, columns_of(table, description, "feature")]
        .astype(float)
        .reset_index(drop=True),
        table.loc[used, columns_of(table, description, None)].reset_index(drop=True),
        details.loc[used].reset_index(drop=True),
        links,
        images["label"][failed].dropna(),
        description,
        read.notes,
        {reason: count for reason, count in left_out.items() if count},
        {
            "tables": _shown(table_sources, "TABLE"),
            "labels": _shown(label_sources, "LABELS"),
            "id-column": id_column,
            "label-column": label_column,
            "positive": positive,
            "group": group,
            "not-group": not_group,
            "where": where,
            "multiclass": bool(multiclass),
        },
        read.question or classes_target(classes, read.label_columns),
        classes,
        read.label_columns,
        group_columns,
        [
            path
            for path in (*table_sources, *(s.path for s in read.sheets))
            if isinstance(path, Path)
        ],
        pd.DataFrame(index=range(len(used))),
    )
    return Joined(dataset, table, origins, images, details, used, standing_for)


def read_details(
    sources: Tables, table: pd.DataFrame, id_column: str | None = None
) -> pd.DataFrame:
    """What label files say of each row of `table`, as text. They need hold no diagnosis."""
    listed = _identities(table.reset_index(drop=True), []).assign(table="")
    images = listed.drop_duplicates(["key", "path"])
    sheets = read_sheets(as_list(sources), set(images["key"]), id_column)[0]
    rows, details = stacked(sheets)
    owner = owners(images, sheets, rows)
    repeated = owner[owner.duplicated(keep=False)]
    stated = details.loc[repeated.index].drop(columns=[sheet.id_column for sheet in sheets])
    if (torn := (stated.groupby(repeated).nunique() > 1).any(axis=1)).any():
        raise GpufeatError(
            f"{sheets[0].name} has rows with different values for one image: "
            f"{abridged(images['id'][torn.index[torn]], 3)}. Keep one row for each."
        )
    details = joined_details(details, owner, images.index)
    return details.iloc[listed.groupby(["key", "path"], sort=False).ngroup()].set_axis(table.index)


def load_dataset(
    tables: Tables,
    labels: Tables,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Features, labels and groups for your own code, without failed images and unknown diagnoses.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    id_column : str, optional
        The column of the images' names; by default it is found.
    label_column : str, optional
        The column of diagnoses; by default it is found.
    positive : str, int or list of them, optional
        The values that count as positive; by default melanoma.
    group : str or list of str, optional
        Further columns of the labels whose equal values stay in one fold.
    not_group : str or list of str, optional
        Columns that speak of a patient or lesion, but do not identify one.
    where : str, optional
        A subset by the labels' columns, such as "age < 50".

    Returns
    -------
    X : pandas.DataFrame
        The features alone, indexed by image id.
    y : pandas.Series
        0 or 1.
    groups : pandas.Series
        Equal for linked images. Give it to a splitter such as `StratifiedGroupKFold`.

    Examples
    --------
    >>> import gpufeat
    >>> X, y, groups = gpufeat.load_dataset("features.parquet", "labels.csv")
    >>> len(X), sorted(set(y))
    (120, [0, 1])
    """
    dataset = read_dataset(
        tables,
        labels,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    dataset.require_features()
    ids = pd.Index(dataset.images["id"])
    return (
        dataset.features.set_axis(ids),
        dataset.images["label"].set_axis(ids),
        dataset.group_names().rename("group").set_axis(ids),
    )


def as_dataset(tables: Tables | Dataset, labels: Tables | None, **options: Any) -> Dataset:
    if not isinstance(tables, Dataset) and labels is not None:
        return read_dataset(tables, labels, **options)
    if isinstance(tables, Dataset) and labels is None and not any(options.values()):
        return tables
    raise TypeError("Give tables and labels, or a Dataset without labels or label options.")


def require_both_classes(dataset: Dataset, advice: str) -> None:
    if len(set(dataset.labels)) < 2:
        needed = (
            "Images of two classes" if dataset.multiclass else "Both positive and negative images"
        )
        lines = [f"{needed} are needed.", *dataset.summary(), advice]
        raise GpufeatError("\n".join(lines))


def as_names(values: Any) -> list[str]:
    return [str(value) for value in ([values] if np.isscalar(values) else values)]


def _identities(table: pd.DataFrame, own_columns: list[str]) -> pd.DataFrame:
    """Older tables lack two of the columns, and a user's own of those names mean something else."""
    newer = {
        name: table[name] if name in own_columns else None for name in ("patient", FINGERPRINT)
    }
    text = table[["id", "path", "hash", "status"]].assign(**newer)
    text = text.astype("string").fillna("").astype(object)
    return text.assign(
        key=map_distinct(text["id"], canonical_id),
        width=table["width"].astype(float),
        height=table["height"].astype(float),
        no_lesion=table.get("qc_no_lesion", 0) == 1,
    )


def _with_folder_split(details: pd.DataFrame, images: pd.DataFrame) -> pd.DataFrame:
    """Folders such as `train/` and `test/` give the column `split`, where the labels have none."""
    folders = map_distinct(images["path"], lambda path: path.replace("\\", "/").rpartition("/")[0])
    shared = shared_folders(folders.unique()).count("/")

    def part(folder: str) -> str | None:
        return next(filter(None, map(split_part, folder.split("/")[shared:][::-1])), None)

    parts = map_distinct(folders, part)
    if parts.nunique() < 2:
        return details
    stated = details.get("split", parts)
    return details.assign(split=stated.where(stated.notna(), parts))


def _clinical_photographs(images: pd.DataFrame, details: pd.DataFrame, read: Labels) -> pd.Series:
    if pair := dermoscopic_and_clinical(details.columns):
        names = read.details[details.columns[pair[1]]].dropna()
        return images["key"].isin(set(map(canonical_id, names)))
    return pd.Series(False, images.index)


def _may_be_dermoscopic(image_type: str) -> bool:
    return is_missing(image_type) or "derm" in normalized(image_type)


def _sources(images: pd.DataFrame, details: pd.DataFrame) -> pd.Series:
    """Where each image is from, as far as the labels and the tables tell."""
    photographs = details.columns[list(dermoscopic_and_clinical(details.columns) or ())]
    clues = [details[name] for name in SOURCE_COLUMNS if name in details.columns.drop(photographs)]
    if "lesion id" in details:  # ISIC 2019's begin with HAM_, BCN_ or MSK4_; the Archive's all IL_
        clues.append(details["lesion id"].astype(str).str.extract(r"^(?!IL_)([A-Z]+)\d?_")[0])
    return sum((" " + clue.astype("string").fillna("") for clue in clues), images["table"])


def _shown(sources: list[Path | pd.DataFrame], placeholder: str) -> list[str]:
    return [str(source) if isinstance(source, Path) else placeholder for source in sources]
