"""Hashing a cohort's links for a model, and finding them among those that a model holds."""

import numpy as np
import pandas as pd
import xxhash

from gpufeat.cohort.hashed_ids import are_hashed, record_spellings
from gpufeat.cohort.labels.vocabulary import subject_of
from gpufeat.cohort.links import CONTENT_KINDS, are_numbers, are_subjects
from gpufeat.io.pseudonyms import DICOM_LINK, key_id, link_hashes
from gpufeat.models.traces import Traces

# The kinds that formats 1 and 2 found without `--group`. They did not record which they held.
_USUAL_KINDS = "patient pat pt pid mrn subject subj participant person lesion case".split()  # noqa: SIM905


def traces_of(links: pd.DataFrame) -> list[Traces]:
    """One for our key, and one more if the table's DICOM patients have another's."""
    links = links[links["portable"] | are_subjects(links)]
    spelled = _spellings(links, [])
    keys, hashes = _hashed(spelled)
    traces = []
    for key in sorted(set(keys)):
        own = spelled[keys == key]
        kinds = sorted(set(own["kind"][are_subjects(own)]))
        traces.append(Traces(key, kinds, np.unique(hashes[keys == key]), np.unique(_plain(own))))
    return traces


def recognise(links: pd.DataFrame, seen: list[Traces]) -> pd.DataFrame:
    """For each link, whether the model has `seen` it, or cannot tell because it has an `other_key`
    or holds `no_numbers`."""
    found = pd.DataFrame(False, links.index, ["seen", "other_key", "no_numbers"])
    subjects = are_subjects(links)
    contents = links.index[links["kind"].isin(CONTENT_KINDS)]
    for traces in map(Traces.with_key, seen):
        spelled = _spellings(links[links["portable"] | subjects], traces.kinds or _USUAL_KINDS)
        keys, hashes = _hashed(spelled)
        readable = keys == traces.key_id
        known = spelled.index[readable & np.isin(hashes, traces.hashes)]
        known = known.append(contents[np.isin(_plain(links), traces.contents)])
        found["seen"] |= links.index.isin(known)
        # The files and the fingerprints stand in for the images' ids, but nothing for a patient's.
        matters = subjects & (traces.kinds != []) | (traces.kinds is None)
        found["other_key"] |= matters & links.index.isin(spelled.index[~readable])
        found["no_numbers"] |= subjects & are_numbers(links["value"]) & (traces.kinds is None)
    return found


def _spellings(links: pd.DataFrame, kinds: list[str]) -> pd.DataFrame:
    """The links, and again as an archive with these kinds of column might have stated them."""
    parts = [links, record_spellings(links)]
    stated = links[are_subjects(links) & (links["kind"] != DICOM_LINK) & ~are_hashed(links)]
    for kind, rows in stated.groupby("kind"):
        parts += [rows.assign(kind=other) for other in _counterparts(str(kind), kinds)]
    return pd.concat([part for part in parts if len(part)]).dropna(subset="value")


def _counterparts(kind: str, kinds: list[str]) -> list[str]:
    """Those that may mean the same. Patient 7 is not lesion 7, but `Hospital No` may be either."""
    subject, others = subject_of(kind), [one for one in kinds if one != DICOM_LINK]
    alike = [one for one in others if one == kind or (subject and subject_of(one) == subject)]
    return alike or [one for one in others if not (subject and subject_of(one))]


def _hashed(links: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each link's key and hash. A table's DICOM patients and a splits file's ids come hashed,
    maybe by another key."""
    keys, hashes = np.full(len(links), key_id(), object), np.empty(len(links), np.uint64)
    done = are_hashed(links).to_numpy()
    keys[done] = [value[1:9] for value in links["value"][done]]
    hashes[done] = np.array([int(value[10:], 16) for value in links["value"][done]], np.uint64)
    hashes[~done] = link_hashes(links["kind"][~done], links["value"][~done])
    return keys, hashes


def _plain(links: pd.DataFrame) -> np.ndarray:
    values = links["value"][links["kind"].isin(CONTENT_KINDS)]
    return np.array([xxhash.xxh3_64_intdigest(value.encode()) for value in values], np.uint64)
