"""Giving a cohort's files what the labels say of them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.joining import agreed_labels, joined_details, owners, shared_by_copies, stems_of
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.groups import check_filled, group_columns, link_values
from gpufeat.cohort.labels.layouts import layout_of
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.reader import Labels, read_labels
from gpufeat.cohort.labels.sheet import Sheet
from gpufeat.cohort.labels.vocabulary import (
    DICOM_PATIENT,
    FINGERPRINT,
    is_missing,
    normalized,
    subject_of,
)
from gpufeat.cohort.links import (
    SPLIT_LINK,
    connect,
    label_links,
    own_keys,
    stated_links,
    table_links,
)
from gpufeat.cohort.path_columns import TITLES, is_plain_folder, path_columns
from gpufeat.cohort.questions import one_stop
from gpufeat.cohort.subsets import find_column
from gpufeat.cohort.target import Target
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.path_lists import dermoscopic_and_clinical
from gpufeat.io.paths import user_path
from gpufeat.wording import abridged, counted

_SOURCE_COLUMNS = ("attribution", "dataset", "source", "clinic", "hospital", "centre", "center")
_OF_THE_FILE = ["split", "dropped"]  # a copy does not share these with its original


def with_labels(
    cohort: Cohort,
    sources: list[Path | pd.DataFrame],
    target: Target | None,
    outcome: OutcomeColumn | None = None,
) -> Cohort:
    """With each file's label, details and links. `target` is a model's, which holds as far as the
    options leave it open. An `outcome` takes the diagnosis's place."""
    images, options, original = cohort.images, cohort.options, cohort.images["original"]
    with one_stop():
        ids = {*images["key"].tolist(), *stems_of(images)}
        read = read_labels(sources, ids, options, outcome, target)
        owner = owners(images, read.sheets, read.rows)
        paths = path_columns(images).drop(columns=read.details.columns, errors="ignore")
        groups, titles = _groups(cohort, read, owner, paths)
    # A file of `gpufeat split` may have been edited, so its labels outrank all others.
    of_splits = read.rows["sheet"].isin([n for n, one in enumerate(read.sheets) if one.is_splits])
    stands = (of_splits & read.rows["label"].notna())[owner.index]
    image = original[owner].set_axis(owner.index)
    read.rows.loc[owner.index[image.isin(image[stands]) & ~stands], "label"] = None

    details = joined_details(read.details, owner, images.index)
    own = details.columns.intersection(_OF_THE_FILE)
    details = shared_by_copies(details.drop(columns=own), original).join(details[own])
    label, conflict = agreed_labels(read, owner, original)
    known = owner[read.rows["label"][owner.index].notna().to_numpy()]
    stated = joined_details(read.rows[["diagnosis", "sheet"]], known, images.index)
    keys = own_keys(images)
    links, absent = label_links(images, keys, read, groups, owner, options)
    # Among copies that disagree, a file has its own label or none.
    label = label.mask(conflict.isna(), label.groupby(original).transform("first"))
    if not outcome:
        options = replace(options, multiclass="classes" in (read.question or ()))
    files = [user_path(one) for one in (*(s.path for s in read.sheets), options.classes) if one]
    notes = [*cohort.notes, *read.notes]
    if len(absent):
        notes.append(f"The table lacks {counted(absent.nunique(), 'image')} that the labels name.")
    labelled = replace(
        cohort,
        images=images.assign(
            key=keys,
            label=label,
            conflict=conflict,
            source=_sources(images, details),
            **shared_by_copies(stated, original),
        ),
        details=details.join(paths),
        absent=read.details.loc[absent.index].set_axis(absent.to_numpy()),
        links=connect([*table_links(images, keys, options), *links]),
        options=options,
        question=read.question,
        classes=["negative", "positive"] if read.question else [],
        label_columns=read.label_columns,
        group_columns=[titles.get(name, name) for name in groups],
        notes=notes,
        files=[*cohort.files, *files],
    )

    named = original.isin(original[owner])
    clinical = _clinical_photographs(images, details, read) & ~named
    kind = details.reindex(columns=["image type"])["image type"].astype("string").fillna("")
    if {"group", *_OF_THE_FILE} <= set(details):  # a file of `gpufeat split`
        labelled = labelled.dropping(details["dropped"].notna(), details["dropped"])
    unnamed = ~named & ~clinical
    examples = abridged(images[unnamed].sort_values("rank")["id"], 3)
    unknown = labelled.images["label"].isna() & conflict.isna() & ~clinical & bool(read.question)
    return (
        labelled.dropping(unnamed, f"not in the labels ({examples})")
        .dropping(unknown, f"{'outcome' if outcome else 'diagnosis'} missing or unknown")
        .dropping(
            clinical | ~map_distinct(kind, _may_be_dermoscopic).astype(bool), "not dermoscopic"
        )
    )


