"""What ties images together: a patient, a lesion, an id or the bytes of a file."""

import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpufeat.dataset.labels.reader import Labels
from gpufeat.dataset.labels.vocabulary import is_missing, link_kind, plain


def find_links(images: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Rows of `key` (a canonical id), `kind`, `value` and `group`, a connected set of keys.

    Labelled images that are not in the table take part: one can join a lesion to its patient.
    """
    keys = pd.concat([images["key"], labels.rows["id"]]).drop_duplicates()
    hashed = images[images["hash"] != ""]
    parts = [
        pd.DataFrame({"key": keys, "kind": "id", "value": keys}),
        pd.DataFrame({"key": hashed["key"], "kind": "file", "value": hashed["hash"]}),
    ]
    for column in labels.link_columns:
        stated = labels.details[column].dropna()
        values = stated.map({v: plain(v) for v in stated.unique() if not is_missing(v)}).dropna()
        kind = link_kind(column) or column
        key = labels.rows["id"][values.index]
        parts.append(pd.DataFrame({"key": key, "kind": kind, "value": values.astype(str)}))
    links = pd.concat(parts).drop_duplicates(ignore_index=True)

    one_end = links["key"].factorize()[0]
    other_end = len(keys) + links.groupby(["kind", "value"], sort=False).ngroup().to_numpy()
    nodes = other_end.max() + 1
    graph = coo_array(([True] * len(links), (one_end, other_end)), shape=(nodes, nodes))
    return links.assign(group=connected_components(graph, directed=False)[1][one_end])
