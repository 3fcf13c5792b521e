"""The one id under which an image meets its mask, its label and its group."""

import re
import unicodedata

IMAGE_EXTENSIONS = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "png", "bmp", "tif", "tiff", "webp", "dcm", "dicom"}
)

_ENDINGS = re.compile(rf"(?<=.)(\.({'|'.join(sorted(IMAGE_EXTENSIONS))})|_downsampled)+$")
_SPREADSHEET_GUARD = re.compile(r"^'+(?=\s*[=+\-@])")


def canonical_id(name: str) -> str:
    """A key to join on, in lower case: no folder, image extension or `_downsampled`.

    >>> canonical_id("train/ISIC_0000017_downsampled.JPG")
    'isic_0000017'
    """
    name = name.replace("\\", "/").rpartition("/")[2].strip()
    # macOS stores accents decomposed; label files have them composed.
    name = unicodedata.normalize("NFC", name.casefold())
    return _ENDINGS.sub("", _SPREADSHEET_GUARD.sub("", name)).strip()


def has_image_extension(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.lower() in IMAGE_EXTENSIONS


def file_id(path: str) -> str:
    """A table's `id`: the file's stem. A DICOM named by its UID keeps its last number."""
    name = path.replace("\\", "/").rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    return stem if stem and not extension.isdigit() else name
