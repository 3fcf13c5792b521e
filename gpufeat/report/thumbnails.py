"""Small pictures of a table's images, where the files are still at hand."""

import simplejpeg

from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import content_hash
from gpufeat.io.walk import locate

_LONG_SIDE = 320


def thumbnail(path: str, expected_hash: str) -> bytes | None:
    """A JPEG without metadata, or None if the file is gone or is no longer the one described."""
    try:
        data = locate(path).read()
        if content_hash(data) != expected_hash:
            return None
        return simplejpeg.encode_jpeg(scale_bytes(data, _LONG_SIDE, True).pixels, quality=80)
    except ImageError:
        return None
