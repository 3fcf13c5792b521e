"""What goes into a run for each image, and what comes out."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import xxhash

from gpufeat.io.sources import Source

R = TypeVar("R")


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
        """Equal for as long as the files stay where they are, untouched."""
        return digest(*(source_stamp(file) for file in self[:2] if isinstance(file, Source)))


class Row(NamedTuple):
    """Checkpoints store the fields by position, so new ones go last."""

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

    @property
    def status(self) -> str:
        return "ok" if self.error is None else "failed"


class Block(NamedTuple, Generic[R]):
    """Consecutive results. An item that gave no sample has NaN values and no mask."""

    rows: list[R]
    values: np.ndarray  # (rows, columns) float64
    masks: Sequence[np.ndarray | None] = ()  # only from the engine, and if it keeps them
    on_device: int = 0  # of its files, those that a GPU decoded
    fingerprints: Sequence[str | None] = ()  # until the engine puts them in its rows
    by_gpu: bool = False  # if so, a later `DeviceFault` withdraws these rows
    checked: int = 0  # of a GPU's rows, those that the CPU computed as well
    cleaned: Sequence[np.ndarray | None] = ()  # RGB pixels, where kept as the masks are


def joined(blocks: Sequence[Block[R]]) -> Block[R]:
    rows = [row for block in blocks for row in block.rows]
    values = np.concatenate([block.values for block in blocks])
    return Block(
        rows,
        values,
        on_device=sum(block.on_device for block in blocks),
        by_gpu=any(block.by_gpu for block in blocks),
        checked=sum(block.checked for block in blocks),
    )


def digest(*texts: str) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(texts).encode(errors="surrogateescape"))


def source_stamp(source: Source) -> str:
    return f"{source.path} {source.size} {source.stamp}"
