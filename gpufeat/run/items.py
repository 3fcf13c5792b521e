"""From a user's inputs to the items of a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeVar

from gpufeat.io.find import find_images
from gpufeat.io.ids import canonical_id
from gpufeat.io.limits import ImageError
from gpufeat.io.mask_pairing import listed_masks, pair_masks
from gpufeat.io.paths import absolute
from gpufeat.io.saved_masks import mask_paths
from gpufeat.io.sources import Source, content_hash
from gpufeat.run.rows import Item, digest, source_stamp

COPIES = "copies"

_READERS = 4  # enough to fill a disk's queue; each may hold a whole file
_FILES_A_TASK = 64

T = TypeVar("T")
R = TypeVar("R")


class FoundItems(NamedTuple):
    items: list[Item]
    passed_over: Counter[str]
    copies: dict[int, str]  # each copy's path, by a digest that spares a rerun the comparison


def find_items(
    inputs: Sequence[str | PathLike[str]],
    masks: Path | None,
    save_masks: Path | None = None,
    known_copies: Collection[int] = (),
    each_named: bool = False,
) -> FoundItems:
    """With `each_named`, a file that is itself one of the inputs is never taken for a copy."""
    found, passed_over, listed = find_images(inputs, masks)
    spared = set(map(absolute, inputs if each_named else ()))
    images, copies = _without_copies(found, known_copies, spared)
    if len(images) < len(found):
        passed_over[COPIES] = len(found) - len(images)
    given: Iterable[Source | None] = repeat(None)
    if masks or listed:
        given = pair_masks(images, masks, others=found) if masks else listed_masks(images, listed)
    targets = mask_paths(images, save_masks) if save_masks else repeat(None)
    return FoundItems(list(map(Item, images, given, targets)), passed_over, copies)


def on_readers(function: Callable[[T], R], things: Sequence[T]) -> list[R]:
    """`map` for functions that wait for the disk."""
    starts = range(0, len(things), _FILES_A_TASK)
    with ThreadPoolExecutor(_READERS) as pool:
        parts = pool.map(lambda at: list(map(function, things[at : at + _FILES_A_TASK])), starts)
        return [result for part in parts for result in part]


def hash_of(source: Source) -> str | None:
    try:
        return content_hash(source.read())
    except ImageError:
        return None


def _without_copies(
    images: list[Source], known: Collection[int], spared: Collection[str]
) -> tuple[list[Source], dict[int, str]]:
    """Of files with one id and the same bytes, the first stays."""

    def pair(first: int, copy: int) -> int:
        return digest(source_stamp(images[first]), source_stamp(images[copy]))

    originals: dict[int, int] = {}  # by each copy's index
    doubtful = []
    for first, *others in _lookalikes(images):
        originals |= {index: first for index in others if pair(first, index) in known}
        if unknown := [index for index in others if index not in originals]:
            doubtful += [first, *unknown]
    firsts: dict[tuple[str, str], int] = {}
    hashes = on_readers(hash_of, [images[index] for index in doubtful])
    for index, hashed in zip(doubtful, hashes, strict=True):
        key = (canonical_id(images[index].id), hashed or images[index].path)
        if firsts.setdefault(key, index) != index:
            originals[index] = firsts[key]
    originals = {n: first for n, first in originals.items() if images[n].path not in spared}
    copies = {pair(first, index): images[index].path for index, first in originals.items()}
    return [image for index, image in enumerate(images) if index not in originals], copies


def _lookalikes(images: list[Source]) -> Iterable[list[int]]:
    """Groups with one id and one size: no other file needs to be read."""
    keys = [digest(canonical_id(image.id), str(image.size)) for image in images]
    counts = Counter(keys)
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        if counts[key] > 1:
            groups[key].append(index)
    return groups.values()
