"""Images that reach a GPU as they are, to be decoded and scaled there.

Like an array of scaled pixels, each has a `shape` of (height, width, 3).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True)
class Encoded:
    """Points to one of the JPEG streams in a buffer, which travel to the device together."""

    buffer: NDArray[np.uint8]
    headers: NDArray[Any]  # of all those streams, as `io/headers/jpeg.py` reads them
    index: int
    shape: tuple[int, int, int]
    kind: tuple[Any, ...]  # equal for streams that take the same way through the kernels
    weight: int  # the pixels that would take as much of the device's memory
    irregular: bool = False  # set by the backend, whose pixels for it then mean nothing

    @property
    def orientation(self) -> int:
        return int(self.headers["orientation"][self.index])

    @property
    def stream(self) -> NDArray[np.uint8]:
        return self.buffer[self.headers["start"][self.index] : self.headers["stop"][self.index]]


class Resident(NamedTuple):
    """A uint8 array on the device: grey or RGB, with or without alpha."""

    shape: tuple[int, int, int]
    array: Any
    orientation: int = 1


Uploadable = NDArray[np.uint8] | Encoded | Resident
