"""TIFF, which most cameras' raw files are too."""

import io
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gpufeat.io.formats.jpeg import END, START, Jpeg
from gpufeat.io.formats.opened import Opened
from gpufeat.io.formats.pillow import opened_in_colour, read_header, rgb_of, wide_rgb_of
from gpufeat.io.formats.signatures import RAW, not_read
from gpufeat.io.limits import ImageError

_SUBFILE_TYPE, _OLD_SUBFILE_TYPE, _BITS, _PHOTOMETRIC = 254, 255, 258, 262
_SUB_IFDS, _DNG_VERSION = 330, 50706
_SENSOR_VALUES = {32803, 34892}  # behind a colour filter array, or linear


def open_tiff(data: bytes) -> Opened:
    _check_kind(data)
    return opened_in_colour(_first_page(data), partial(_rgb, data))


def _check_kind(data: bytes) -> None:
    """Refuse raw files, whose preview Pillow would read, and packed samples."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

    file, header = io.BytesIO(data), data[: 16 if b"+" in data[:4] else 8]

    def directory(at: int) -> Any:
        file.seek(at)
        (tags := Directory(header)).load(file)
        return tags

    first = directory(Directory(header).next)
    below = map(directory, np.atleast_1d(first.get(_SUB_IFDS, ())).tolist())
    contents = {tags.get(_PHOTOMETRIC) for tags in (first, *below)}
    if _DNG_VERSION in first or contents & _SENSOR_VALUES:
        raise not_read(RAW)
    bits = tuple(first.get(_BITS, (1,)))
    if 8 < bits[0] < 16 and bits != (12,):
        raise not_read(f"a TIFF of packed {bits[0]}-bit samples")


def _first_page(data: bytes) -> Any:
    """Open the first page that is not marked as a smaller copy of another."""
    image = read_header(data, "TIFF")
    while image.tag_v2.get(_SUBFILE_TYPE, 0) & 1 or image.tag_v2.get(_OLD_SUBFILE_TYPE) == 2:
        try:
            image.seek(image.tell() + 1)
        except (EOFError, SyntaxError) as error:
            raise ImageError(
                "only its preview can be read, as in a camera's raw file; export the photograph"
            ) from error
    return image


def _rgb(data: bytes, image: Any) -> np.ndarray:
    tags = image.tag_v2.named()
    if image.info.get("compression") == "jpeg":
        _check_jpeg_pieces(data, tags)
    if max(tags.get("BitsPerSample", (1,))) <= 8:
        return rgb_of(image)
    if tags.get("PlanarConfiguration") == 2 and len(image.getbands()) > 1:
        raise ImageError("16-bit TIFF in separate planes is not read; save it interleaved")
    pixels = wide_rgb_of(image, data, _stated_bits(tags))
    return ~pixels if tags.get("PhotometricInterpretation") == 0 else pixels


def _stated_bits(tags: Mapping[str, Any]) -> int:
    """The depth that the tags state. A maximum counts only if it is all ones in binary."""
    top = int(np.max(tags.get("MaxSampleValue") or tags.get("SMaxSampleValue") or 0))
    return top.bit_length() if top >= 255 and not top & (top + 1) else max(tags["BitsPerSample"])


def _check_jpeg_pieces(data: bytes, tags: Mapping[str, Any]) -> None:
    """Raise if a strip or tile of JPEG is damaged, which libtiff would fill in silence."""
    piece = "Tile" if "TileOffsets" in tags else "Strip"
    tables = tags.get("JPEGTables", START + END)[:-2]
    for at, size in zip(tags[f"{piece}Offsets"], tags[f"{piece}ByteCounts"], strict=True):
        jpeg = Jpeg(tables + data[at + 2 : at + size])
        jpeg.pixels(colorspace="CMYK" if jpeg.channels == 4 else "RGB")
