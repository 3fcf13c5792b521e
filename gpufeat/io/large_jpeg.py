"""A large JPEG on the host. Clearing fresh memory for it would add a sixth to the decoding."""

from collections import deque

import numpy as np
import simplejpeg

from gpufeat.io.formats.opened import Opened
from gpufeat.io.geometry import displayed_shape, orient
from gpufeat.io.scaling import Pixels, resize

# Below these the allocator reuses memory by itself. Only the pages that are written take any.
_LEAST_BYTES, _BUFFER_BYTES = 4_000_000, 100_000_000

_idle: deque[Pixels] = deque(maxlen=4)


def shrunk_jpeg(opened: Opened, target: tuple[int, int]) -> Pixels | None:
    """Decode a large JPEG into a reused buffer and shrink it. None for any other image."""
    height, width = opened.shape
    fits = _LEAST_BYTES <= 3 * height * width <= _BUFFER_BYTES
    if not (opened.plain and fits and target < opened.shape):
        return None
    try:
        buffer = _idle.pop()
    except IndexError:
        buffer = np.empty(_BUFFER_BYTES, np.uint8)
    try:
        stored = simplejpeg.decode_jpeg(opened.plain, strict=True, buffer=buffer)
        small = resize(stored, displayed_shape(target, opened.orientation))
    except ValueError:  # its reader mends it, or says what is wrong
        return None
    finally:
        _idle.append(buffer)
    return orient(small, opened.orientation)


def free_buffers() -> None:
    _idle.clear()
