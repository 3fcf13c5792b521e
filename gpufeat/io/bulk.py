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

_ALONE, _WHOLE_FILE, _AS_STORED, _ZIPPED = range(4)  # the ways in which a file is read


def read_files(
    files: Sequence[Source], allocate: Callable[[int], NDArray[np.uint8]]
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
    """Read files into one new buffer, and give it with each file's start and stop in it.

    A file is empty there if it cannot be read, or no longer has the size that it was found with.
    """
    way_in = cache(_way_in)
    ways = np.array(
        [
            _WHOLE_FILE if f.member is None and not is_url(f.file) else way_in(f.file)(f)
            for f in files
        ]
    )
    sizes = np.array([file.size for file in files])
    offsets = np.where(ways == _ALONE, -1, [file.member or 0 for file in files])
    bounds = np.cumsum(np.append(0, sizes + SPARE_BYTES))
    buffer, starts = allocate(int(bounds[-1])), bounds[:-1].copy()
    names = np.frombuffer(os.fsencode("\0".join([file.file for file in files]) + "\0"), np.uint8)
    counts = _read_all(names, os.O_RDONLY | os.O_CLOEXEC, offsets, buffer, bounds)
    whole = np.where(ways == _AS_STORED, counts >= sizes, (ways == _WHOLE_FILE) & (counts == sizes))
    for n in np.flatnonzero(~whole).tolist():
        file, room = files[n], buffer[bounds[n] : bounds[n + 1]]
        if ways[n] == _ZIPPED and (skipped := unpack_in_place(room, file.size, file.stamp)):
            starts[n], whole[n] = starts[n] + skipped, True
            continue
        with suppress(ImageError):
            if len(data := file.read()) == file.size:
                room[: file.size], whole[n] = np.frombuffer(data, np.uint8), True
    return buffer, starts, starts + sizes * whole


def _way_in(path: str) -> Callable[[Source], int]:
    """How to read each member of a container. A tar's or an HDF5 file's place is its offset."""
    if is_url(path) or isinstance(container := container_of(path), Zip):
        return lambda _: _ALONE if is_url(path) else _ZIPPED
    stamp = Source.of_file(path).stamp
    return lambda f: _AS_STORED if f.stamp == stamp and container.offset(f.member) else _ALONE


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
