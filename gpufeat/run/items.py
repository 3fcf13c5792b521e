"""From a user's files to the items of a run."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from gpufeat.io.description import Description
from gpufeat.io.find import find_images
from gpufeat.io.mask_pairing import listed_masks, pair_masks
from gpufeat.io.paths import absolute
from gpufeat.io.saved_masks import mask_paths
from gpufeat.io.sources import Source
from gpufeat.run.copies import Copies, find_copies
from gpufeat.run.rows import Item
from gpufeat.run.shards import Shard, archive_digest, is_in

REPEATED = "named twice"


@dataclass(frozen=True)
class FoundItems:
    items: list[Item]
    passed_over: Counter[str] = field(default_factory=Counter)
    copies: Copies = field(default_factory=lambda: Copies({}, []))
    shard: Shard | None = None
    shard_of: str | None = None

    def described(self, description: Description) -> Description:
        return replace(description, shard=self.shard, shard_of=self.shard_of)


def find_items(
    inputs: Sequence[str | PathLike[str]],
    masks: str | PathLike[str] | None,
    save_masks: Path | None = None,
    known_copies: Collection[int] = (),
    each_named: bool = False,
    shard: Shard | None = None,
) -> FoundItems:
    """An item for each file. With `each_named`, one for each time that an input names it."""
    place = None if masks is None else Path(absolute(masks))
    found, passed_over, listed = find_images(inputs, place)
    files = _once_each(found, set(map(absolute, inputs if each_named else ())))
    if len(files) < len(found):
        passed_over[REPEATED] = len(found) - len(files)
    images = [image for image in files if is_in(shard, image)]
    copies = find_copies(images, known_copies)

    # A copy is no rival for its original's mask, and it shares the original's saved files.
    distinct = {n: image for n, image in enumerate(images) if n not in copies.originals}
    originals = list(distinct.values())

    def for_all(of_originals: Sequence[Source | str]) -> list:
        by_index = dict(zip(distinct, of_originals, strict=True))
        return [by_index[copies.originals.get(n, n)] for n in range(len(images))]

    given: Sequence[Source | None] = [None] * len(images)
    if place:
        given = for_all(pair_masks(originals, place, others=found))
    elif listed:
        given = listed_masks(images, listed)
    targets = for_all(mask_paths(originals, save_masks)) if save_masks else [None] * len(images)
    items = list(map(Item, images, given, targets))
    return FoundItems(items, passed_over, copies, shard, shard and archive_digest(files))


def _once_each(found: list[Source], spared: Collection[str]) -> list[Source]:
    firsts: dict[Source, int] = {}
    return [
        file
        for n, file in enumerate(found)
        if firsts.setdefault(file, n) == n or file.path in spared
    ]
