"""Reading many files in one call. Python would queue for the GIL three times for each."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from gpufeat.io.limits import ImageError
from gpufeat.io.sources import Source
from gpufeat.jit import compiled

_open: Any = types.ExternalFunction("open", types.intc(types.uintp, types.intc))
_read: Any = types.ExternalFunction("read", types.intp(types.intc, types.uintp, types.intp))
_close: Any = types.ExternalFunction("close", types.intc(types.intc))


def read_into(
    buffer: NDArray[np.uint8], starts: NDArray[np.int64], files: Sequence[Source]
) -> list[bool]:
    """Whether each came whole, in the size that it was found with. Each needs a byte to spare."""
    sizes = np.array([file.size for file in files])
    if (starts + sizes >= len(buffer)).any():
        raise ValueError("the files do not fit in the buffer")
    paths = "".join([f"{file.file if file.member is None else ''}\0" for file in files])
    names = np.frombuffer(os.fsencode(paths), np.uint8)
    whole = _read_all(names, os.O_RDONLY | os.O_CLOEXEC, buffer, starts, sizes).tolist()
    for n, file in enumerate(files):
        if file.member is not None:
            with suppress(ImageError):
                if len(data := file.read()) == file.size:
                    buffer.data[starts[n] : starts[n] + file.size], whole[n] = data, True
    return whole


@compiled
def _read_all(
    names: NDArray[np.uint8],
    flags: int,
    buffer: NDArray[np.uint8],
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
) -> NDArray[np.bool_]:
    whole, at = np.zeros(len(sizes), np.bool_), 0
    for n, size in enumerate(sizes):
        descriptor = _open(names[at:].ctypes.data, flags)
        if descriptor >= 0:
            whole[n] = _read(descriptor, buffer[starts[n] :].ctypes.data, size + 1) == size
            _close(descriptor)
        while names[at]:
            at += 1
        at += 1
    return whole
