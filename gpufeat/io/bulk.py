"""Reading many files in one call. Python would queue for the GIL three times for each."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from gpufeat.io.containers import container_of
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import is_url
from gpufeat.io.sources import Source
from gpufeat.jit import compiled

_open: Any = types.ExternalFunction("open", types.intc(types.uintp, types.intc))
_read: Any = types.ExternalFunction(
    "pread", types.intp(types.intc, types.uintp, types.intp, types.int64)
)
_close: Any = types.ExternalFunction("close", types.intc(types.intc))


def read_into(
    buffer: NDArray[np.uint8], starts: NDArray[np.int64], files: Sequence[Source]
) -> list[bool]:
    """Whether each came whole, in the size that it was found with. Each needs a byte to spare."""
    sizes = np.array([file.size for file in files])
    if (starts + sizes >= len(buffer)).any():
        raise ValueError("the files do not fit in the buffer")
    unchanged = cache(_is_unchanged)
    offsets = [_offset(file, unchanged) for file in files]
    paths = "".join(
        [f"{'' if at is None else file.file}\0" for file, at in zip(files, offsets, strict=True)]
    )
    names = np.frombuffer(os.fsencode(paths), np.uint8)
    places = np.array([at or 0 for at in offsets], np.int64)
    whole = _read_all(names, os.O_RDONLY | os.O_CLOEXEC, places, buffer, starts, sizes).tolist()
    for n, file in enumerate(files):
        if offsets[n] is None:
            with suppress(ImageError):
                if len(data := file.read()) == file.size:
                    buffer.data[starts[n] : starts[n] + file.size], whole[n] = data, True
    return whole


def _offset(file: Source, unchanged: Callable[[str, int], bool]) -> int | None:
    """Where its bytes lie in a file on disk, if they do. Only a whole file begins at 0."""
    if file.problem or is_url(file.file):
        return None
    if file.member is None:
        return 0
    offset = container_of(file.file).offset(file.member)
    return offset if offset and unchanged(file.file, file.stamp) else None


def _is_unchanged(container: str, stamp: int) -> bool:
    return Source.of_file(container).stamp == stamp


@compiled
def _read_all(
    names: NDArray[np.uint8],
    flags: int,
    offsets: NDArray[np.int64],
    buffer: NDArray[np.uint8],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
) -> NDArray[np.bool_]:
    whole, at = np.zeros(len(sizes), np.bool_), 0
    for n, size in enumerate(sizes):
        descriptor = _open(names[at:].ctypes.data, flags)
        if descriptor >= 0:
            asked = size if offsets[n] else size + 1  # a whole file may have grown
            whole[n] = _read(descriptor, buffer[starts[n] :].ctypes.data, asked, offsets[n]) == size
            _close(descriptor)
        while names[at]:
            at += 1
        at += 1
    return whole
