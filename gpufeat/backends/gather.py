"""Copying many host images into one buffer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled, intrinsic


def gather(images: Sequence[NDArray[Any]], offsets: Counts, flat: NDArray[np.uint8]) -> None:
    """Copy each image's bytes to its offset. NumPy would wait for the GIL after every image."""
    whole = [np.ascontiguousarray(image) for image in images]
    pieces = np.array([(image.ctypes.data, image.nbytes) for image in whole], np.int64)
    if (offsets + pieces[:, 1] > len(flat)).any():
        raise ValueError("the images do not fit in the buffer")
    _gather(pieces, flat.ctypes.data + offsets)


@intrinsic
def _memcpy(_typing: Any, target: Any, source: Any, size: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        to, start = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, to, start, args[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@compiled
def _gather(pieces: Counts, targets: Counts) -> None:
    for k in range(len(pieces)):
        _memcpy(targets[k], pieces[k, 0], pieces[k, 1])
