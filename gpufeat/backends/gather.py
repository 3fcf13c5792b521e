"""Copying many host images into one buffer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import carray, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from gpufeat.backends.planes import Counts
from gpufeat.jit import compiled


def gather(images: Sequence[NDArray[Any]], offsets: Counts, flat: NDArray[np.uint8]) -> None:
    """Copy each image's bytes to its offset. NumPy would wait for the GIL after every image."""
    whole = [np.ascontiguousarray(image) for image in images]
    pieces = np.array([(image.ctypes.data, image.nbytes) for image in whole], np.int64)
    if (offsets + pieces[:, 1] > len(flat)).any():
        raise ValueError("the images do not fit in the buffer")
    _gather(pieces, offsets, flat)


@intrinsic
def _pointer(_typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.uint8)(types.int64), generate


@compiled
def _gather(pieces: Counts, offsets: Counts, flat: NDArray[np.uint8]) -> None:
    for k in range(len(pieces)):
        source, target = carray(_pointer(pieces[k, 0]), pieces[k, 1]), flat[offsets[k] :]
        for byte in range(len(source)):
            target[byte] = source[byte]
