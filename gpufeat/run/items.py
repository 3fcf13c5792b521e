"""From a user's files to the items of a run."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from gpufeat.io.description import Description
from gpufeat.io.find import find_images
from gpufeat.io.limits import ImageError
from gpufeat.io.mask_pairing import is_missing, listed_masks, pair_masks
from gpufeat.io.parallel import on_readers
from gpufeat.io.paths import absolute
from gpufeat.io.saved_masks import label_in
from gpufeat.io.sources import Source
from gpufeat.run.copies import Copies, find_copies
from gpufeat.run.rows import Item
from gpufeat.run.saving import origin
from gpufeat.run.shards import Shard, archive_digest, is_in
from gpufeat.settings import Settings

REPEATED = "named twice"


@dataclass(frozen=True)
class FoundItems:
    items: list[Item]
    passed_over: Counter[str] = field(default_factory=Counter)
    copies: Copies = field(default_factory=lambda: Copies({}, []))
    shard: Shard | None = None
    shard_of: str | None = None
    stray_masks: Sequence[Source] = ()  # named for no image

    @property
    def notice(self) -> str | None:
        """A warning about masks that are named for no image, as after a typing error."""
        if not self.stray_masks:
            return None
        count, first = len(self.stray_masks), self.stray_masks[0].path
        return f"No image has the id of {count:,} of the masks, such as {first}. They are not used."

    def described(self, description: Description) -> Description:
        return replace(description, shard=self.shard, shard_of=self.shard_of)


def find_items(
    inputs: Sequence[str | PathLike[str]],
    masks: str | PathLike[str] | None,
    settings: Settings | None = None,
    shard: Shard | None = None,
    known_copies: Collection[int] = (),
    each_named: bool = False,
) -> FoundItems:
    """Find the images and their masks. With `each_named`, a file named twice counts twice."""
    place = None if masks is None else Path(absolute(masks))
    found, passed_over, listed = find_images(inputs, place)
    files = _once_each(found, set(map(absolute, inputs if each_named else ())))
    if len(files) < len(found):
        passed_over[REPEATED] = len(found) - len(files)
    images = [image for image in files if is_in(shard, image)] if shard else files
    copies = find_copies(images, known_copies)

    given: Sequence[Source | None] = [None] * len(images)
    strays: list[Source] = []
    if place:  # a copy is no rival for its original's mask
        distinct = {n: image for n, image in enumerate(images) if n not in copies.originals}
        wanted = strays if settings and settings.segment_missing else None
        paired = pair_masks(list(distinct.values()), place, found, wanted)
        by_index = dict(zip(distinct, paired, strict=True))
        given = [by_index[copies.originals.get(n, n)] for n in range(len(images))]
    elif listed:
        given = listed_masks(images, listed)
    items = without_missing_masks(list(map(Item, images, given)), settings)
    return FoundItems(items, passed_over, copies, shard, shard and archive_digest(files), strays)


def without_missing_masks(items: list[Item], settings: Settings | None) -> list[Item]:
    """With `segment_missing`, an image goes to the segmenter if it has no mask, or only one that
    this segmenter saved and nobody has edited."""
    if not (settings and settings.segment_missing):
        return items
    automatic = f"-{origin(settings, from_given_mask=False)}"

    def resolved(item: Item) -> Item:
        with suppress(ImageError):  # the row then fails, and says why
            if isinstance(mask := item.mask, Source) and (
                is_missing(mask) or label_in(mask.read()).endswith(automatic)
            ):
                return item._replace(mask=None)
        return item

    return on_readers(resolved, items)


def _once_each(found: list[Source], spared: Collection[str]) -> list[Source]:
    firsts: dict[Source, int] = {}
    return [
        file
        for n, file in enumerate(found)
        if firsts.setdefault(file, n) == n or file.path in spared
    ]
