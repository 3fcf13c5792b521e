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
from gpufeat.io.containers.zip import Zip, unpack_in_place
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import is_url
from gpufeat.io.sources import Source
from gpufeat.jit import compiled

SPARE_BYTES = 512  # after each file: they show that it has grown, or hold a ZIP member's header

_open: Any = types.ExternalFunction("open", types.intc(types.uintp, types.intc))
_read: Any = types.ExternalFunction(
    "pread", types.intp(types.intc, types.uintp, types.intp, types.int64)
)
_close: Any = types.ExternalFunction("close", types.intc(types.intc))


def read_files(
    files: Sequence[Source], allocate: Callable[[int], NDArray[np.uint8]]
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Read files into one new buffer, and give it with each file's start and stop in it.

    A file is empty there if it cannot be read, or no longer has the size that it was found with.
    """
    stamp_of = cache(lambda path: Source.of_file(path).stamp)
    paths, lengths, _, places, *_ = zip(*files, strict=True)
    names = os.fsencode("\0".join(paths) + "\0")
    offsets, in_zip = np.zeros(len(files), np.int64), np.zeros(len(files), bool)
    if b"://" in names or set(places) != {None}:
        offsets[:] = [_offset(stamp_of, file) for file in files]
        in_zip[:] = [file.member is not None and _is_zip(file.file) for file in files]
    sizes = np.array(lengths)
    bounds = np.append(0, np.cumsum(sizes + SPARE_BYTES))
    buffer, starts = allocate(int(bounds[-1])), bounds[:-1].copy()
    flags = os.O_RDONLY | os.O_CLOEXEC
    counts = _read_all(np.frombuffer(names, np.uint8), flags, offsets, buffer, bounds)
    whole = np.where(offsets > 0, counts >= sizes, counts == sizes) & ~in_zip
    for n in np.flatnonzero(~whole).tolist():
        file, room = files[n], buffer[bounds[n] : bounds[n + 1]]
        skipped = in_zip[n] and counts[n] > 0 and unpack_in_place(room, file.size, file.stamp)
        with suppress(ImageError):
            if skipped:
                starts[n], whole[n] = starts[n] + skipped, True
            elif len(data := file.read()) == file.size:
                room[: file.size], whole[n] = np.frombuffer(data, np.uint8), True
    return buffer, np.column_stack([starts, starts + sizes * whole])


def _offset(stamp_of: Callable[[str], int], file: Source) -> int:
    """Where on disk its bytes, or its header in a ZIP, begin. -1 if it has to be read by itself."""
    if is_url(file.file):
        return -1
    if file.member is None or _is_zip(file.file):
        return file.member or 0
    offset = container_of(file.file).offset(file.member)
    return offset if offset and stamp_of(file.file) == file.stamp else -1


def _is_zip(path: str) -> bool:
    return type(container_of(path)) is Zip


@compiled
def _read_all(
    names: NDArray[np.uint8],
    flags: int,
    offsets: NDArray[np.int64],
    buffer: NDArray[np.uint8],
    bounds: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Fill the buffer between its bounds, and give the bytes read from each file, or -1."""
    counts, at = np.full(len(offsets), -1), 0
    for n, offset in enumerate(offsets):
        descriptor = _open(names[at:].ctypes.data, flags) if offset >= 0 else -1
        if descriptor >= 0:
            room = buffer[bounds[n] : bounds[n + 1]]
            counts[n] = _read(descriptor, room.ctypes.data, len(room), offset)
            _close(descriptor)
        while names[at]:
            at += 1
        at += 1
    return counts
