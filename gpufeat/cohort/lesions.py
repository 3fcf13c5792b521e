"""Which images show one lesion, and which groups follow from that and from the other links."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import EQUAL_ROW, Cohort
from gpufeat.cohort.hashed_ids import from_cells, id_terms
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, normalized, subject_of
from gpufeat.cohort.links import CONTENT_KINDS, SPLIT_LINK
from gpufeat.errors import GpufeatError, option
from gpufeat.io.pseudonyms import DICOM_LINK
from gpufeat.matching.cache import cached_matches
from gpufeat.matching.equal_rows import row_digests
from gpufeat.matching.graph import connected, keeping_apart
from gpufeat.wording import counted

_KEPT = "--keep"
_DECISION, _SAME_FILE, _SAME_ID, _LESION_ID = "decision", "same file", "same id", "lesion id"


def with_lesions(cohort: Cohort, needs_pairs: bool) -> Cohort:
    """Add each file's `lesion` and `group`, and the `pairs` that connect each lesion's files.

    A pair has the rows `a` and `b`, the `similarity` of their fingerprints, and the `link` between
    them in words. The images of a splits file are compared only if the caller `needs_pairs`.
    """
    images, links, notes = cohort.images, cohort.links, []
    files = _splits_files(cohort)
    if FINGERPRINT in map(normalized, cohort.options.not_group):
        images = images.assign(fingerprint="")  # nor will a model hold them
    elif missing := int(((images[FINGERPRINT] == "") & (images["status"] == "ok")).sum()):
        # With a letter, since a plain number would mean nothing to a model.
        digests = "r" + row_digests(cohort.features).astype(str)
        links = _with_links(links, images, digests.to_frame("value").assign(kind=EQUAL_ROW))
        notes.append(
            f"{missing:,} images have no fingerprint, so only their exact copies are recognised. "
            "Run `gpufeat extract` on them again: that adds fingerprints."
        )
    prints = images[FINGERPRINT]
    matches = pd.DataFrame({"a": [], "b": []}, dtype=int).assign(similarity=0.0)
    marks = set(files[cohort.counted])
    stands = len(marks) == 1 and marks.isdisjoint(["", _KEPT])
    if compared := (prints != "").any() and (needs_pairs or not stands):
        matches = cached_matches(prints.tolist())
    same, different = (cohort.decided_pairs(name) for name in ("same", "different"))
    pairs = _pairs(images, links, matches, same, different)
    lesions = images["rank"].groupby(connected(len(images), pairs)).transform("min")

    if len(different):
        matches = matches[lesions.to_numpy()[matches["a"]] == lesions.to_numpy()[matches["b"]]]
        links = _parted_by_lesion(links, lesions)
    stated = cohort.details.reindex(columns=["path"])["path"][~files.isin(["", _KEPT])].dropna()
    if len(moved := stated[stated.astype(object) != images["path"][stated.index]]):
        notes.append(
            f"The splits file has an outdated path for {counted(len(moved), 'image')}, such as "
            f"{moved.iloc[0]}. `gpufeat split` with {option('--keep')} brings it up to date."
        )
    if stands:
        notes.append("The groups of the splits file are taken as they stand.")
    elif compared:
        by_ids = _groups(images, links, same[:0])[0].to_numpy()
        apart = (by_ids[matches["a"]] != by_ids[matches["b"]]).sum()
        note = f"Fingerprints found {counted(len(matches), 'pair')} of images of the same lesion."
        unlinked = f" {apart:,} of these pairs have no lesion or patient id in common."
        notes.append(note + unlinked if apart else note)
    matched = prints.iloc[np.unique(matches[["a", "b"]])].sort_values()
    firsts = matched.groupby(connected(len(prints), matches)[matched.index]).transform("first")
    links = _with_links(links, images, firsts.to_frame("value").assign(kind=FINGERPRINT))
    links = links.assign(binds=True)
    if (files != "").any():
        links = _with_splits_files(links, cohort, files)
    firsts = images["row"].groupby(images["kept_group"]).transform("first").dropna().astype(int)
    kept = pd.DataFrame({"a": firsts.index, "b": firsts.to_numpy()})
    groups, of_links = _groups(images, links, pd.concat([same, kept]))
    return replace(
        cohort,
        images=images.assign(group=groups, lesion=lesions),
        links=links.assign(group=of_links),
        pairs=pairs,
        notes=cohort.notes + notes,
    )


def _splits_files(cohort: Cohort) -> pd.Series:
    """For each image, a mark of the splits file that states its group, or an empty text."""
    stated = cohort.links[(cohort.links["kind"] == SPLIT_LINK) & (cohort.links["row"] >= 0)]
    marks = stated.set_index("row")["value"].str.extract(r" of (\w+)$")[0].dropna()
    kept = pd.Series(np.where(cohort.images["kept_group"].notna(), _KEPT, ""), dtype=object)
    return marks[~marks.index.duplicated()].astype(object).reindex(kept.index).fillna(kept)


def _with_links(links: pd.DataFrame, images: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """`added` has `kind` and `value`, and is indexed by the images' rows."""
    if added.empty:
        return links
    numbers = added.groupby(["kind", "value"], sort=False).ngroup() + links["link"].max() + 1
    keys = images["key"].to_numpy()[added.index]
    added = added.assign(key=keys, row=added.index, link=added.get("link", numbers), scope="")
    added["portable"] = added.get("portable", True)
    return pd.concat([links, added[links.columns.intersection(added.columns)]], ignore_index=True)


