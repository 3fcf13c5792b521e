"""Building the cohort from tables and label files."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import FAILED, Cohort
from gpufeat.cohort.decisions import with_decisions
from gpufeat.cohort.dropping import best_first, with_drops
from gpufeat.cohort.extra import encode, inputs_of, with_extra
from gpufeat.cohort.input_names import InputNames, names_of
from gpufeat.cohort.joining import originals
from gpufeat.cohort.keeping import with_kept
from gpufeat.cohort.labelling import with_labels, without_labels
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.labels.vocabulary import DICOM_PATIENT, FINGERPRINT
from gpufeat.cohort.lesions import with_lesions
from gpufeat.cohort.links import DICOM_LINK
from gpufeat.cohort.splits import stated, with_path_split
from gpufeat.cohort.subsets import satisfying
from gpufeat.cohort.tables import Tables, as_list, columns_of, described, open_tables
from gpufeat.cohort.target import Target, classes_target
from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import REQUIRED_COLUMNS
from gpufeat.io.ids import canonical_id
from gpufeat.io.paths import user_path

FURTHER_COPY = "further copies of an image"


def read_cohort(
    tables: Tables,
    labels: Tables | None,
    options: LabelOptions,
    target: Target | None = None,
    split: str | None = None,
    outcome: OutcomeColumn | None = None,
    *,
    keep: Path | pd.DataFrame | None = None,
    needs_features: bool = True,
    needs_pairs: bool = False,
) -> Cohort:
    """Every file of the tables, with the reason for each that does not count.

    `target`, a model's, holds as far as the options leave it open. The copies of an image count
    once, or once for each value of the column `split`. An `outcome` takes the diagnosis's place.
    `keep` is an earlier split. With `needs_pairs`, even the images of a splits file are compared.
    """
    sources = [] if labels is None else as_list(labels)
    needs_features |= not set(options.drop) <= {"duplicates", "conflicting_labels"}
    cohort = _from_tables(as_list(tables), sources, options, needs_features)
    sources = [_label_columns(source) for source in sources]
    cohort = with_labels(cohort, sources, target, outcome) if sources else without_labels(cohort)
    if (cohort.links["kind"] == DICOM_LINK).any():
        cohort = replace(cohort, group_columns=[*cohort.group_columns, f"DICOM's {DICOM_PATIENT}"])
    if options.decisions:
        # An outcome is read as classes are, unless it holds diagnoses.
        reads_classes = bool(cohort.question) and not (outcome and cohort.multiclass)
        cohort = with_decisions(cohort, user_path(options.decisions), reads_classes)
    if keep is not None:
        cohort = with_kept(cohort, keep)
    cohort = with_lesions(with_path_split(cohort), needs_pairs or bool(options.drop))
    chosen = _within(cohort, options.where) if options.where else True
    cohort = replace(cohort, images=cohort.images.assign(chosen=chosen))
    cohort = cohort.dropping(~cohort.images["chosen"], "outside --where")
    cohort = with_drops(cohort.dropping(cohort.images["status"] != "ok", FAILED))
    ranked = best_first(cohort)[["original"]]
    if split:
        ranked["part"] = stated(cohort, split, "--split")[ranked.index]
    further = cohort.images.index.isin(ranked.index[ranked.duplicated()])
    cohort = cohort.dropping(further, FURTHER_COPY)
    return _with_classes(cohort) if cohort.options.multiclass else cohort


def _label_columns(source: Path | pd.DataFrame) -> Path | pd.DataFrame:
    """Of a table that was merged with its labels, the paths and the columns that came with them."""
    if isinstance(source, Path) or not set(REQUIRED_COLUMNS) <= set(source):
        return source
    added = columns_of(source, described(source), None)
    names = source["path"].fillna(source["id"])
    ids = [name for name in added if source[name].astype(str).equals(source["id"].astype(str))]
    return source[added].drop(columns=ids).assign(image=names).reset_index(drop=True)


def _within(cohort: Cohort, where: str) -> pd.Series:
    """Which files satisfy `--where`. A failed file has no measures, so it borrows those of a file
    that satisfies it, and only its labels can exclude it."""
    attributes, failed = cohort.attributes(), cohort.images["status"] != "ok"
    chosen = satisfying(attributes, where)
    if not failed.any() or not (chosen & ~failed).any():
        return chosen
    measures = attributes.columns.difference([*cohort.details, "table"])
    borrowed = attributes.loc[(chosen & ~failed).idxmax(), measures].dropna()
    for name, value in borrowed.items():
        attributes[name] = attributes[name].mask(failed & attributes[name].isna(), value)
    return satisfying(attributes, where)


def usable(cohort: Cohort, needs_labels: bool = True) -> Cohort:
    """The files that count. Labels must agree, and leave two classes."""
    if needs_labels and not cohort.label_columns:
        raise GpufeatError(
            f"The splits file was made without labels. Give {option('--labels')} those too."
        )
    conflicts = cohort.images[cohort.counted].dropna(subset="conflict").sort_values("rank")
    if len(conflicts):
        raise GpufeatError(
            f"The labels conflict for {conflicts['original'].nunique():,} of the images: "
            f"{conflicts['conflict'].iloc[0]}. Correct those rows, state their class in "
            f"{option('--decisions')}, leave the images out with "
            f"{option('--drop', 'conflicting_labels')}, or choose another column with "
            f"{option('--label-column')}. `gpufeat audit` lists them all."
        )
    counted = cohort.only_counted()
    if cohort.question:
        choices = ", ".join(map(option, ("--labels", "--label-column", "--positive")))
        require_both_classes(counted, f"Check {choices} and {option('--where')}.")
    return counted


def read_dataset(tables: Tables, labels: Tables, **label_options: Unpack[LabelKeywords]) -> Cohort:
    return usable(read_cohort(tables, required(labels), LabelOptions(**label_options)))


def required(labels: Tables | None) -> list[Path | pd.DataFrame]:
    if labels is None or not (sources := as_list(labels)):
        raise GpufeatError(f"This needs labels. Name them with {option('--labels')}.")
    return sources


class Dataset(NamedTuple):
    """What `load_dataset` gives. All three are indexed by image id.

    Attributes
    ----------
    X : pandas.DataFrame
        The features, and then the columns of `extra` as numbers, such as `with_age` and
        `with_sex=male`.
    y : pandas.Series
        0 or 1, or with `multiclass` the name of the class.
    groups : pandas.Series
        Equal for linked images. Give it to a splitter such as `StratifiedGroupKFold`.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series


