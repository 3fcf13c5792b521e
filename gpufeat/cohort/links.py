"""What ties images together: a patient, a lesion, an id or the bytes of a file."""

import os

import pandas as pd

from gpufeat.cohort.archives import archives_of, components
from gpufeat.cohort.cohort import EQUAL_ROW
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.groups import link_values
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import Labels
from gpufeat.cohort.labels.vocabulary import (
    DICOM_PATIENT,
    FINGERPRINT,
    is_number,
    is_person_column,
    link_kind,
    normalized,
    subject_of,
)
from gpufeat.io.pseudonyms import DICOM_LINK, keys_of, pseudonym, require_own_key

CONTENT_KINDS = "file", FINGERPRINT, EQUAL_ROW
SPLIT_LINK = "group"  # those of `gpufeat split` mean nothing outside their file
_MANY_DIGITS = r"\d{6}"  # two archives are unlikely to give out the same number of this length


def own_keys(images: pd.DataFrame, labels: Labels | None) -> pd.Series:
    """The canonical ids. A number that different tables or class folders give to different images
    is made their own, so that it does not tie them."""
    distinct = images.drop_duplicates("original")["key"]
    clashing = images[images["key"].isin(set(filter(is_number, distinct[distinct.duplicated()])))]
    # A file of `gpufeat split` states the groups itself, and may have been made from class folders.
    by_folder = not labels or any(sheet.is_splits or sheet.is_folder for sheet in labels.sheets)
    places = clashing["table"]
    if by_folder:
        places = places + "/" + clashing["path"].map(os.path.dirname).astype(object)
    return (clashing["key"] + " in " + places).reindex(images.index).fillna(images["key"])


def stated_links(
    key: pd.Series, row: object, kind: str, value: pd.Series, scope: object = ""
) -> pd.DataFrame:
    """For the index of `value`. Equal values of a kind are the same thing within one `scope`."""
    columns = {"key": key, "kind": kind, "value": value, "scope": scope, "row": row}
    return pd.DataFrame(columns, value.index, dtype=object)


def table_links(images: pd.DataFrame, keys: pd.Series, options: LabelOptions) -> list[pd.DataFrame]:
    """What the tables alone tell."""
    parts = [stated_links(keys, images["row"], "id", images["key"], keys)]
    stated = {"file": images["hash"][images["hash"] != ""]}
    if normalized(DICOM_PATIENT) not in map(normalized, options.not_group):
        stated[DICOM_LINK] = _pseudonyms(images["patient"][images["patient"] != ""])
    for kind, values in stated.items():
        parts.append(stated_links(keys, images["row"][values.index], kind, values))
    return parts


def _pseudonyms(patients: pd.Series) -> pd.Series:
    """Older tables' plain hashes get our key. Patients under different keys would not be linked."""
    names = {patient: pseudonym(patient) for patient in patients.unique()}
    if len(keys := keys_of(names.values())) > 1:
        for key in sorted(keys):
            require_own_key(key, "One of the tables")
    return patients.map(names)


def label_links(
    images: pd.DataFrame, keys: pd.Series, labels: Labels, owner: pd.Series, options: LabelOptions
) -> list[pd.DataFrame]:
    """Labelled images that are not in the table take part, with a `row` of -1: one of them can
    join a lesion to its patient."""
    rows, first = labels.rows, owner[~owner.index.duplicated()]
    distinct = images.drop_duplicates("original")
    archive = archives_of(
        labels.sheets, rows, distinct, images["table"][first].set_axis(first.index)
    )
    archive = archive.astype(str)
    absent = rows["id"].drop(first.index)
    absent = absent.mask(are_numbers(absent), absent.str.cat(archive[absent.index], sep=" of "))
    row_keys = pd.concat([keys[first].set_axis(first.index), absent])
    parts = [stated_links(absent, -1, "id", rows["id"][absent.index], absent)]
    stated = {column: link_values(labels.details[column]) for column in labels.link_columns}
    patients = next((stated[column] for column in stated if is_person_column(column)), None)
    for column, values in stated.items():
        chosen = column in map(normalized, options.group)
        if patients is not None and not chosen and not is_person_column(column):
            values = _unless_counted_by_patient(values, patients, archive)
        scope = "" if chosen else archive[values.index].where(_are_short_numbers(values), "")
        links = stated_links(row_keys, -1, link_kind(column) or column, values, scope)
        links = links.drop(columns="row").join(owner.rename("row"))
        parts.append(links.fillna({"row": -1}))
    return parts


def _unless_counted_by_patient(
    values: pd.Series, patients: pd.Series, archive: pd.Series
) -> pd.Series:
    """Where many patients have a lesion 1, that ties nothing, and the patient does the tying."""
    numbers = values[are_numbers(values) & values.index.isin(patients.index)]
    pairs = pd.DataFrame(
        {"archive": archive, "lesion": numbers, "patient": patients}, numbers.index
    )
    shared = pairs.drop_duplicates().duplicated(["archive", "lesion"]).any()
    return values.drop(numbers.index) if shared else values


def connect(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Adds `link`, a number for what is shared; `group`, a connected set of keys; and `portable`,
    whether the value means the same in another archive."""
    stated = pd.concat([part for part in parts if len(part)], ignore_index=True)
    keys = stated["key"].factorize()[0]
    # A record number names one patient, whatever each archive calls its column.
    records = are_record_numbers(stated)
    named = stated.assign(
        kind=stated["kind"].mask(records, ""),
        value=stated["value"].mask(records, unspaced(stated["value"][records])),
    )
    link = named.groupby(["kind", "value", "scope"], sort=False).ngroup().to_numpy()
    local = _are_short_numbers(stated["value"]) & are_subjects(stated)
    local |= (stated["kind"] == "id") & are_numbers(stated["value"])
    links = stated.astype({"row": int}).assign(
        link=link, group=components(keys, link), portable=~local
    )
    repeated = pd.DataFrame({"key": keys, "row": links["row"], "link": link}).duplicated()
    return links[~repeated].reset_index(drop=True)


def are_subjects(links: pd.DataFrame) -> pd.Series:
    """Those that name a patient, a lesion or another group, and not an image."""
    return ~links["kind"].isin(["id", *CONTENT_KINDS])


def are_record_numbers(links: pd.DataFrame) -> pd.Series:
    """The long ids that a label file gives to anything but a lesion."""
    kinds = [kind for kind in links["kind"].unique() if subject_of(kind) != "lesion"]
    stated = are_subjects(links) & links["kind"].isin(set(kinds) - {DICOM_LINK, SPLIT_LINK})
    return stated & have_many_digits(links["value"].where(stated, ""))


def unspaced(numbers: pd.Series) -> pd.Series:
    """One clinic writes 410-0057 or 410 0057 where another writes 4100057."""
    return map_distinct(numbers, lambda number: normalized(number.replace(" ", "")))


def have_many_digits(values: pd.Series) -> pd.Series:
    digits = values.astype("string[pyarrow]").str.replace(" ", "")
    return digits.str.contains(_MANY_DIGITS).astype(bool)


def _are_short_numbers(values: pd.Series) -> pd.Series:
    return are_numbers(values) & ~have_many_digits(values)


def are_numbers(values: pd.Series) -> pd.Series:
    return values.astype("string[pyarrow]").str.isdigit().astype(bool)
