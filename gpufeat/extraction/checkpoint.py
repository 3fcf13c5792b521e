"""The rows of an unfinished run: one file beside the table, only ever appended to.

After a line that names the file come frames: two lengths, a checksum, JSON, then float64 values.
The first frame describes the run and each other is a block. A torn last frame is dropped.
The rows of a block that a GPU made are under the key "gpu", so that they can be withdrawn.
"""

import json
import os
import struct
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import replacing
from gpufeat.run.rows import Block, Row

VALUE = np.dtype("<f8")

_GPU = "gpu"
_MAGIC = b"gpufeat checkpoint\n"
_FRAME = struct.Struct("<QQQ")


class Checkpoint:
    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f"{table.name}.checkpoint")
        self._whole_bytes = 0

    def read_notes(self) -> dict[str, Any]:
        """The description under "gpufeat", the "columns" and the folder of "masks"."""
        with self.path.open("rb") as file:
            first = next(_frames(file), None) if file.read(len(_MAGIC)) == _MAGIC else None
        if first is None:
            raise GpufeatError(f"{self.path} is not a checkpoint that gpufeat wrote.")
        return first[0]

    def holds_rows(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(len(_MAGIC))
            return len(list(islice(_frames(file), 2))) == 2

    def read_rows(self) -> Iterator[tuple[Row, int]]:
        """Each row, and where in the file its values are. `append` then goes on after them."""
        with self.path.open("rb") as file:
            file.seek(len(_MAGIC))
            frames = _frames(file)
            row_bytes = len(next(frames)[0]["columns"]) * VALUE.itemsize
            self._whole_bytes = file.tell()
            for content, start in frames:
                rows = content[_GPU] if isinstance(content, dict) else content
                self._whole_bytes = file.tell()
                yield from ((Row(*row), start + n * row_bytes) for n, row in enumerate(rows))

    def start_again(self) -> None:
        """The rows that were read are not to be kept."""
        self._whole_bytes = 0

    def withdraw_gpu_rows(self) -> int:
        """Cut the file before the first block that a GPU made, in any run. Gives its new size."""
        with self.path.open("r+b") as file:
            file.seek(len(_MAGIC))
            size = len(_MAGIC)
            for _ in takewhile(lambda frame: _GPU not in frame[0], _frames(file)):
                size = file.tell()
            return file.truncate(size)

    def open_to_append(self, notes: dict[str, Any]) -> BinaryIO:
        if self._whole_bytes:
            os.truncate(self.path, self._whole_bytes)
        else:
            with replacing(self.path) as partial:
                partial.write_bytes(_MAGIC + _frame(notes, b""))
        return self.path.open("ab")


def append(file: BinaryIO, block: Block[Row]) -> None:
    content = {_GPU: block.rows} if block.by_gpu else block.rows
    file.write(_frame(content, block.values.astype(VALUE, copy=False).tobytes()))
    file.flush()


def _frame(content: Any, values: bytes) -> bytes:
    text = json.dumps(content).encode()
    return _FRAME.pack(len(text), len(values), _checksum(text, values)) + text + values


def _frames(file: BinaryIO) -> Iterator[tuple[Any, int]]:
    size = os.fstat(file.fileno()).st_size
    while len(head := file.read(_FRAME.size)) == _FRAME.size:
        text_bytes, value_bytes, checksum = _FRAME.unpack(head)
        if file.tell() + text_bytes + value_bytes > size:
            return
        text = file.read(text_bytes)
        if _checksum(text, file.read(value_bytes)) != checksum:
            return
        yield json.loads(text), file.tell() - value_bytes


def _checksum(text: bytes, values: bytes) -> int:
    return xxhash.xxh3_64_intdigest(values, seed=xxhash.xxh3_64_intdigest(text))
