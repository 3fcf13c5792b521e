"""Writing masks and cleaned images, without ever replacing a person's file.

Each PNG ends in a text chunk with a checksum of the rest and a label of what it was made from.
"""

import os
import struct
import zlib
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from gpufeat.io.atomic import replacing
from gpufeat.io.geometry import resize_mask
from gpufeat.io.ids import canonical_id
from gpufeat.io.limits import decoding_room
from gpufeat.io.sources import Source, without_repeats

_END_BYTES = 12  # a PNG's closing chunk
_KEYWORD = b"tEXtSoftware\0gpufeat "


def saved_stems(images: list[Source]) -> list[str]:
    """Name each image's saved file by its id, in a subfolder if others have that id too."""
    keys = [canonical_id(image.id) for image in images]
    # URLs, and names with "..", become plain paths, so that no subfolder leads outside.
    places = (os.path.splitdrive(os.path.join(os.sep, image.path))[1] for image in images)
    paths = [Path(os.path.normpath(place)).parts for place in places]
    namesakes = defaultdict(list)
    for key, parts in zip(keys, paths, strict=True):
        namesakes[key].append(parts)
    common = {key: len(os.path.commonprefix(some)) for key, some in namesakes.items()}  # noqa: RUF071
    stems = [
        os.path.join(*parts[common[key] :], image.id)
        for image, key, parts in zip(images, keys, paths, strict=True)
    ]
    return without_repeats(stems, str.casefold)  # as most disks do


def save_mask(mask: np.ndarray, shape: tuple[int, int], path: str, label: str) -> None:
    with decoding_room(shape, 2):
        save_png(resize_mask(np.where(mask, np.uint8(255), np.uint8(0)), shape), path, label)


def save_png(pixels: np.ndarray, path: str, label: str) -> None:
    png = cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()
    with replacing(Path(path), sync=False) as partial:
        partial.write_bytes(_signed(png, label))


def saved_label(path: str) -> str | None:
    """A saved file's label. None if there is no file, and "" if it is foreign or edited."""
    try:
        return label_in(Path(path).read_bytes())
    except FileNotFoundError:
        return None


def label_in(data: bytes) -> str:
    before, found, after = data.rpartition(_KEYWORD)
    if not found:
        return ""
    label = after[9 : -4 - _END_BYTES].decode("ascii", "ignore")
    return label if data == _signed(before[:-4] + data[-_END_BYTES:], label) else ""


def _signed(png: bytes, label: str) -> bytes:
    chunk = _KEYWORD + f"{zlib.crc32(png):08x} {label}".encode()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:-_END_BYTES] + framed + png[-_END_BYTES:]
