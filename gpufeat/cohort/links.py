"""What ties images together: a patient, a lesion, an id or the bytes of a file."""

import os

import pandas as pd

from gpufeat.cohort.archives import archives_of, components
from gpufeat.cohort.labels.groups import link_values
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import Labels
from gpufeat.cohort.labels.vocabulary import (
    DICOM_PATIENT,
    is_number,
    is_person_column,
    link_kind,
    normalized,
)

DICOM_LINK = "DICOM patient"


def _own_keys(listed: pd.DataFrame, images: pd.DataFrame, labels: Labels) -> pd.Series:
    """The canonical ids of `listed`. A number that different tables or class folders give to
    different `images` is made their own, so that it does not tie them."""
    shared = set(filter(is_number, images["key"][images["key"].duplicated()]))
    some = listed[listed["key"].isin(shared)]
    by_folder = any(sheet.path and sheet.path.is_dir() for sheet in labels.sheets)
    places = map(os.path.dirname, some["path"]) if by_folder else some["table"]
    keys = listed["key"].copy()
    keys[some.index] = [f"{key} in {place}" for key, place in zip(some["key"], places, strict=True)]
    return keys


def find_links(
    listed: pd.DataFrame,
    images: pd.DataFrame,
    labels: Labels,
    owner: pd.Series,
    options: LabelOptions,
) -> tuple[pd.Series, pd.DataFrame]:
    """The key of each row of `listed`; and rows of `key`, `kind`, `value` and `scope`, within
    which equal values are the same thing, with what `connect` adds.

    Labelled images that are not in the table take part: one can join a lesion to its patient.
    """
    rows, keys = labels.rows, _own_keys(listed, images, labels)
    archive = archives_of(labels.sheets, rows, images, owner).astype(str)
    absent = rows["id"].drop(owner.index)
    absent = absent.mask(_are_numbers(absent), absent + " of " + archive[absent.index])
    row_keys = pd.concat([keys[owner].set_axis(owner.index), absent])

    def part(key: pd.Series, kind: str, value: pd.Series, scope: object = "") -> pd.DataFrame:
        columns = {"key": key, "kind": kind, "value": value, "scope": scope}
        return pd.DataFrame(columns, value.index, dtype=object)

    parts = [
        part(keys, "id", listed["key"], keys),
        part(absent, "id", rows["id"][absent.index], absent),
        part(keys, "file", listed["hash"][listed["hash"] != ""]),
    ]
    if normalized(DICOM_PATIENT) not in map(normalized, options.not_group):
        parts.append(part(keys, DICOM_LINK, listed["patient"][listed["patient"] != ""]))
    stated = {column: link_values(labels.details[column]) for column in labels.link_columns}
    patients = next((stated[column] for column in stated if is_person_column(column)), None)
    for column, values in stated.items():
        chosen = column in map(normalized, options.group)
        if patients is not None and not chosen and not is_person_column(column):
            values = _unless_counted_by_patient(values, patients, archive)
        scope = "" if chosen else archive[values.index].where(_are_numbers(values), "")
        parts.append(part(row_keys, link_kind(column) or column, values, scope))
    return keys, connect(pd.concat(parts, ignore_index=True))


def _unless_counted_by_patient(
    values: pd.Series, patients: pd.Series, archive: pd.Series
) -> pd.Series:
    """Where many patients have a lesion 1, that ties nothing, and the patient does the tying."""
    numbers = values[_are_numbers(values) & values.index.isin(patients.index)]
    pairs = pd.DataFrame(
        {"archive": archive, "lesion": numbers, "patient": patients}, numbers.index
    )
    shared = pairs.drop_duplicates().duplicated(["archive", "lesion"]).any()
    return values.drop(numbers.index) if shared else values


def connect(stated: pd.DataFrame) -> pd.DataFrame:
    """Adds `link`, a number for what is shared; `group`, a connected set of keys; and `portable`,
    whether the value means the same in another archive."""
    keys = stated["key"].factorize()[0]
    link = stated.groupby(["kind", "value", "scope"], sort=False).ngroup().to_numpy()
    hashes = stated["kind"].isin(["file", DICOM_LINK])
    links = stated.assign(
        link=link, group=components(keys, link), portable=hashes | ~_are_numbers(stated["value"])
    )
    return links[~pd.DataFrame({"key": keys, "link": link}).duplicated()].reset_index(drop=True)


def _are_numbers(values: pd.Series) -> pd.Series:
    return values.astype("string[pyarrow]").str.isdigit().astype(bool)
