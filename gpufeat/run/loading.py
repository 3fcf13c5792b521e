"""One item's way to the engine. It runs on many threads at once, so it does little in Python."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import xxhash

from gpufeat.io.images import Scaled, on_host, scale_array, scale_bytes
from gpufeat.io.limits import ImageError, file_room
from gpufeat.io.masks import decode_mask, fit_mask
from gpufeat.io.pseudonyms import pseudonym
from gpufeat.io.sources import Source, content_hash
from gpufeat.prepare.scene import Sample
from gpufeat.run.rows import Block, InMemory, Item, Row
from gpufeat.settings import Settings

Loaded: TypeAlias = tuple[Row, Sample | None]
T = TypeVar("T")
R = TypeVar("R")

_READERS = 4  # enough to fill a disk's queue; each may hold a whole file
_FILES_A_TASK = 64


def load_item(item: Item, settings: Settings) -> Loaded:
    """Always a row: one that cannot be described has its reason, and no sample."""
    image, hashed = item.image, None
    try:
        if isinstance(image, Source):
            with file_room(image.size):
                data = image.read()
                hashed = content_hash(data)
                scaled = scale_bytes(data, settings.size, settings.fast_decode)
                del data
        else:
            pixels = on_host(image.pixels)
            hashed = content_hash(np.ascontiguousarray(pixels))
            scaled = scale_array(pixels, settings.size)
    except ImageError as error:
        return Row(image.id, _path(item), hashed, str(error), None, None, item.stamp), None
    return with_mask(item, hashed, scaled)


def with_mask(item: Item, hashed: str, scaled: Scaled) -> Loaded:
    problem, sample, mask_digest = None, None, 0
    try:
        mask, mask_digest = _load_mask(item.mask, scaled)
        sample = Sample(scaled.pixels, mask)
    except ImageError as error:
        problem = str(error)
    height, width = scaled.shape
    facts = width, height, item.stamp, mask_digest, scaled.patient
    return Row(item.image.id, _path(item), hashed, problem, *facts), sample


def fetched(items: Sequence[Item], stays: Callable[[Any], bool] = lambda _: False) -> list[Item]:
    """With device arrays brought to the host. Only the caller's thread knows their stream."""
    return [
        item._replace(image=image._replace(pixels=on_host(image.pixels)))
        if isinstance(image := item.image, InMemory) and not stays(image.pixels)
        else item
        for item in items
    ]


def as_row_of(item: Item, row: Row) -> Row:
    """The row of the same bytes, under this item's name."""
    return row._replace(id=item.image.id, path=_path(item), stamp=item.stamp)


def with_pseudonyms(block: Block[Row]) -> Block[Row]:
    """Done by the process that writes the table, so that the key never has to reach a worker."""
    rows = [r._replace(patient=pseudonym(r.patient)) if r.patient else r for r in block.rows]
    return block._replace(rows=rows)


def _path(item: Item) -> str | None:
    return item.image.path if isinstance(item.image, Source) else None


def on_readers(function: Callable[[T], R], things: Sequence[T]) -> list[R]:
    """`map` for functions that wait for the disk."""
    starts = range(0, len(things), _FILES_A_TASK)
    with ThreadPoolExecutor(_READERS) as pool:
        parts = pool.map(lambda at: list(map(function, things[at : at + _FILES_A_TASK])), starts)
        return [result for part in parts for result in part]


def hash_of(image: Source | InMemory) -> str | None:
    """A row's `hash`. None if the file cannot be read."""
    if isinstance(image, InMemory):
        return content_hash(np.ascontiguousarray(on_host(image.pixels)))
    try:
        return content_hash(image.read())
    except ImageError:
        return None


def mask_digest_of(mask: Source | np.ndarray | None) -> int | None:
    """A row's `mask_digest`. None if the file cannot be read."""
    try:
        return 0 if mask is None else _digest(mask.read() if isinstance(mask, Source) else mask)
    except ImageError:
        return None


def _digest(mask: bytes | np.ndarray) -> int:
    return xxhash.xxh3_64_intdigest(mask if isinstance(mask, bytes) else mask.tobytes())


def _load_mask(mask: Source | np.ndarray | None, image: Scaled) -> tuple[np.ndarray | None, int]:
    if mask is None:
        return None, 0
    try:
        if not isinstance(mask, Source):
            return fit_mask(mask, image), _digest(mask)
        with file_room(mask.size):
            data = mask.read()
            return decode_mask(data, image), _digest(data)
    except ImageError as error:
        name = f" {mask.path}" if isinstance(mask, Source) and mask.file else ""
        raise ImageError(f"mask{name}: {error}") from error
