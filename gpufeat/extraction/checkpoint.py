"""The rows of an unfinished run: one file beside the table, only ever appended to.

After a line that names the file come frames: two lengths, a checksum, JSON, then float64 values.
The first frame describes the run and each other is a block. A torn last frame is dropped.
The rows of a block that a GPU made are under the key "gpu", so that they can be withdrawn.
An Arrow stream has no checksum: of 200 whose end was zeroed, 199 gave wrong rows in silence.
"""

import json
import os
import struct
from collections.abc import Generator, Iterable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import replacing
from gpufeat.run.rows import Block, Row, as_rows

VALUE = np.dtype("<f8")

_GPU = "gpu"
_MAGIC = b"gpufeat checkpoint\n"
_FRAME = struct.Struct("<QQQ")


class Checkpoint:
    def __init__(self, table: Path) -> None:
        self.path = table.with_name(f"{table.name}.checkpoint")
        self._whole_bytes = 0

    def read_notes(self) -> dict[str, Any]:
        """Read the run's description (under "gpufeat"), its "columns" and its "masks"."""
        for notes, _, _ in self._frames():
            return notes
        raise GpufeatError(f"{self.path} is not a checkpoint that gpufeat wrote.")

    def holds_rows(self) -> bool:
        return len(list(islice(self._frames(), 2))) == 2

    def read_blocks(self) -> Iterator[Block]:
        """Yield the blocks that are intact. `appending` then continues after them."""
        for content, values, self._whole_bytes in islice(self._frames(), 1, None):  # noqa: B020
            rows = [Row(*row) for row in (content[_GPU] if isinstance(content, dict) else content)]
            yield Block(as_rows(rows), np.frombuffer(values, VALUE).reshape(len(rows), -1))

    def start_again(self) -> None:
        """Make `appending` begin a new file, and drop the rows that were read."""
        self._whole_bytes = 0

    def withdraw_gpu_rows(self) -> int:
        """Cut the file before the first block that a GPU made, in any run. Gives the rows left."""
        frames = takewhile(lambda frame: _GPU not in frame[0], self._frames())
        sizes = [(len(content), end) for content, _, end in frames]
        os.truncate(self.path, sizes[-1][1])
        return sum(rows for rows, _ in sizes[1:])

    def appending(
        self, blocks: Iterable[Block], notes: dict[str, Any]
    ) -> Generator[Block, None, None]:
        """Append each block to the file, and then yield it."""
        if self._whole_bytes:
            os.truncate(self.path, self._whole_bytes)
        else:
            with replacing(self.path) as partial:
                partial.write_bytes(b"".join([_MAGIC, *_frame(notes, b"")]))
        with self.path.open("ab") as file:
            for block in blocks:
                append(file, block)
                yield block

    def _frames(self) -> Iterator[tuple[Any, bytes, int]]:
        """Each whole frame's JSON and values, and where in the file it ends."""
        with self.path.open("rb") as file:
            size, is_ours = os.fstat(file.fileno()).st_size, file.read(len(_MAGIC)) == _MAGIC
            while is_ours and len(head := file.read(_FRAME.size)) == _FRAME.size:
                text_bytes, value_bytes, checksum = _FRAME.unpack(head)
                if file.tell() + text_bytes + value_bytes > size:
                    return
                text, values = file.read(text_bytes), file.read(value_bytes)
                if _checksum(text, values) != checksum:
                    return
                yield json.loads(text), values, file.tell()


def append(file: BinaryIO, block: Block) -> None:
    rows, values = block.rows.tolist(), np.ascontiguousarray(block.values, VALUE)
    file.writelines(_frame({_GPU: rows} if block.by_gpu else rows, values.ravel().view(np.uint8)))
    file.flush()


def _frame(content: Any, values: Any) -> list[bytes]:
    """A frame's pieces. They are not joined, since copying the values would hold the GIL."""
    text = json.dumps(content).encode()
    return [_FRAME.pack(len(text), len(values), _checksum(text, values)), text, values]


def _checksum(text: bytes, values: bytes) -> int:
    return xxhash.xxh3_64_intdigest(values, seed=xxhash.xxh3_64_intdigest(text))
