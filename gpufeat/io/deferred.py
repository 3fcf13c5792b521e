"""Images that reach a GPU as they are, to be decoded and scaled there.

Like an array of scaled pixels, each has a `shape` of (height, width, 3).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufeat.io.baseline import Baseline


@dataclass(slots=True)
class Encoded:
    """A JPEG stream, which is `buffer[start:stop]`. Neighbours in one buffer travel together."""

    shape: tuple[int, int, int]
    orientation: int
    header: Baseline
    buffer: NDArray[np.uint8]
    start: int
    stop: int
    irregular: bool = False  # set by the backend, whose pixels for it then mean nothing


class Resident(NamedTuple):
    """A uint8 array on the device: grey or RGB, with or without alpha."""

    shape: tuple[int, int, int]
    array: Any


Uploadable = NDArray[np.uint8] | Encoded | Resident
