"""Giving a cohort's files what the labels say of them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.joining import agreed_labels, joined_details, owners, shared_by_copies
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.reader import Labels, read_labels
from gpufeat.cohort.labels.vocabulary import (
    SOURCE_COLUMNS,
    is_missing,
    normalized,
    usual_name,
)
from gpufeat.cohort.links import connect, label_links, own_keys, table_links
from gpufeat.cohort.target import MELANOMA, Target, classes_target
from gpufeat.io.ids import canonical_id
from gpufeat.io.path_lists import dermoscopic_and_clinical
from gpufeat.wording import abridged, counted

_OF_THE_FILE = ["split", "dropped"]  # a copy does not share these with its original


def with_labels(
    cohort: Cohort,
    sources: list[Path | pd.DataFrame],
    target: Target | None,
    outcome: OutcomeColumn | None = None,
) -> Cohort:
    images, options = cohort.images, _asking(cohort.options, target)
    ids, original = set(images["key"].tolist()), images["original"]
    usual = tuple(map(usual_name, options.positive))
    read = read_labels(sources, ids, replace(options, positive=usual), outcome)
    owner = owners(images, read.sheets, read.rows)

    details = joined_details(read.details, owner, images.index)
    own = details.columns.intersection(_OF_THE_FILE)
    details = shared_by_copies(details.drop(columns=own), original).join(details[own])
    label, conflict = agreed_labels(read, owner, original)
    known = owner[read.rows["label"][owner.index].notna().to_numpy()]
    stated = joined_details(read.rows[["diagnosis", "sheet"]], known, images.index)
    keys = own_keys(images, read)
    links = connect(
        [*table_links(images, keys, options), *label_links(images, keys, read, owner, options)]
    )
    notes = [*cohort.notes, *read.notes]
    if absent := len(set(read.rows["id"].tolist()) - ids):
        notes.append(f"The table lacks {counted(absent, 'image')} that the labels name.")
    titles = {name: title for sheet in read.sheets for name, title in sheet.titles.items()}
    labelled = replace(
        cohort,
        images=images.assign(
            key=keys,
            conflict=conflict,
            source=_sources(images, details),
            **shared_by_copies(stated, original),
            # Among copies that disagree, a file has its own label or none.
            label=shared_by_copies(label.to_frame("label"), original)["label"].where(
                conflict.isna(), label
            ),
        ),
        details=details,
        links=links,
        options=options,
        question=read.question or classes_target([], read.label_columns),
        classes=["negative", "positive"],
        label_columns=read.label_columns,
        group_columns=[titles[name] for name in read.link_columns],
        notes=notes,
        files=[*cohort.files, *(sheet.path for sheet in read.sheets if sheet.path)],
    )

    named = original.isin(original[owner])
    clinical = _clinical_photographs(images, details, read) & ~named
    kind = details.reindex(columns=["image type"])["image type"].astype("string").fillna("")
    if {"group", *_OF_THE_FILE} <= set(details):  # a file of `gpufeat split`
        labelled = labelled.dropping(details["dropped"].notna(), details["dropped"])
    unnamed = ~named & ~clinical
    examples = abridged(images[unnamed].sort_values("rank")["id"], 3)
    unknown = labelled.images["label"].isna() & conflict.isna() & ~clinical
    return (
        labelled.dropping(unnamed, f"not in the labels ({examples})")
        .dropping(unknown, f"{'outcome' if outcome else 'diagnosis'} missing or unknown")
        .dropping(
            clinical | ~map_distinct(kind, _may_be_dermoscopic).astype(bool), "not dermoscopic"
        )
    )


def _asking(options: LabelOptions, target: Target | None) -> LabelOptions:
    """With a model's target, unless the options state another."""
    if not target or target == MELANOMA or options.positive:
        return options
    column = options.label_column or target["column"]
    if "classes" in target:
        return replace(options, multiclass=True, label_column=column)
    if options.multiclass or target["column"] not in (None, normalized(column or "")):
        return options
    return replace(options, label_column=column, positive=tuple(target["positive"]))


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