def without_labels(cohort: Cohort) -> Cohort:
    """With the links that the tables and the paths give."""
    images, options, paths = cohort.images, cohort.options, path_columns(cohort.images)
    for flag in ("multiclass", "id-column", "label-column", "positive", "classes"):
        if options.as_flags()[flag]:
            raise GpufeatError(f"{option('--' + flag)} needs {option('--labels')}.")
    # Derm7pt's folders are parts of an atlas.
    settled = (images["patient"] != "") | images["path"].str.contains("release_v0", regex=False)
    with one_stop():
        names = _group_names(paths, _path_titles(paths), settled, options)
    keys = own_keys(images)
    links = [stated_links(keys, images["row"], name, link_values(paths[name])) for name in names]
    return replace(
        cohort,
        images=images.assign(key=keys),
        details=paths,
        links=connect([*table_links(images, keys, options), *links]),
        group_columns=[TITLES[name] for name in names],
    )


def _path_titles(paths: pd.DataFrame) -> dict[str, str]:
    """Those of the columns that may name patients."""
    return {
        name: TITLES[name]
        for name, column in paths.items()
        if not all(map(is_plain_folder, column.dropna().unique()))
    }


def _groups(
    cohort: Cohort, read: Labels, owner: pd.Series, paths: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The group columns, with a row for each label row; and the columns' titles. A file of
    `gpufeat split` states its groups, and nothing else is taken from it."""
    first, options = owner[~owner.index.duplicated()], cohort.options
    rows = read.details.join(paths.loc[first].set_axis(first.index))
    inferred = [sheet for sheet in read.sheets if not sheet.is_splits]
    titles = _path_titles(paths)
    for sheet in inferred:
        own = (*read.label_columns, None if subject_of(sheet.id_column) else sheet.id_column)
        titles |= {name: title for name, title in sheet.titles.items() if name not in own}
    stating = [
        number
        for number, sheet in enumerate(read.sheets)
        if sheet.is_splits
        or "no_patients" in layout_of(sheet)
        or any(_is_patient(sheet, name, options.not_group) for name in sheet.rows)
    ]
    ids = read.rows["id"][read.rows["sheet"].isin(stating)]
    of_dicom = first.index[(cohort.images["patient"][first] != "").to_numpy()]
    settled = read.rows["id"].isin(set(ids.tolist())) | rows.index.isin(of_dicom)
    names = _group_names(rows, titles, settled, options)
    for sheet in inferred:
        for name in set(names) & set(sheet.rows):
            check_filled(sheet, name)
    if len(inferred) < len(read.sheets) and SPLIT_LINK not in map(normalized, options.not_group):
        names.append(SPLIT_LINK)
    return rows[list(dict.fromkeys(names))], TITLES | titles


def _group_names(
    rows: pd.DataFrame, titles: dict[str, str], has_patient: pd.Series, options: LabelOptions
) -> list[str]:
    """`group_columns`, with the answers of `--group` and `--not-group`."""
    of_tables = (normalized(DICOM_PATIENT), FINGERPRINT)
    chosen = [find_column(rows, name, "--group") for name in options.group]
    for name in options.not_group:
        if normalized(name) not in of_tables and find_column(rows, name, "--not-group") in chosen:
            raise GpufeatError(
                f"Both {option('--group')} and {option('--not-group')} name {name!r}. Drop one."
            )
    answered = {*chosen, *map(normalized, options.not_group)}
    left = {name: title for name, title in titles.items() if name not in answered}
    return group_columns(rows, left, chosen, has_patient)


def _is_patient(sheet: Sheet, name: str, spared: tuple[str, ...]) -> bool:
    named = subject_of(sheet.titles[name]) == "patient" and name not in map(normalized, spared)
    return named and any(sheet.rows[name])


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
    clues = [details[name] for name in _SOURCE_COLUMNS if name in details.columns.drop(photographs)]
    if "lesion id" in details:  # ISIC 2019's begin with HAM_, BCN_ or MSK4_; the Archive's all IL_
        clues.append(details["lesion id"].astype(str).str.extract(r"^(?!IL_)([A-Z]+)\d?_")[0])
    return sum((" " + clue.astype("string").fillna("") for clue in clues), images["table"])
