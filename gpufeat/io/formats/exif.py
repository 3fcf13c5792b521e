"""EXIF's orientation."""

import struct
from contextlib import suppress
from typing import Any

ORIENTATION_TAG = 0x0112

_WHOLE_NUMBERS = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i"}  # by TIFF's type


def exif_orientation(block: bytes) -> int:
    """Read only the orientation. Pillow would warn of damage to any other tag."""
    while block.startswith(b"Exif\0"):
        block = block[6:]
    # Viewers show the pixels as stored when the block is unreadable.
    with suppress(struct.error, KeyError):
        order = {b"II": "<", b"MM": ">"}[block[:2]]
        (start,) = struct.unpack_from(order + "I", block, 4)
        (count,) = struct.unpack_from(order + "H", block, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(order + "HH", block, at)
            if tag == ORIENTATION_TAG:
                (value,) = struct.unpack_from(order + _WHOLE_NUMBERS[kind], block, at + 8)
                return known_orientation(value)
    return 1


def known_orientation(tag: Any) -> int:
    return int(tag) if tag in range(1, 9) else 1
