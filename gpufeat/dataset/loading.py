"""Tables and label files joined into what a classifier may learn from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.dataset.dataset import Dataset
from gpufeat.dataset.joining import agreed_labels, distinct_images, owners
from gpufeat.dataset.labels.reader import read_labels
from gpufeat.dataset.labels.sheet import some
from gpufeat.dataset.labels.vocabulary import SOURCE_COLUMNS, is_missing, plain
from gpufeat.dataset.links import find_links
from gpufeat.dataset.subsets import satisfying
from gpufeat.dataset.tables import Tables, as_list, columns_of, open_tables
from gpufeat.errors import GpufeatError
from gpufeat.io.ids import canonical_id

Names = str | Iterable[str]


def read_dataset(
    tables: Tables,
    labels: Tables,
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    positive: Names | int = (),
    group: Names = (),
    not_group: Names = (),
    where: str | None = None,
) -> Dataset:
    table_sources, label_sources = as_list(tables), as_list(labels)
    positive, group, not_group = as_names(positive), as_names(group), as_names(not_group)
    table, description, origins = open_tables(table_sources)
    listed = _identities(table).assign(table=origins)
    images = distinct_images(listed)
    read = read_labels(
        label_sources, set(images["key"]), label_column, positive, group, id_column, not_group
    )

    owner = owners(images, read.rows)
    details = read.details.loc[owner.index].groupby(owner).first().reindex(images.index)
    links = find_links(listed, read)
    images = images.assign(
        label=agreed_labels(read.rows, owner),
        group=images["key"].map(links.groupby("key")["group"].first()),
        source=_sources(images, details),
    )
    unnamed = ~images.index.isin(owner)
    kind = details.reindex(columns=["image type"])["image type"].astype("string").fillna("")
    reasons = {
        f"not in the labels ({some(images['id'][unnamed], 3)})": unnamed,
        "diagnosis missing or unknown": images["label"].isna(),
        "not dermoscopic": ~kind.map(_may_be_dermoscopic).astype(bool),
        "outside --where": ~satisfying(details, where) if where else False,
    }
    wanted = pd.Series(True, images.index)
    left_out = {"further copies of an image": len(listed) - len(images)}
    for reason, applies in reasons.items():
        left_out[reason] = int((wanted & applies).sum())
        wanted &= np.logical_not(applies)
    failed = wanted & (images["status"] != "ok")
    left_out["failed in extraction"] = int(failed.sum())
    used = images.index[wanted & ~failed]

    if absent := len(set(read.rows["id"]) - set(images["key"])):
        read.notes.append(f"Ids in the labels that are not in the table: {absent:,}.")
    if added := columns_of(table, description, None):
        read.notes.append(f"Columns added to the table, which are not used: {some(added)}.")
    dataset = Dataset(
        images.loc[used].astype({"label": int}).reset_index(drop=True),
        table.loc[used, columns_of(table, description, "feature")]
        .astype(float)
        .reset_index(drop=True),
        table.loc[used, added].reset_index(drop=True),
        details.loc[used].reset_index(drop=True),
        links,
        images["label"][failed],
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
        },
    )
    require_both_classes(dataset, "Check --labels, --label-column, --positive and --where.")
    return dataset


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
        lines = ["Both positive and negative images are needed.", *dataset.summary(), advice]
        raise GpufeatError("\n".join(lines))


def as_names(values: Any) -> list[str]:
    return [str(value) for value in ([values] if np.isscalar(values) else values)]


def _identities(table: pd.DataFrame) -> pd.DataFrame:
    text = table[["id", "path", "hash", "status"]].astype("string").fillna("").astype(str)
    return text.assign(
        key=text["id"].map(canonical_id).astype(str),
        width=table["width"].astype(float),
        height=table["height"].astype(float),
        no_lesion=table.get("qc_no_lesion", 0) == 1,
    )


def _may_be_dermoscopic(image_type: str) -> bool:
    return is_missing(image_type) or "derm" in plain(image_type)


def _sources(images: pd.DataFrame, details: pd.DataFrame) -> pd.Series:
    """Where each image is from, as far as the labels and the tables tell."""
    clues = [details[name] for name in SOURCE_COLUMNS if name in details]
    if "lesion id" in details:  # ISIC 2019's begin with HAM_, BCN_ or MSK4_
        clues.append(details["lesion id"].astype(str).str.extract(r"^([A-Z]+)\d?_")[0])
    return sum((" " + clue.astype("string").fillna("") for clue in clues), images["table"])


def _shown(sources: list[Path | pd.DataFrame], placeholder: str) -> list[str]:
    return [str(source) if isinstance(source, Path) else placeholder for source in sources]
