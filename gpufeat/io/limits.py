"""How large an input may be, and how much memory the threads may spend on decoding."""

import math
from contextlib import AbstractContextManager, nullcontext

from gpufeat.errors import GpufeatError
from gpufeat.io.parallel import Room

MAX_FILE_BYTES = 512 * 2**20
MAX_FILE_PIXELS = 200_000_000

_UNCOUNTED_BYTES = 8_000_000


class ImageError(GpufeatError):
    """One image cannot be described. It becomes a failed row, and the rest go on."""


class _Memory(Room):
    """Large jobs take turns within a number of bytes, however many threads run."""

    largest = math.inf

    def reserved(self, size: int) -> AbstractContextManager[None]:
        if size > self.largest:
            raise ImageError("too large for a worker process")
        return nullcontext() if size < _UNCOUNTED_BYTES else self.taken(size)


_files, _pixels = _Memory(300_000_000), _Memory(1_200_000_000)


def hand_back_large_images(scaled: bool) -> None:
    """Make this worker process refuse large images, which its parent then describes."""
    _files.largest = 80_000_000
    _pixels.largest = 300_000_000 if scaled else 12_000_000  # describing takes ten times as much


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImageError(
            f"its {size:,} bytes are past the limit of {MAX_FILE_BYTES >> 20} MB for a file"
        )


def file_room(size: int) -> AbstractContextManager[None]:
    """Memory for a file's bytes. Take it before `decoding_room`, never inside."""
    return _files.reserved(size)


def decoding_room(shape: tuple[int, int], bytes_per_pixel: int) -> AbstractContextManager[None]:
    """Memory for an image's pixels, or ImageError if it is past the limit."""
    height, width = shape
    if height * width > MAX_FILE_PIXELS:
        raise ImageError(
            f"{width}×{height} pixels is past the limit of {MAX_FILE_PIXELS // 10**6} megapixels"
        )
    return _pixels.reserved(height * width * bytes_per_pixel)
