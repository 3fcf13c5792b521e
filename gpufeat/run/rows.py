"""What goes into a run for each image, and what comes out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xxhash

from gpufeat.io.sources import Source


class InMemory(NamedTuple):
    id: str
    pixels: Any  # a NumPy or uint8 CuPy array, a file's bytes, a PIL image or a `Source`

    @property
    def stem(self) -> str:
        return self.id


class Item(NamedTuple):
    image: Source | InMemory
    mask: Source | np.ndarray | None = None
    save_mask_to: str | None = None
    save_cleaned_to: str | None = None

    @property
    def stamp(self) -> int:
        """A digest of the image's and the mask's paths, sizes and times."""
        image, mask = self.image, self.mask
        if isinstance(image, Source) and mask is None:
            return digest(source_stamp(image))
        return digest(*(source_stamp(file) for file in (image, mask) if isinstance(file, Source)))

    @property
    def file(self) -> Source | None:
        """The image's file, if it has one. A mapping may have given that another id."""
        held = self.image if isinstance(self.image, Source) else self.image.pixels
        return held if isinstance(held, Source) else None


class Row(NamedTuple):
    """An image's columns before the values. Checkpoints store them in order: add at the end."""

    id: str
    path: str | None
    hash: str | None
    error: str | None
    width: int | None
    height: int | None
    # These two are not columns: they tell a rerun what has changed.
    stamp: int = 0
    mask_digest: int = 0
    patient: str | None = None
    fingerprint: str | None = None


ROW = np.dtype([(name, object) for name in Row._fields])
type Rows = Any  # a record array of ROW, with columns such as `rows.error`


class Block(NamedTuple):
    """Consecutive results. An item that gave no sample has NaN values and no mask."""

    rows: Rows  # or from `Engine.stream`, an array of whatever its loader gives
    values: np.ndarray  # (rows, columns) float64
    masks: Sequence[np.ndarray | None] = ()  # only from the engine, and if it keeps them
    on_device: int = 0  # of its files, those that a GPU decoded
    fingerprints: Sequence[str | None] = ()  # until the engine puts them in its rows
    by_gpu: bool = False  # if so, a later `DeviceFault` withdraws these rows
    checked: int = 0  # of a GPU's rows, those that the CPU computed as well
    cleaned: Sequence[np.ndarray | None] = ()  # RGB pixels, where kept as the masks are

    @property
    def failures(self) -> list[Row]:
        return list(map(Row._make, self.rows[self.rows.error.astype(bool)].tolist()))


def as_rows(rows: Sequence[tuple[Any, ...]]) -> Rows:
    return np.array(rows, ROW).view(np.recarray)


def blank_rows(items: Sequence[Item]) -> Rows:
    """Rows with all that is known of the items before they are read."""
    rows = np.empty(len(items), ROW)
    rows["id"] = [item.image.id for item in items]
    rows["path"] = [file.path if (file := item.file) else None for item in items]
    rows["stamp"], rows["mask_digest"] = [item.stamp for item in items], 0
    return rows.view(np.recarray)


def joined_rows(parts: Sequence[Rows]) -> Rows:
    return np.concatenate(parts, dtype=parts[0].dtype).view(type(parts[0]))


def joined(blocks: Sequence[Block]) -> Block:
    return Block(
        joined_rows([block.rows for block in blocks]),
        np.concatenate([block.values for block in blocks]),
        on_device=sum(block.on_device for block in blocks),
        by_gpu=any(block.by_gpu for block in blocks),
        checked=sum(block.checked for block in blocks),
    )


def digest(*texts: str) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(texts).encode(errors="surrogateescape"))


def source_stamp(source: Source) -> str:
    return f"{source.path} {source.size} {source.stamp}"
