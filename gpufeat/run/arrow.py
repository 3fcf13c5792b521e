"""Blocks of rows as parts of an Arrow table."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gpufeat.io.description import IDENTITY_COLUMNS
from gpufeat.io.tables import PART_ROWS
from gpufeat.run.rows import Block, joined

_TYPES = {str: pa.string(), int: pa.int64()}


def table_schema(columns: list[str]) -> pa.Schema:
    identity = [(name, _TYPES[kind]) for name, kind in IDENTITY_COLUMNS.items()]
    return pa.schema(identity + [(name, pa.float64()) for name in columns])


def table_parts(blocks: Iterable[Block], columns: list[str]) -> Iterator[pa.Table]:
    """Arrow is called for thousands of rows at a time: its cost is by the column."""
    schema, waiting, count = table_schema(columns), [], 0
    for block in blocks:
        waiting.append(block)
        if (count := count + len(block.rows)) >= PART_ROWS:
            yield _part(joined(waiting), schema)
            waiting, count = [], 0
    if waiting:
        yield _part(joined(waiting), schema)


def _part(block: Block, schema: pa.Schema) -> pa.Table:
    status = np.array(["ok", "failed"], object)[block.rows.error.astype(bool).astype(int)]
    identity = [
        _column(status if name == "status" else block.rows[name], kind)
        for name, kind in IDENTITY_COLUMNS.items()
    ]
    count, size = len(block.rows), block.values.size
    flat = _array(pa.float64(), size, None, block.values.T.flatten())
    values = [flat.slice(start, count) for start in range(0, size, count)]
    return pa.Table.from_arrays(identity + values, schema=schema)


def _column(cells: np.ndarray, kind: type) -> pa.Array:
    """Built from buffers: `pa.array` imports pandas, 0.3 s that a short run has no use for."""
    is_present = cells != None  # noqa: E711
    present = np.packbits(is_present, bitorder="little")
    filled = np.where(is_present, cells, kind())
    if kind is int:
        return _array(pa.int64(), len(cells), present, filled.astype(np.int64))
    texts = [text.encode(errors="replace") for text in filled]
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    return _array(pa.string(), len(cells), present, ends, b"".join(texts))


def _array(kind: pa.DataType, length: int, *buffers: Any) -> pa.Array:
    wrapped = [None if buffer is None else pa.py_buffer(buffer) for buffer in buffers]
    return pa.Array.from_buffers(kind, length, wrapped)