def _with_splits_files(links: pd.DataFrame, cohort: Cohort, files: pd.Series) -> pd.DataFrame:
    """A splits file's groups stand. What the tables and its own `ids` tell was known when it was
    made, so that `binds` its images only to images from elsewhere. Other labels' ids always do."""
    images, own = cohort.images, len(links)
    if len(stored := from_cells(cohort.details.reindex(columns=["ids"])["ids"][files != ""])):
        # A hashed id is the same link as its plain one, unless it is a short number.
        plain = id_terms(links).drop_duplicates("term").set_index("term")["link"]
        terms = stored["term"].where(stored["portable"], stored["term"] + files[stored.index])
        numbers = terms.map(plain).fillna(terms.rank(method="dense") + links["link"].max())
        links = _with_links(links, images, stored.assign(link=numbers.astype(int)))
    known = links["kind"].isin([*CONTENT_KINDS, DICOM_LINK]) | (links.index >= own)
    origin = links["row"].map(files.where(cohort.counted | (files != "")))
    crossing = origin.groupby(links["link"]).transform("nunique") > 1
    binds = ~known | crossing | (origin.fillna("") == "")
    return links.assign(binds=binds)


def _groups(
    images: pd.DataFrame, links: pd.DataFrame, joined: pd.DataFrame
) -> tuple[pd.Series, np.ndarray]:
    """The group of each image and of each link. A group is numbered by the first rank among its
    images, so that folds do not depend on the order of the rows, and is -1 if it has no image."""
    keys, distinct = links["key"].factorize()
    of_images = distinct.get_indexer(images["key"])
    binding = links["binds"].to_numpy(bool) if "binds" in links else slice(None)
    ties = pd.DataFrame({"a": keys, "b": links["link"].to_numpy() + len(distinct)})
    decided = pd.DataFrame({end: of_images[joined[end]] for end in "ab"})
    sets = connected(ties["b"].max() + 1, pd.concat([ties[binding], decided]))
    ranks = images["rank"].groupby(sets[of_images]).min()
    groups = ranks.reindex(sets[of_images]).set_axis(images.index)
    return groups, ranks.reindex(sets[keys], fill_value=-1).to_numpy()


def are_lesion_ids(links: pd.DataFrame) -> pd.Series:
    """True for the links that give an image of the tables a lesion id."""
    kinds = [kind for kind in links["kind"].unique() if subject_of(kind) == "lesion"]
    return links["kind"].isin(kinds) & (links["row"] >= 0)


