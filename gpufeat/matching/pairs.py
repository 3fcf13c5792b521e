"""Which images show one lesion, by their fingerprints. See docs/reference/matching.md."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import NDArray

from gpufeat.errors import GpufeatError
from gpufeat.io.fingerprints import PATCHES, from_texts
from gpufeat.matching.alignment import CHUNK, Patches, best_turns, harmonics, similarities
from gpufeat.matching.graph import connected
from gpufeat.matching.neighbours import Neighbours, search_keys

Rows = NDArray[np.int64]

THRESHOLD = 0.6
# Chance likenesses grow with the rows. Past LARGE the threshold rises to keep them as rare a row.
LARGE, RISE = 10_000, 0.018
# What a patch's best neighbours must score, roughly turned, to be aligned with it.
PROMISING = np.array([0.5, 0.55, 0.65, 0.7])
# A group may be CORES times as large as its largest part that FIRM matches hold together.
FIRM, CORES = 0.8, 20


def threshold(images: int) -> float:
    return THRESHOLD + RISE * float(np.log(max(images / LARGE, 1)))


def find_matches(fingerprints: Iterable[str | None]) -> pd.DataFrame:
    """Pairs that show one lesion: positions `a` < `b`, and their `similarity`, the highest first.

    A missing fingerprint matches nothing. Of a lesion with many images enough pairs are listed
    to connect them, and of equal fingerprints the first stands for all.
    """
    codes, firsts, prints = _distinct(fingerprints)
    least = threshold(len(prints))
    found = _by_patch(prints, lambda patches: _Search(patches, least).within())
    found = _without_chains(len(prints), found)
    ends = np.sort(firsts[found[["a", "b"]].to_numpy()], axis=1)

    repeats = np.flatnonzero(codes >= 0)
    repeats = repeats[firsts[codes[repeats]] != repeats]
    repeated, which = np.unique(codes[repeats], return_inverse=True)
    repeats = repeats[_are_telling(prints[repeated], least)[which]]
    equal = _pairs(firsts[codes[repeats]], repeats, np.ones(len(repeats)))
    return _best_first(equal, _pairs(ends[:, 0], ends[:, 1], found["similarity"].to_numpy()))


def matches_any(fingerprints: Iterable[str | None], known: Patches) -> NDArray[np.bool_]:
    """Whether each image shows a lesion that is among the known ones."""
    codes, _, new = _distinct(fingerprints)
    least, rows = threshold(len(known)), np.arange(len(new) + len(known))
    found = _by_patch(
        np.concatenate([new, known]),
        lambda patches: _Search(patches, least).between(rows[: len(new)], rows[len(new) :]),
    )
    return np.isin(codes, found["a"])


def _without_chains(count: int, pairs: pd.DataFrame) -> pd.DataFrame:
    """Lookalikes, such as plain drawn shapes, lead from one to the next. A lesion's images gather
    around firm matches. A group that far outgrows those loses its weakest, until it falls apart."""
    cores = connected(count, pairs[pairs["similarity"] >= FIRM])
    core_sizes = pd.Series(np.bincount(cores)[cores])
    for least in np.linspace(THRESHOLD, FIRM, 9)[1:]:
        groups = core_sizes.groupby(connected(count, pairs))
        chained = (groups.transform("size") > CORES * groups.transform("max")).to_numpy()
        if not chained.any():
            break
        pairs = pairs[~chained[pairs["a"]] | (pairs["similarity"] >= least)]
    return pairs


def _distinct(fingerprints: Iterable[str | None]) -> tuple[Rows, Rows, Patches]:
    """Each row's number or -1; each number's first row; and the patches. They are sorted, so
    that nothing depends on the order of the rows."""
    texts = [None if pd.isna(text) else str(text) or None for text in fingerprints]
    codes, distinct = pd.factorize(np.array(texts, object), sort=True)
    numbers, firsts = np.unique(codes, return_index=True)
    try:
        return codes, firsts[numbers >= 0], from_texts(distinct)
    except ValueError as error:
        raise GpufeatError(
            "The column `fingerprint` holds a text that is no fingerprint of this release. "
            "Extract the images to a new table."
        ) from error


def _pairs(a: Rows, b: Rows, similarity: NDArray[np.floating]) -> pd.DataFrame:
    return pd.DataFrame({"a": a, "b": b, "similarity": similarity.astype(float)})


_NONE = _pairs(np.arange(0), np.arange(0), np.zeros(0))


def _best_first(*parts: pd.DataFrame) -> pd.DataFrame:
    pairs = pd.concat(parts).sort_values(["similarity", "a", "b"], ascending=[False, True, True])
    return pairs.drop_duplicates(["a", "b"], ignore_index=True)


def _by_patch(prints: Patches, search: Callable[[Patches], pd.DataFrame]) -> pd.DataFrame:
    """Each of the patches is matched with its own kind, and any one makes a match."""
    if len(prints) < 2:
        return _NONE
    with ThreadPoolExecutor(min(PATCHES, cpu_count()), "gpufeat") as pool:
        return pd.concat(pool.map(search, prints.swapaxes(0, 1)))


def _are_telling(prints: Patches, least: float) -> NDArray[np.bool_]:
    """A blank image does not match even itself."""
    patches = prints.reshape(-1, prints.shape[2])
    rows = np.arange(len(patches))
    scores = similarities(patches, np.column_stack([rows, rows]), np.zeros_like(rows))
    return scores.reshape(-1, PATCHES).max(axis=1) >= least


class _Search:
    def __init__(self, patches: Patches, least: float) -> None:
        self._patches, self._least, self._waves = patches, least, harmonics(patches)
        self._neighbours = Neighbours(search_keys(self._waves))

    def within(self) -> pd.DataFrame:
        """Many copies fill each other's neighbourhoods, and would hide another photograph of their
        lesion. So one of them looks again, without the rest."""
        count = len(self._patches)
        held = asking = np.arange(count)
        found = _NONE
        while len(asking):
            new = self.between(asking, held)
            found = pd.concat([found, new])
            group = connected(count, found)
            crowded = np.bincount(new[["a", "b"]].to_numpy().ravel(), minlength=count)
            merged = np.isin(group[held], group[crowded >= len(PROMISING)])
            best_first = held[merged][np.argsort(-crowded[held[merged]], kind="stable")]
            asking = best_first[np.unique(group[best_first], return_index=True)[1]]
            held = np.union1d(held[~merged], asking)
        return found

    def between(self, asking: Rows, held: Rows) -> pd.DataFrame:
        self._neighbours.hold(held)
        parts = np.array_split(asking, len(asking) // CHUNK + 1)
        tried = np.concatenate([self._promising(rows) for rows in parts])
        tried.sort(axis=1)
        pairs = np.unique(tried, axis=0)
        scores = similarities(self._patches, pairs, best_turns(self._waves, pairs)[1])
        return _pairs(pairs[:, 0], pairs[:, 1], scores)[scores >= self._least]

    def _promising(self, rows: Rows) -> Rows:
        near = self._neighbours.nearest(rows)
        pairs = np.stack(np.broadcast_arrays(rows[:, None], near), axis=-1)
        scores = best_turns(self._waves, pairs.reshape(-1, 2))[0].reshape(near.shape)
        scores[(near < 0) | (near == rows[:, None])] = 0
        best = np.argsort(-scores, axis=1, kind="stable")[:, : len(PROMISING)]
        row, rank = np.nonzero(np.take_along_axis(scores, best, axis=1) >= PROMISING)
        return pairs[row, best[row, rank]]
