"""From a file's bytes to RGB pixels as a viewer shows them. The format is told by content."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from PIL.Image import DecompressionBombError

from gpufeat.io.formats.dicom import open_dicom
from gpufeat.io.formats.heif import open_avif, open_heic
from gpufeat.io.formats.jpeg import open_jpeg
from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import opened_in_colour, read_header, rgb_of
from gpufeat.io.formats.png import open_png
from gpufeat.io.formats.signatures import READABLE, image_format, not_read
from gpufeat.io.formats.tiff import open_tiff
from gpufeat.io.limits import ImageError

_AMPLE_BYTES = 2**30
_READERS: dict[str, Callable[[bytes], Opened]] = {
    "JPEG": open_jpeg,
    "DICOM": open_dicom,
    "PNG": open_png,
    "BMP": lambda data: opened_in_colour(read_header(data, "BMP"), rgb_of),
    "TIFF": open_tiff,
    "WebP": lambda data: opened_in_colour(read_header(data, "WebP"), rgb_of),
    "AVIF": open_avif,
    "HEIC": open_heic,
}


@contextmanager
def decoder_errors(data: bytes) -> Iterator[str]:
    """Yield the format. Decoders raise all kinds of errors on bad bytes: each means the same."""
    kind = image_format(data)
    if kind is None:
        raise ImageError(f"not a {READABLE} file" if data else "the file is empty")
    try:
        yield kind
    except ImageError:
        raise
    except DecompressionBombError as error:  # Pillow has limits for TIFF, WebP and AVIF files
        raise ImageError(
            f"it has more pixels than Pillow reads in a {kind} file; save it as PNG, or smaller"
        ) from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode it; try fewer workers") from error
    except Exception as error:
        cause = str(error).strip()
        if _memory_is_short():  # most decoders report that as they report damage
            raise ImageError(
                f"perhaps not enough memory to decode it ({kind}: {cause}); try fewer workers"
            ) from error
        raise ImageError(f"truncated or corrupt {kind}: {cause}") from error


def _memory_is_short() -> bool:
    try:
        np.empty(_AMPLE_BYTES, np.uint8)  # never written, so it takes only addresses
    except MemoryError:
        return True
    return False


def open_image(data: bytes, kind: str) -> Opened:
    if kind not in _READERS:
        raise not_read(kind)
    return _READERS[kind](data)
