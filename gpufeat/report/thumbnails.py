"""Small pictures of a table's images, where the files are still at hand."""

from pathlib import Path
from zipfile import BadZipFile

import simplejpeg

from gpufeat.io.images import scale_bytes
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import Source, content_hash, open_zip

_LONG_SIDE = 320


def thumbnail(path: str, expected_hash: str) -> bytes | None:
    """A JPEG without metadata, or None if the file is gone or is no longer the one described."""
    try:
        data = _source(Path(path)).read()
        if content_hash(data) != expected_hash:
            return None
        return simplejpeg.encode_jpeg(scale_bytes(data, _LONG_SIDE, True).pixels, quality=80)
    except (ImageError, OSError, BadZipFile, KeyError):
        return None


def _source(path: Path) -> Source:
    for parent in path.parents:
        if parent.is_file():
            archive = open_zip(str(parent))
            member = archive.getinfo(path.relative_to(parent).as_posix())
            return Source(str(parent), member.file_size, 0, archive.filelist.index(member))
    return Source.of_file(path)
