"""EXIF's orientation."""

from typing import Any

ORIENTATION_TAG = 0x0112


def exif_orientation(block: bytes) -> int:
    from PIL import Image

    exif = Image.Exif()
    try:
        exif.load(block)
        return known_orientation(exif.get(ORIENTATION_TAG))
    except Exception:  # viewers show the pixels as stored when the EXIF block is unreadable
        return 1


def known_orientation(tag: Any) -> int:
    return int(tag) if tag in range(1, 9) else 1