def load_dataset(
    tables: Tables, labels: Tables, *, extra: Tables = (), **label_options: Unpack[LabelKeywords]
) -> Dataset:
    """Features, labels and groups for your own code, without failed images and unknown diagnoses.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, or folders whose subfolders name the classes. They are joined by image id.
    extra : str, path, DataFrame or list of them, optional
        Further inputs: columns of the labels or the table, or tables that are keyed by image id.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

    Returns
    -------
    Dataset
        The features `X`, the labels `y` and the `groups`, as a named tuple.

    Examples
    --------
    >>> import gpufeat
    >>> X, y, groups = gpufeat.load_dataset("features.parquet", "labels.csv")
    >>> len(X), sorted(set(y))
    (120, [0, 1])
    """
    cohort = with_extra(read_dataset(tables, labels, **label_options), extra)
    cohort.require_features()
    ids = pd.Index(cohort.images["id"])
    return Dataset(
        cohort.features.join(encode(cohort.extra, inputs_of(cohort.extra))).set_axis(ids),
        cohort.stated_labels().set_axis(ids),
        cohort.group_names().rename("group").set_axis(ids),
    )


def require_both_classes(cohort: Cohort, advice: str) -> None:
    if len(set(cohort.labels)) < 2:
        needed = (
            "Images of two classes" if cohort.multiclass else "Both positive and negative images"
        )
        raise GpufeatError("\n".join([f"{needed} are needed.", *cohort.summary(), advice]))


def _identities(table: pd.DataFrame, own_columns: list[str]) -> pd.DataFrame:
    """Older tables lack two of the columns, and a user's own of those names mean something else."""
    text = table.drop(columns=list({"patient", FINGERPRINT} - set(own_columns)), errors="ignore")
    text = text.reindex(columns=["id", "path", "hash", "status", "error", "patient", FINGERPRINT])
    text = text.astype("string").fillna("").astype(object)
    return text.assign(
        key=map_distinct(text["id"], canonical_id),
        width=table["width"].astype(float),
        height=table["height"].astype(float),
        no_lesion=table.get("qc_no_lesion", 0) == 1,
    )


def _from_tables(
    sources: list[Path | pd.DataFrame],
    labels: list[Path | pd.DataFrame],
    options: LabelOptions,
    needs_features: bool,
) -> Cohort:
    table, description, origins, notes, has_settings = open_tables(sources, needs_features)
    if not len(table):
        raise GpufeatError("The tables have no rows. Name one that holds images.")
    images = _identities(table, columns_of(table, description, "identity")).join(origins)
    if not needs_features and (images[FINGERPRINT][images["status"] == "ok"] == "").any():
        return _from_tables(sources, labels, options, True)  # equal features then show the copies
    order = images[["path", "id", "hash"]].assign(
        table=images["table"].factorize()[0], digits=images["id"].str.len()
    )
    order = order.sort_values(["table", "path", "digits", "id", "hash"]).index
    images = images.assign(
        row=images.index,
        rank=np.argsort(order),
        original=originals(images),
        source=images["table"],
        label=np.nan,
        sheet=np.nan,
        diagnosis=None,
        conflict=None,
        kept=None,
        kept_group=None,
        decided=False,
        dropped=pd.Series("", images.index, object),
    )
    return Cohort(
        images=images,
        features=table[columns_of(table, description, "feature")].astype(float),
        quality=table[columns_of(table, description, "quality")].astype(float),
        added=table[columns_of(table, description, None)],
        details=images[[]],
        extra=images[[]],
        description=description,
        has_settings=has_settings,
        options=options,
        notes=notes,
        inputs=InputNames(names_of(sources, "TABLE"), names_of(labels, "LABELS")),
        files=[one for one in (*sources, *labels) if isinstance(one, Path)],
    )


def _with_classes(cohort: Cohort) -> Cohort:
    """The classes are those of the files that count, each under one of its names."""
    names = cohort.images[cohort.counted].sort_values("rank").groupby("label")["diagnosis"].first()
    names = names.sort_values()
    labels = cohort.images["label"].map(pd.Series(range(len(names)), names.index))
    return replace(
        cohort,
        images=cohort.images.assign(label=labels),
        classes=names.tolist(),
        question=classes_target(names.tolist(), cohort.label_columns, cohort.question),
    )
