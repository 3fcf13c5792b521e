"""Which images show one lesion, and which groups follow from that and from the other links."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.archives import components
from gpufeat.cohort.cohort import EQUAL_ROW, Cohort
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, normalized, subject_of
from gpufeat.cohort.links import connect, stated_links
from gpufeat.matching.equal_rows import row_digests
from gpufeat.wording import counted


def with_lesions(cohort: Cohort) -> Cohort:
    """Adds each file's `lesion` and `group`, and `pairs` that connect each lesion's files: the rows
    `a` and `b`, the `similarity` of their fingerprints, and the `link` between them in words."""
    images, notes, parts = cohort.images, [], []
    if FINGERPRINT in map(normalized, cohort.options.not_group):
        images = images.assign(fingerprint="")  # nor will a model hold them
    elif missing := int(((images[FINGERPRINT] == "") & (images["status"] == "ok")).sum()):
        # With a letter, since a plain number would mean nothing to a model.
        parts.append((EQUAL_ROW, "r" + row_digests(cohort.features).astype(str)))
        notes.append(
            f"{missing:,} images have no fingerprint, so only their exact copies are recognised. "
            "Run `gpufeat extract` on them again: that adds fingerprints."
        )
    prints = images[FINGERPRINT]
    matches = pd.DataFrame({"a": [], "b": []}, dtype=int).assign(similarity=0.0)
    if (prints != "").any():
        from gpufeat.matching.pairs import connected, find_matches  # Numba is slow to import

        matches = find_matches(prints)
        matched = prints.iloc[np.unique(matches[["a", "b"]])].sort_values()
        lesions = connected(len(prints), matches)[matched.index]
        parts.append((FINGERPRINT, matched.groupby(lesions).transform("first")))
        by_ids = _groups(images, cohort.links).to_numpy()
        apart = (by_ids[matches["a"]] != by_ids[matches["b"]]).sum()
        notes.append(
            f"Fingerprints found {counted(len(matches), 'pair')} of images of the same lesion."
            + f" {apart:,} of these pairs have no lesion or patient id in common." * bool(apart)
        )
    found = [stated_links(images["key"], images["row"], kind, values) for kind, values in parts]
    links = connect([cohort.links[["key", "kind", "value", "scope", "row"]], *found])
    # Groups are numbered by rank, so that folds do not depend on the order of the rows.
    groups = _groups(images, links)
    ranks = images["rank"].groupby(groups).min()
    links["group"] = links["group"].map(ranks).fillna(-1).astype(int)
    pairs = _pairs(images, links, matches)
    ends = np.concatenate([images["row"], pairs["a"]]), np.concatenate([images["row"], pairs["b"]])
    lesions = images["rank"].groupby(components(*ends)[: len(images)]).transform("min")
    images = images.assign(group=groups.map(ranks), lesion=lesions)
    return replace(cohort, images=images, links=links, pairs=pairs, notes=cohort.notes + notes)


def _groups(images: pd.DataFrame, links: pd.DataFrame) -> pd.Series:
    return images["row"].map(links[links["row"] >= 0].groupby("row")["group"].first())


def _pairs(images: pd.DataFrame, links: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """The fingerprints' matches, and for every other link each file with the first that has it."""
    texts = {kind: "lesion id" for kind in links["kind"].unique() if subject_of(kind) == "lesion"}
    texts |= {"file": "same file", EQUAL_ROW: "same features"}
    files = links[(links["row"] >= 0) & links["kind"].isin(list(texts))]
    # Damaged files are often equal, and show no lesion.
    files = files[(files["kind"] != "file") | (images["status"] == "ok").to_numpy()[files["row"]]]
    shared = dict(iter(files.groupby(files["kind"].map(texts))))
    shared["same id"] = images[["row"]].assign(link=images["original"])
    parts = [matches.assign(link=FINGERPRINT)]
    for text, rows in shared.items():
        rows = rows[rows["link"].duplicated(keep=False)]
        rows = rows.iloc[images["rank"].to_numpy()[rows["row"]].argsort()]
        ends = np.sort([rows.groupby("link")["row"].transform("first"), rows["row"]], axis=0)
        pairs = pd.DataFrame({"a": ends[0], "b": ends[1], "link": text})
        equal = np.nan if text in ("lesion id", "same id") else 1.0
        parts.append(pairs[ends[0] != ends[1]].drop_duplicates().assign(similarity=equal))
    stacked = pd.concat([part for part in parts if len(part)] or parts[:1])
    by_pair = stacked.assign(link=stacked["link"].astype(object) + ", ").groupby(
        ["a", "b"], sort=False
    )
    pairs = by_pair.agg({"similarity": "max", "link": "sum"}).reset_index()
    return pairs.assign(link=[text.removesuffix(", ") for text in pairs["link"]])
