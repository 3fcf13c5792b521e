"""From what a Python caller passes as images and masks to the items of a run."""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io.images import check_array, on_host
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.paths import absolute
from gpufeat.io.sources import Source
from gpufeat.io.walk import locate
from gpufeat.run.items import FoundItems, find_items
from gpufeat.run.rows import InMemory, Item
from gpufeat.run.shards import Shard, archive_digest, is_in

Image: TypeAlias = str | PathLike[str] | np.ndarray
Images: TypeAlias = Image | Iterable[Image]


def items_of(given: Any, masks: Any, each_named: bool = False) -> list[Item]:
    return found_among(given, masks, each_named=each_named).items


def found_among(
    given: Any,
    masks: Any,
    save_masks: Path | None = None,
    known_copies: Collection[int] = (),
    each_named: bool = False,
    shard: Shard | None = None,
) -> FoundItems:
    """Paths are searched as on the command line, unless the masks come in their order."""
    images = listed(given)
    if all(map(_is_path, images)) and (masks is None or _is_path(masks)):
        return find_items(images, masks, save_masks, known_copies, each_named, shard)
    items = one_item_each(images, masks)
    whole = shard and archive_digest(item.image for item in items)
    return FoundItems([i for i in items if is_in(shard, i.image)], shard=shard, shard_of=whole)


def _is_path(thing: Any) -> bool:
    return isinstance(thing, str | PathLike)


def _is_array(thing: Any) -> bool:
    on_device = hasattr(thing, "__cuda_array_interface__") and hasattr(thing, "get")
    return on_device or (isinstance(thing, np.ndarray) and thing.dtype.kind in "biuf")


def listed(images: Any) -> list[Any]:
    if _is_array(images):
        return list(images) if len(images.shape) == 4 else [images]
    if _is_path(images) or isinstance(images, bytes | Mapping) or not isinstance(images, Iterable):
        return [images]
    if getattr(images, "shape", ())[1:] == (1,):
        return list(np.asarray(images)[:, 0])
    if hasattr(images, "columns"):
        raise GpufeatError("Got a DataFrame of several columns. Pass its column of paths.")
    return list(images)


def one_item_each(given_images: Any, masks: Any) -> list[Item]:
    """Item n is file or array n: nothing is searched, passed over or merged."""
    if not (images := listed(given_images)):
        raise GpufeatError("No images were given. Pass at least one path or array.")
    taken = [_taken(image, "image", index) for index, image in enumerate(images)]
    named = [
        image if isinstance(image, Source) else InMemory(str(index), image)
        for index, image in enumerate(taken)
    ]
    if masks is None:
        return list(map(Item, named))
    if _is_path(masks):
        files = [image for image in named if isinstance(image, Source)]
        if len(files) < len(named):
            raise GpufeatError("Arrays have no ids to pair by. Pass a mask for each, in a list.")
        return list(map(Item, files, pair_masks(files, absolute(masks), others=files)))
    if _is_array(masks):
        masks = on_host(masks)
        alone = masks.ndim == 2 or (masks.ndim == 3 and masks.shape[2] <= 4)
        masks = [masks] if alone else masks
    given = [_taken(mask, "mask", index) for index, mask in enumerate(masks)]
    if len(given) != len(named):
        raise GpufeatError(f"Got {len(named)} images and {len(given)} masks. Pass one for each.")
    return list(map(Item, named, given))


def _taken(thing: Any, role: str, index: int) -> Source | np.ndarray:
    if _is_path(thing):
        return locate(absolute(thing))
    if not _is_array(thing):
        raise GpufeatError(
            f"The {role} at index {index} is of type {type(thing).__name__}. "
            "Pass a path, or a NumPy or CuPy array."
        )
    array = thing if role == "image" and thing.dtype == np.uint8 else on_host(thing)
    check_array(array, f"The {role} at index {index}", any_numbers=role == "mask")
    return array
