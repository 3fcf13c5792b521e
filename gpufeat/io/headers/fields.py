"""Reading from untrusted bytes. A place outside them is never read."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.jit import compiled

Data = NDArray[np.uint8]


@compiled
def number(data: Data, at: int, size: int, big_endian: bool) -> int:
    """The unsigned integer of `size` bytes at `at`, or -1 if it is not within the data."""
    if at < 0 or at + size > len(data):
        return -1
    value = 0
    for k in range(size):
        value = value << 8 | data[at + (k if big_endian else size - 1 - k)]
    return value


@compiled
def holds(data: Data, at: int, text: bytes) -> bool:
    """True if these bytes stand at `at`."""
    same = 0 <= at <= len(data) - len(text)
    for k in range(len(text)):
        same = same and data[at + k] == text[k]
    return same