def _parted_by_lesion(links: pd.DataFrame, lesions: pd.Series) -> pd.DataFrame:
    """A lesion id no longer ties together the images that a decision has told apart."""
    own = links[are_lesion_ids(links)].assign(lesion=lambda rows: rows["row"].map(lesions))
    own = own[own["lesion"] != own.groupby("link")["lesion"].transform("min")]
    numbers = own.groupby(["link", "lesion"]).ngroup() + links["link"].max() + 1
    return links.assign(link=numbers.reindex(links.index).fillna(links["link"]).astype(int))


def _pairs(
    images: pd.DataFrame,
    links: pd.DataFrame,
    matches: pd.DataFrame,
    same: pd.DataFrame,
    different: pd.DataFrame,
) -> pd.DataFrame:
    """The fingerprints' matches, and for every other link each file with the first that has it."""
    # Damaged files are often equal, and show no lesion.
    whole = (images["status"] == "ok").to_numpy()[links["row"]]
    shared = {
        _LESION_ID: links[are_lesion_ids(links)],
        "same features": links[links["kind"] == EQUAL_ROW],
        _SAME_FILE: links[(links["kind"] == "file") & whole],
        _SAME_ID: images[["row"]].assign(link=images["original"]),
    }
    parts = [matches.assign(link=FINGERPRINT), same.assign(link=_DECISION, similarity=np.nan)]
    for text, rows in shared.items():
        rows = rows.loc[rows["link"].duplicated(keep=False), ["link", "row"]]
        rows = rows.iloc[images["rank"].to_numpy()[rows["row"]].argsort()]
        # Where a decision may cut a pair, the other images must not depend on it.
        doubted = rows["link"].isin(rows["link"][rows["row"].isin(different.to_numpy().ravel())])
        both = rows[doubted | ~rows["link"].duplicated()].merge(rows, on="link")
        ends = np.sort(both[["row_x", "row_y"]].to_numpy(), axis=1)
        pairs = pd.DataFrame(ends[ends[:, 0] != ends[:, 1]], columns=["a", "b"]).drop_duplicates()
        equal = np.nan if text in (_LESION_ID, _SAME_ID) else 1.0
        parts.append(pairs.assign(link=text, similarity=equal))
    stacked = pd.concat([part for part in parts if len(part)] or parts[:1])
    stacked["link"] = stacked["link"].astype(object) + ", "
    pairs = stacked.groupby(["a", "b"], sort=False).agg({"similarity": "max", "link": "sum"})
    pairs = pairs.assign(link=[text.removesuffix(", ") for text in pairs["link"]]).reset_index()
    return _without_different(pairs, different, images) if len(different) else pairs


def are_certain(pairs: pd.DataFrame) -> pd.Series:
    """True for the pairs that no decision can part: copies, and those that a person joined."""
    links = pairs["link"].astype("string[pyarrow]")
    return links.str.contains(f"{_DECISION}|{_SAME_FILE}|{_SAME_ID}").astype(bool)


def _without_different(
    pairs: pd.DataFrame, different: pd.DataFrame, images: pd.DataFrame
) -> pd.DataFrame:
    """Where two images that differ are connected through others, the weakest link gives way."""
    certain = are_certain(pairs)
    sets = connected(len(images), pairs[certain])
    if len(torn := different[sets[different["a"]] == sets[different["b"]]]):
        one, other = images["path"].mask(images["path"] == "", images["id"])[torn.iloc[0]]
        raise GpufeatError(
            f"The file of {option('--decisions')} calls {one} and {other} different lesions, but "
            "they are copies of one image, or other decisions call them the same. Delete that row."
        )
    strength = pairs["similarity"].fillna(0) + pairs["link"].astype(object).str.contains(_LESION_ID)
    order = pairs.assign(certain=certain, strength=strength)
    order = order.sort_values(["certain", "strength"], ascending=False)
    return keeping_apart(len(images), pairs.loc[order.index], different).sort_index()
