"""Patches that may be alike, found without comparing every pair."""

import faiss
import numpy as np
from numpy.typing import NDArray

NEIGHBOURS = 32
EXACT = 3000  # up to so many patches are all compared
SCANNED = 16_000  # of more, each is compared with about this many
TRAINING = 40  # patches for each list
AT_ONCE = 65_536


def search_keys(waves: NDArray[np.int8]) -> NDArray[np.float32]:
    """The strengths of the waves, which turning and mirroring leave alone."""
    keys = np.hypot(waves[:, 0], waves[:, 1], dtype=np.float32).reshape(len(waves), -1)
    np.sqrt(keys, out=keys)
    keys -= keys.mean(axis=0, dtype=np.float64)
    keys /= np.sqrt(np.einsum("ij,ij->i", keys, keys) + 1e-6)[:, None]
    return keys


class Neighbours:
    """A FAISS index. It works on one thread, so that its answers do not depend on the cores."""

    def __init__(self, keys: NDArray[np.float32]) -> None:
        faiss.omp_set_num_threads(1)
        count, length = keys.shape
        lists = int(np.sqrt(count))
        kind = "Flat" if count <= EXACT else f"IVF{lists},PQ{length // 2}x4fs"
        self._keys = keys
        self._index = faiss.index_factory(length, kind, faiss.METRIC_INNER_PRODUCT)
        if count > EXACT:
            self._index.train(keys[:: count // (TRAINING * lists)])
            faiss.extract_index_ivf(self._index).nprobe = min(lists, SCANNED * lists // count)

    def hold(self, rows: NDArray[np.int64]) -> None:
        """From now on, look among these."""
        self._rows = np.append(rows, -1)
        self._index.reset()
        for start in range(0, len(rows), AT_ONCE):
            self._index.add(self._keys[rows[start : start + AT_ONCE]])

    def nearest(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """(rows, NEIGHBOURS), with -1 where there are too few."""
        return self._rows[self._index.search(self._keys[rows], NEIGHBOURS)[1]]
