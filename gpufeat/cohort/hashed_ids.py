"""The column `ids` of a splits file, by which its patients and lesions are recognised later.

Splits files are often published, so the ids are hashed with the private key, as a model's are. A
cell reads `patient=HASH&lesion=HASH`. A `#` after the kind marks a short number, which another
archive may use for someone else.
"""

import pandas as pd

from gpufeat.cohort.links import SPLIT_LINK, are_record_numbers, are_subjects, unspaced
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.pseudonyms import DICOM_LINK, key_id, link_hashes


def are_hashed(links: pd.DataFrame) -> pd.Series:
    """True for the links whose value is already a hash under some private key."""
    values = links["value"].where(are_subjects(links), "").astype("string[pyarrow]")
    return values.str.fullmatch(r"k[0-9a-f]{8}-[0-9a-f]{16}").astype(bool)


def record_spellings(links: pd.DataFrame) -> pd.DataFrame:
    """Record numbers without their spaces, and both ways as DICOM's PatientID. Then neither their
    column's name nor their punctuation matters."""
    records = links[are_record_numbers(links) & ~are_hashed(links)]
    spaced = records[records["value"].str.contains(" ")]
    records = pd.concat([records, spaced.assign(value=unspaced(spaced["value"]))])
    hashes = {value: patient_hash(value) for value in set(records["value"])}
    return records.assign(kind=DICOM_LINK, value=records["value"].map(hashes).astype(object))


def id_terms(links: pd.DataFrame) -> pd.DataFrame:
    """The patient and lesion links, each with the `term` that stands for it in the column."""
    links = links[are_subjects(links) & (links["kind"] != SPLIT_LINK)]
    distinct = links.drop_duplicates(["link", "value"])[["link", "kind", "value", "portable"]]
    distinct = pd.concat([distinct, record_spellings(distinct)], ignore_index=True).dropna()
    if (plain := ~are_hashed(distinct)).any():
        key, hashes = key_id(), link_hashes(distinct["kind"][plain], distinct["value"][plain])
        distinct.loc[plain, "value"] = [f"k{key}-{number:016x}" for number in hashes.tolist()]
    parts = zip(*(distinct[name].tolist() for name in ("kind", "portable", "value")), strict=True)
    terms = [f"{kind}{'' if portable else '#'}={value}" for kind, portable, value in parts]
    distinct = distinct[["link"]].assign(term=pd.Series(terms, distinct.index, object))
    return links.merge(distinct.drop_duplicates())


def as_cells(terms: pd.DataFrame) -> pd.Series:
    """The column, indexed by the images' rows."""
    cells: dict[int, list[str]] = {}
    for row, term in zip(terms["row"].tolist(), terms["term"].tolist(), strict=True):
        cells.setdefault(row, []).append(term)
    return pd.Series({row: "&".join(sorted(set(own))) for row, own in cells.items()}, dtype=object)


def from_cells(cells: pd.Series) -> pd.DataFrame:
    """A row for each `term`, with its `kind`, `value` and `portable`, under its cell's index."""
    terms = cells.dropna().astype(object).str.split("&").explode().astype(object)
    parts = terms.str.extract(r"^(?P<kind>[^#=]+)(?P<mark>#?)=(?P<value>k\w{8}-\w{16})$")
    parts = parts.astype(object).assign(term=terms).dropna()
    return parts.assign(portable=parts["mark"] == "").drop(columns="mark")
