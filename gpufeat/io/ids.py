"""The one id under which an image meets its mask, its label and its group."""

import re
import unicodedata

_READ = "jpg jpeg jpe jfif png bmp tif tiff webp avif heic heif hif dcm dicom"
# A photograph in one of these gets a failed row, and is never passed over.
_NOT_READ = (
    "gif jxl jp2 j2k j2c jpf jpx jls jxr wdp psd xcf ppm pgm pnm tga pcx exr qoi "
    "dng cr2 cr3 crw nef nrw arw srf sr2 raf orf rw2 rwl pef srw x3f mrw 3fr iiq erf kdc dcr"
)
UNREAD_EXTENSIONS = frozenset(_NOT_READ.split())
IMAGE_EXTENSIONS = frozenset(_READ.split()) | UNREAD_EXTENSIONS

_ENDINGS = re.compile(rf"(?<=.)(\.({'|'.join(sorted(IMAGE_EXTENSIONS))})|_downsampled)+$")
_ALREADY_CANONICAL = re.compile(r"[a-z0-9_-]*(?<!_downsampled)")
_SPREADSHEET_GUARD = re.compile(r"^'+(?=\s*[=+\-@])")


def canonical_id(name: str) -> str:
    """A key to join on, in lower case: no folder, image extension or `_downsampled`.

    >>> canonical_id("train/ISIC_0000017_downsampled.JPG")
    'isic_0000017'
    """
    if _ALREADY_CANONICAL.fullmatch(name := name.casefold()):  # as nearly all are
        return name
    name = name.replace("\\", "/").rpartition("/")[2].strip()
    # macOS stores accents decomposed; label files have them composed.
    name = unicodedata.normalize("NFC", name)
    return _ENDINGS.sub("", _SPREADSHEET_GUARD.sub("", name)).strip()


def has_image_extension(name: str) -> bool:
    _, dot, extension = name.rpartition(".")
    return bool(dot) and extension.lower() in IMAGE_EXTENSIONS


def file_id(path: str) -> str:
    """A table's `id`: the file's stem. A DICOM named by its UID keeps its last number."""
    name = path.replace("\\", "/").rpartition("/")[2]
    stem, _, extension = name.rpartition(".")
    return stem if stem and not extension.isdigit() else name
