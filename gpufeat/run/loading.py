"""Reading, decoding and scaling one item on the host. Many threads do this at once."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xxhash
from PIL import Image

from gpufeat.io.images import Scaled, on_host, scale_array, scale_bytes, scale_pillow
from gpufeat.io.limits import ImageError, file_room
from gpufeat.io.masks import decode_mask, fit_mask, fit_pillow_mask
from gpufeat.io.sources import Source, content_hash
from gpufeat.prepare.scene import Sample
from gpufeat.run.rows import InMemory, Item, Row
from gpufeat.settings import Settings


def load_item(item: Item, settings: Settings) -> tuple[Row, Sample | None]:
    """Give an item's row and its scaled pixels. A failed row has its reason, and no sample."""
    held, hashed, scaled, sample = _held(item.image), None, None, None
    problem, mask_digest = None, 0
    try:
        if isinstance(held, Source | bytes):
            with file_room(_size(held)):
                data = _content(held)
                hashed = content_hash(data)
                scaled = scale_bytes(data, settings.size, settings.fast_decode)
                del data
        elif isinstance(held, Image.Image):
            hashed = content_hash(_content(held))
            scaled = scale_pillow(held, settings.size)
        else:
            pixels = on_host(held)
            hashed = content_hash(_content(pixels))
            scaled = scale_array(pixels, settings.size)
        mask, mask_digest = load_mask(item.mask, scaled)
        sample = Sample(scaled.pixels, mask)
    except ImageError as error:
        problem = str(error)
    (height, width), patient = (scaled.shape, scaled.patient) if scaled else ((None, None), None)
    facts = width, height, item.stamp, mask_digest, patient
    return Row(item.image.id, _path(item), hashed, problem, *facts), sample


def fetched(items: Sequence[Item], stays: Callable[[Any], bool] = lambda _: False) -> list[Item]:
    """Copy device arrays to the host. Call it on the user's thread, which knows their stream."""
    return [
        item._replace(image=image._replace(pixels=on_host(image.pixels)))
        if isinstance(image := item.image, InMemory)
        and hasattr(image.pixels, "__cuda_array_interface__")
        and not stays(image.pixels)
        else item
        for item in items
    ]


def as_row_of(item: Item, row: Row) -> Row:
    """Give the row of an identical file this item's id, path and stamp."""
    return row._replace(id=item.image.id, path=_path(item), stamp=item.stamp)


def as_file(image: Source | InMemory) -> Source:
    """A stand-in file for an image in memory, to pair it with a mask or name what is saved."""
    if isinstance(image, Source):
        return image
    folder, name = os.path.split(os.sep + image.id.replace("\\", "/"))
    return Source(os.path.join(folder, ""), 0, 0, key=name or "_")  # noqa: PTH118


def _held(image: Source | InMemory) -> Any:
    return image if isinstance(image, Source) else image.pixels


def _path(item: Item) -> str | None:
    return file.path if (file := item.file) else None


def hash_of(image: Source | InMemory) -> str | None:
    """A row's `hash`. None if the file cannot be read."""
    try:
        return content_hash(_content(_held(image)))
    except ImageError:
        return None


def mask_digest_of(mask: Any) -> int | None:
    """A row's `mask_digest`. None if the file cannot be read."""
    try:
        return 0 if mask is None else _digest(mask)
    except ImageError:
        return None


def _digest(mask: Any) -> int:
    return xxhash.xxh3_64_intdigest(_content(mask))


def _content(held: Any) -> Any:
    """The bytes by which an image or a mask is known again."""
    if isinstance(held, Source | bytes):
        return held.read() if isinstance(held, Source) else held
    if isinstance(held, Image.Image):
        shown_by = (
            held.info.get("exif"),
            held.info.get("icc_profile"),
            bytes(held.getpalette() or ()),
        )
        return b"".join([held.tobytes(), *filter(None, shown_by)])
    return np.ascontiguousarray(on_host(held))


def _size(file: Source | bytes) -> int:
    return file.size if isinstance(file, Source) else len(file)


def load_mask(mask: Any, image: Scaled) -> tuple[np.ndarray | None, int]:
    """The lesion in the scaled image's shape, and the mask's digest."""
    if mask is None:
        return None, 0
    try:
        if not isinstance(mask, Source | bytes):
            fit = fit_pillow_mask if isinstance(mask, Image.Image) else fit_mask
            return fit(mask, image), _digest(mask)
        with file_room(_size(mask)):
            data = _content(mask)
            return decode_mask(data, image), _digest(data)
    except ImageError as error:
        name = f" {mask.path}" if isinstance(mask, Source) and mask.file else ""
        raise ImageError(f"mask{name}: {error}") from error
