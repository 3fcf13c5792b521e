"""What goes into a run for each image, and what comes out."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from gpufeat.io.sources import Source
from gpufeat.io.tables import PART_ROWS, TEXT_COLUMNS

_HEAD_COLUMNS = (*TEXT_COLUMNS, "width", "height")


class InMemory(NamedTuple):
    id: str
    pixels: np.ndarray


class Item(NamedTuple):
    image: Source | InMemory
    mask: Source | np.ndarray | None = None
    save_mask_to: str | None = None

    @property
    def stamp(self) -> int:
        """Equal for as long as the files stay where they are, untouched."""
        return digest(*(source_stamp(file) for file in self[:2] if isinstance(file, Source)))


class Row(NamedTuple):
    id: str
    path: str | None
    hash: str | None
    error: str | None
    width: int | None
    height: int | None
    # Not columns: they tell a rerun what has changed.
    stamp: int
    mask_digest: int

    @property
    def status(self) -> str:
        return "ok" if self.error is None else "failed"


class Block(NamedTuple):
    rows: list[Row]
    values: np.ndarray  # (rows, columns) float64


def digest(*texts: str) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(texts).encode(errors="surrogateescape"))


def source_stamp(source: Source) -> str:
    return f"{source.path} {source.size} {source.stamp}"


def table_schema(columns: list[str]) -> pa.Schema:
    return pa.schema(
        [(name, pa.string() if name in TEXT_COLUMNS else pa.int64()) for name in _HEAD_COLUMNS]
        + [(name, pa.float64()) for name in columns]
    )


def table_parts(rows: Iterable[tuple[Row, np.ndarray]], columns: list[str]) -> Iterator[pa.Table]:
    """Arrow is called for thousands of rows at a time: its cost is by the column."""
    schema = table_schema(columns)
    rows = iter(rows)
    values = np.empty((PART_ROWS, len(columns)))
    while True:
        part: list[Row] = []
        for row, row_values in islice(rows, PART_ROWS):
            values[len(part)] = row_values
            part.append(row)
        if not part:
            return
        heads = [_column([getattr(row, name) for row in part], name) for name in _HEAD_COLUMNS]
        flat = _array(pa.float64(), len(part) * len(columns), None, values[: len(part)].T.flatten())
        tails = [flat.slice(n * len(part), len(part)) for n in range(len(columns))]
        yield pa.Table.from_arrays(heads + tails, schema=schema)


def _column(cells: list[Any], name: str) -> pa.Array:
    """Built from buffers: `pa.array` imports pandas, which takes longer than a short run's work."""
    present = np.packbits([cell is not None for cell in cells], bitorder="little")
    if name not in TEXT_COLUMNS:
        return _array(pa.int64(), len(cells), present, np.array([c or 0 for c in cells], np.int64))
    texts = [(cell or "").encode(errors="replace") for cell in cells]
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    return _array(pa.string(), len(cells), present, ends, b"".join(texts))


def _array(kind: pa.DataType, length: int, *buffers: Any) -> pa.Array:
    wrapped = [None if buffer is None else pa.py_buffer(buffer) for buffer in buffers]
    return pa.Array.from_buffers(kind, length, wrapped)
