"""From pairs of rows to the sets of rows that they connect."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def connected(count: int, pairs: pd.DataFrame) -> NDArray[np.int64]:
    """A number for each of `count` rows. Rows that the pairs `a` and `b` connect share theirs."""
    graph = coo_array((np.ones(len(pairs), bool), (pairs["a"], pairs["b"])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def keeping_apart(count: int, pairs: pd.DataFrame, apart: pd.DataFrame) -> pd.DataFrame:
    """The pairs, taken in order, without those that would connect the two ends of a pair in
    `apart`, directly or through other rows."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and seldom needed

    sets, removed = connected(count, pairs), []
    apart = apart[sets[apart["a"]] == sets[apart["b"]]]
    affected = pairs[np.isin(sets[pairs["a"]], sets[apart["a"]])]
    for number, own in affected.groupby(sets[affected["a"]]):
        joined = DisjointSet(own[["a", "b"]].to_numpy().ravel())
        forbidden = apart[["a", "b"]].to_numpy()[sets[apart["a"]] == number]
        for index, a, b in own[["a", "b"]].itertuples():
            ends = {joined[a], joined[b]}
            if len(ends) == 2 and any({joined[x], joined[y]} == ends for x, y in forbidden):
                removed.append(index)
            else:
                joined.merge(a, b)
    return pairs.drop(removed)
