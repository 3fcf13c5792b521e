"""From a file's bytes to RGB pixels as a viewer shows them. The format is told by content."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpufeat.io.formats.dicom import open_dicom
from gpufeat.io.formats.heif import open_avif, open_heic
from gpufeat.io.formats.jpeg import open_jpeg
from gpufeat.io.formats.opened import Bytes, Opened
from gpufeat.io.formats.pillow import opened_in_colour, read_header, rgb_of
from gpufeat.io.formats.png import open_png
from gpufeat.io.formats.signatures import READABLE, image_format, not_read
from gpufeat.io.formats.tiff import open_tiff
from gpufeat.io.limits import ImageError

_READERS: dict[str, Callable[[bytes], Opened]] = {
    "PNG": open_png,
    "BMP": lambda data: opened_in_colour(read_header(data, "BMP"), rgb_of),
    "TIFF": open_tiff,
    "WebP": lambda data: opened_in_colour(read_header(data, "WebP"), rgb_of),
    "AVIF": open_avif,
    "HEIC": open_heic,
}


@contextmanager
def decoder_errors(data: Bytes) -> Iterator[str]:
    """Yield the format. Decoders raise all kinds of errors on bad bytes: each means the same."""
    kind = image_format(data)
    if kind is None:
        raise ImageError(f"not a {READABLE} file" if data else "the file is empty")
    try:
        yield kind
    except ImageError:
        raise
    except MemoryError as error:
        raise ImageError("not enough memory to decode it; try fewer workers") from error
    except Exception as error:
        raise ImageError(f"truncated or corrupt {kind}: {str(error).strip()}") from error


def open_image(data: Bytes, kind: str) -> Opened:
    if kind == "JPEG":
        return open_jpeg(data)
    if kind == "DICOM":
        return open_dicom(data)
    if kind not in _READERS:
        raise not_read(kind)
    return _READERS[kind](bytes(data))
