"""How large an input may be, and how much memory the threads may spend on decoding."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from gpufeat.errors import GpufeatError

MAX_FILE_BYTES = 512 * 2**20
MAX_FILE_PIXELS = 200_000_000

_DECODING_BYTES = 1_000_000_000
_UNCOUNTED_BYTES = 8_000_000

_released = threading.Condition()
_in_use = 0


class ImageError(GpufeatError):
    """One image cannot be described. It becomes a failed row, and the rest go on."""


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError(f"the file has {size / 2**20:.0f} MB; the limit is {MAX_FILE_BYTES >> 20}")


def decoding_room(shape: tuple[int, int], bytes_per_pixel: int) -> AbstractContextManager[None]:
    """Refuse an image past the limit, and let large ones take turns however many threads run."""
    height, width = shape
    if height * width > MAX_FILE_PIXELS:
        raise ImageError(
            f"{width}×{height} pixels is past the limit of {MAX_FILE_PIXELS // 10**6} megapixels"
        )
    needed = height * width * bytes_per_pixel
    return nullcontext() if needed < _UNCOUNTED_BYTES else _reserved(min(needed, _DECODING_BYTES))


@contextmanager
def _reserved(needed: int) -> Iterator[None]:
    global _in_use
    with _released:
        _released.wait_for(lambda: _in_use + needed <= _DECODING_BYTES)
        _in_use += needed
    try:
        yield
    finally:
        with _released:
            _in_use -= needed
            _released.notify_all()
