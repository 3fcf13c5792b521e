"""From what a Python caller passes as images and masks to the items of a run."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import IO, Any, Protocol

import numpy as np
import PIL.Image

from gpufeat.errors import GpufeatError
from gpufeat.io.find import lists_masks
from gpufeat.io.images import on_host
from gpufeat.io.mask_pairing import missing_mask, pair_masks
from gpufeat.io.paths import absolute
from gpufeat.io.sources import Source
from gpufeat.io.walk import locate
from gpufeat.run.held import from_tensor, is_array, is_one_file, taken
from gpufeat.run.items import FoundItems, find_items, without_missing_masks
from gpufeat.run.loading import as_file
from gpufeat.run.rows import InMemory, Item
from gpufeat.run.shards import Shard, archive_digest, is_in
from gpufeat.settings import Settings


class Tensor(Protocol):
    def __dlpack__(self) -> Any: ...


type Image = str | PathLike[str] | bytes | IO[bytes] | PIL.Image.Image | np.ndarray | Tensor
type Images = Image | Iterable[Image | None] | Mapping[Any, Image | None]


@dataclass(frozen=True)
class Inputs:
    """A caller's images and masks, read once: generators and open files cannot be read again."""

    paths: list[str | PathLike[str]]  # to search as on the command line; none if there are `items`
    masks: str | None  # a folder or container
    items: list[Item]

    @classmethod
    def of(cls, given: Any, masks: Any) -> "Inputs":
        if isinstance(given, Inputs):
            return given
        images = _listed(given)
        folder = absolute(masks) if _is_path(masks) else None
        if isinstance(images, list) and all(map(_is_path, images)) and (folder or masks is None):
            return cls(images, folder, [])
        return cls([], folder, one_item_each(images, masks))

    @cached_property
    def mask_lists(self) -> list[str]:
        """The inputs that are lists with a column of masks."""
        return [absolute(path) for path in self.paths if lists_masks([path])]

    @property
    def has_masks(self) -> bool:
        held = any(item.mask is not None for item in self.items)
        return held or self.masks is not None or bool(self.mask_lists)

    def find(
        self,
        settings: Settings | None = None,
        shard: Shard | None = None,
        known_copies: Collection[int] = (),
        each_named: bool = False,
    ) -> FoundItems:
        if not self.items:
            return find_items(self.paths, self.masks, settings, shard, known_copies, each_named)
        whole = shard and archive_digest(item.image for item in self.items)
        items = [item for item in self.items if is_in(shard, item.image)]
        return FoundItems(without_missing_masks(items, settings), shard=shard, shard_of=whole)


def one_item_each(given_images: Any, masks: Any) -> list[Item]:
    """Make an item of each image, in order, without searching folders or leaving any out."""
    if not (images := _listed(given_images)):
        raise GpufeatError("No images were given. Pass at least one path or array.")
    named: list[Source | InMemory] = []
    for key, image in _keyed(images):
        held = _taken(image, "image", key)
        has_own_name = isinstance(held, Source) and isinstance(images, list)
        named.append(held if has_own_name else InMemory(str(key), held))
    if masks is None:
        return list(map(Item, named))
    if not (_is_path(masks) or isinstance(masks, Mapping)):
        given = [_taken(mask, "mask", index) for index, mask in enumerate(_listed_masks(masks))]
        if len(given) != len(named):
            raise GpufeatError(
                f"Got {len(named)} images and {len(given)} masks. Pass one for each."
            )
        return list(map(Item, named, given))
    if isinstance(images, list) and any(isinstance(image, InMemory) for image in named):
        raise GpufeatError(
            "Images in memory have no ids to pair by. Pass a mask for each, in a list, or pass "
            "the images as a mapping from their ids."
        )
    if isinstance(masks, Mapping):
        by_id = _by_id(masks, "mask")
        return [Item(image, _taken(by_id.get(image.id), "mask", image.id)) for image in named]
    files = list(map(as_file, named))
    photographs = [
        i.pixels for i in named if isinstance(i, InMemory) and isinstance(i.pixels, Source)
    ]
    return list(map(Item, named, pair_masks(files, absolute(masks), files + photographs)))


def _is_path(thing: Any) -> bool:
    return isinstance(thing, str | PathLike)


def _listed(images: Any) -> list[Any] | dict[str, Any]:
    if is_array(images := from_tensor(images, "image")):
        return list(images) if len(images.shape) == 4 else [images]
    if isinstance(images, Mapping):
        return _by_id(images, "image")
    if _is_path(images) or is_one_file(images) or not isinstance(images, Iterable):
        return [images]
    if getattr(images, "shape", ())[1:] == (1,):
        return list(np.asarray(images)[:, 0])
    if hasattr(images, "columns"):
        raise GpufeatError("Got a DataFrame of several columns. Pass its column of paths.")
    return _collected(images, "image")


def _listed_masks(masks: Any) -> Iterable[Any]:
    if is_array(masks := from_tensor(masks, "mask")):
        masks = on_host(masks)
        return [masks] if masks.ndim == 2 or (masks.ndim == 3 and masks.shape[2] <= 4) else masks
    is_one = is_one_file(masks) or not isinstance(masks, Iterable)
    return [masks] if is_one else _collected(masks, "mask")


def _by_id(things: Mapping[Any, Any], role: str) -> dict[str, Any]:
    for text, count in Counter(map(str, things)).most_common(1):
        if count > 1:
            raise GpufeatError(f"{count} keys of the mapping give the id {text}. Make them differ.")
    values = things.values() if isinstance(things, dict) else _collected(things.values(), role)
    return dict(zip(map(str, things), values, strict=True))


def _collected(things: Iterable[Any], role: str) -> list[Any]:
    """List the images. Those of an iterator are copied, since it may reuse its buffer."""
    if isinstance(things, list | tuple) or hasattr(things, "dtype"):
        return list(things)
    read = (t if t is None or _is_path(t) else _taken(t, role, n) for n, t in enumerate(things))
    return [one.copy() if hasattr(one, "copy") and not _is_path(one) else one for one in read]


def _keyed(images: list[Any] | dict[str, Any]) -> Iterable[tuple[int | str, Any]]:
    return images.items() if isinstance(images, dict) else enumerate(images)


def _taken(thing: Any, role: str, key: int | str) -> Any:
    if _is_path(thing):
        return locate(absolute(thing))
    if thing is None and role == "mask":
        return missing_mask("none was given for this image")
    where = f"at index {key}" if isinstance(key, int) else f"with the id {key}"
    return taken(thing, role, f"The {role} {where}")
