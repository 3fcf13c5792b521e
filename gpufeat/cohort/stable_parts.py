"""Dealing groups out to parts, so that a few more images move only a few others."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

FREE = -1


def content_names(images: pd.DataFrame) -> pd.Series:
    """A name for each image's group, from the bytes of its first image. Cameras and archives
    count upwards, so that image seldom changes, and a move or an added group changes no name."""
    order = images[["group", "id", "hash"]].assign(digits=images["id"].str.len())
    several = order["group"].duplicated(keep=False)
    firsts = order[several].sort_values(["digits", "id", "hash"]).drop_duplicates("group")
    firsts = pd.concat([firsts, order[~several]])
    contents = firsts["hash"].mask(firsts["hash"] == "", firsts["id"])
    contents = zip(contents.tolist(), contents.groupby(contents).cumcount().tolist(), strict=True)
    names = [f"g{xxh3_64_hexdigest(f'{text} {nth}'.encode())[:12]}" for text, nth in contents]
    return images["group"].map(pd.Series(names, firsts["group"], object))


def stable_parts(
    labels: np.ndarray, names: pd.Series, fixed: np.ndarray, shares: list[float], seed: int
) -> NDArray[np.int64]:
    """Each image's place in `shares`. Images of one name share it, and a `fixed` place stays.

    Each class's groups are put in the order of a seeded hash of their names, and that order is cut
    at the shares. A group of several classes is dealt with its rarest.
    """
    member, distinct = names.factorize()
    hashes = [xxh3_64_hexdigest(name.encode(), seed) for name in distinct.tolist()]
    order = np.argsort(hashes, kind="stable")
    part_of = np.full(len(distinct), FREE)
    part_of[member] = fixed
    classes, class_sizes = np.unique(labels, return_counts=True)
    for label in classes[np.argsort(class_sizes, kind="stable")]:
        sizes = np.bincount(member[labels == label], minlength=len(distinct))
        held = np.bincount(part_of + 1, sizes, len(shares) + 1)[1 : len(shares) + 1]
        lacking = np.maximum(np.multiply(shares, sizes.sum()) - held, 0)
        free = order[(sizes[order] > 0) & (part_of[order] == FREE)]
        for part in range(len(shares) - 1):
            # Every part gets a group of the class, if there are enough for all.
            spare = len(free) - int((held[part + 1 :] == 0).sum())
            wanted = sizes[free].sum() * lacking[part] / max(lacking[part:].sum(), 1e-9)
            taken = _filling(sizes[free], wanted, at_least_one=spare > 0 and not held[part])
            taken = taken[:spare] if spare > 0 else taken
            part_of[free[taken]], free = part, np.delete(free, taken)
        part_of[free] = len(shares) - 1
    return part_of[member]


def _filling(sizes: np.ndarray, wanted: float, at_least_one: bool) -> list[int]:
    """The first groups that fit into `wanted` images. One that is too large is passed over, unless
    taking the smallest of those comes closer in the end."""
    taken = list(range(np.searchsorted(sizes.cumsum(), wanted + 0.5)))
    room, passed = wanted - sizes[taken].sum(), np.arange(len(taken), len(sizes))
    while len(fitting := passed[sizes[passed] < room + 0.5]):
        taken.append(fitting[0])
        room, passed = room - sizes[fitting[0]], passed[passed != fitting[0]]
    if len(passed) and (sizes[passed].min() < 2 * room or (at_least_one and not taken)):
        taken.append(passed[sizes[passed].argmin()])
    return taken
