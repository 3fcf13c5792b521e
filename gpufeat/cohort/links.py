"""What ties images together: a patient, a lesion, an ISIC id or the bytes of a file."""

import pandas as pd

from gpufeat.cohort.archives import ISIC_ID, archives_of
from gpufeat.cohort.cohort import EQUAL_ROW
from gpufeat.cohort.joining import repeats_in_folders
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.groups import link_values
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.reader import Labels
from gpufeat.cohort.labels.vocabulary import (
    DICOM_PATIENT,
    FINGERPRINT,
    link_kind,
    normalized,
    normalized_id,
    subject_of,
)
from gpufeat.io.pseudonyms import DICOM_LINK, keys_of, pseudonym, require_own_key

CONTENT_KINDS = "file", FINGERPRINT, EQUAL_ROW
SPLIT_LINK = "group"  # those of `gpufeat split` mean nothing outside their file
_MANY_DIGITS = r"\d{6}"  # two archives are unlikely to give out the same number of this length


def own_keys(images: pd.DataFrame) -> pd.Series:
    """The canonical ids, made different for different images of one name. Cameras count from 1, so
    an equal name must not tie them."""
    distinct = images.drop_duplicates("original")["key"]
    clashing = images[images["key"].isin(set(distinct[distinct.duplicated()]))]
    own = clashing["key"].astype(object) + clashing["original"].map(" #{}".format).astype(object)
    return own.reindex(images.index).fillna(images["key"])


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
    images: pd.DataFrame,
    keys: pd.Series,
    labels: Labels,
    columns: pd.DataFrame,
    owner: pd.Series,
    options: LabelOptions,
) -> tuple[list[pd.DataFrame], pd.Series]:
    """Those of the group `columns`, which have a row for each label row; and the keys of the rows
    that name no image of the table. These take part with a `row` of -1, since one of them can join
    a lesion to its patient."""
    rows, first = labels.rows, owner[~owner.index.duplicated()]
    tables = images["table"][first].set_axis(first.index)
    distinct = images.drop_duplicates("original")
    archive = archives_of(labels.sheets, rows, distinct, tables).astype(str)
    lacking = rows.drop(first.index)
    absent = lacking["id"].mask(repeats_in_folders(rows), lacking["name"]).astype(object)
    local = ~_text(absent).str.fullmatch(ISIC_ID).astype(bool)
    absent = absent.mask(local, absent.str.cat(archive[absent.index], sep=" of "))
    row_keys = pd.concat([keys[first].set_axis(first.index), absent])
    parts = [stated_links(absent, -1, "id", lacking["id"], absent)]
    stated = {str(name): link_values(column) for name, column in columns.items()}
    people = [name for name in stated if subject_of(name) != "lesion" and name != SPLIT_LINK]
    for name, values in stated.items():
        chosen, kind = name in map(normalized, options.group), name
        if people and name not in people and not chosen:
            values = _unless_counted_by_patient(values, stated[people[0]], archive)
        elif name in people and values.index.intersection(stated[people[0]].index).empty:
            kind = people[0]  # one year's `Hospital number` is the next one's `Patient ID`
        everywhere = {name, kind} & set(map(normalized, options.group))
        scope = "" if everywhere else archive[values.index].where(_are_short_numbers(values), "")
        links = stated_links(row_keys, -1, link_kind(kind) or kind, values, scope)
        links = links.drop(columns="row").join(owner.rename("row"))
        parts.append(links.fillna({"row": -1}))
    return parts, absent


def _unless_counted_by_patient(
    values: pd.Series, patients: pd.Series, archive: pd.Series
) -> pd.Series:
    """Where many patients have a lesion 1, that ties nothing, and the patient does the tying."""
    numbers = values[are_numbers(values) & values.index.isin(patients.index)]
    pairs = pd.DataFrame({"archive": archive, "lesion": numbers, "of": patients}, numbers.index)
    shared = pairs.drop_duplicates().duplicated(["archive", "lesion"]).any()
    return values.drop(numbers.index) if shared else values


def connect(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Adds `link`, a number for what is shared, and `portable`, which is true if the value means
    the same in another archive."""
    stated = pd.concat([part for part in parts if len(part)], ignore_index=True)
    keys, kinds = (stated[name].factorize()[0] for name in ("key", "kind"))
    subjects = stated[are_subjects(stated)]
    # A record number names one patient, whatever each archive calls its column.
    records = subjects["value"][are_record_numbers(subjects)]
    kinds[records.index] = -1
    values = _text(subjects["value"].mask(subjects.index.isin(records.index), unspaced(records)))
    # One sheet writes P 007 where another writes P7.
    spelled = values.str.replace(r"([a-z]) 0*(\d)|([a-z])0+(\d)", r"\1\2\3\4", regex=True)
    named = stated.assign(kind=kinds)
    named.loc[spelled.index, "value"] = spelled.to_numpy(object)
    link = named.groupby(["kind", "value", "scope"], sort=False).ngroup().to_numpy()
    names = _text(stated["value"][stated["kind"] == "id"])
    local = subjects.index[_are_short_numbers(subjects["value"])]
    local = local.append(names.index[~names.str.fullmatch(ISIC_ID)])
    links = stated.astype({"row": int}).assign(link=link, portable=~stated.index.isin(local))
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
    return map_distinct(numbers, lambda number: normalized_id(number.replace(" ", "")))


def have_many_digits(values: pd.Series) -> pd.Series:
    digits = _text(values).str.replace(" ", "")
    return digits.str.contains(_MANY_DIGITS).astype(bool)


def _are_short_numbers(values: pd.Series) -> pd.Series:
    return are_numbers(values) & ~have_many_digits(values)


def are_numbers(values: pd.Series) -> pd.Series:
    return _text(values).str.isdigit().astype(bool)


def _text(values: pd.Series) -> pd.Series:
    return values.astype("string[pyarrow]")
