"""Images that show one lesion join one group, whatever their ids say."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gpufeat.cohort.dataset import EQUAL_ROW, Dataset
from gpufeat.cohort.labels.vocabulary import FINGERPRINT, normalized
from gpufeat.cohort.links import connect
from gpufeat.matching.equal_rows import row_digests


def with_matches(dataset: Dataset) -> Dataset:
    """`--not-group fingerprint` leaves the groups as they are, and a model without fingerprints."""
    images, notes, parts = dataset.images, [], []
    if FINGERPRINT in map(normalized, dataset.arguments["not-group"]):
        return replace(dataset, images=images.assign(fingerprint=""))
    prints = images[FINGERPRINT]
    if missing := int((prints == "").sum()):
        # With a letter, since a plain number would mean nothing to a model.
        parts.append((EQUAL_ROW, "r" + row_digests(dataset.features).astype(str)))
        notes.append(
            f"{missing:,} images have no fingerprint, so only their exact copies are recognised. "
            "Run `gpufeat extract` on them again: that adds fingerprints."
        )
    if missing < len(prints):
        from gpufeat.matching.pairs import connected, find_matches  # Numba is slow to import

        pairs = find_matches(prints)
        matched = np.unique(pairs[["a", "b"]])
        lesions = connected(len(prints), pairs)[matched]
        parts.append((FINGERPRINT, prints.iloc[matched].groupby(lesions).transform("first")))
        apart = dataset.groups[pairs["a"]] != dataset.groups[pairs["b"]]
        notes.append(
            f"Pairs of images that show one lesion, by their fingerprints: {len(pairs):,}"
            + (f". No id ties {apart.sum():,} of them." if len(pairs) else ".")
        )
    stated = [
        pd.DataFrame({"key": images["key"], "kind": kind, "value": values, "scope": ""}).dropna()
        for kind, values in parts
    ]
    links = connect(pd.concat([dataset.links, *stated], ignore_index=True)[list(stated[0])])
    groups = images["key"].map(links.drop_duplicates("key").set_index("key")["group"])
    return replace(
        dataset, images=images.assign(group=groups), links=links, notes=dataset.notes + notes
    )
