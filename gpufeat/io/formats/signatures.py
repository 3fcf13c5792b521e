"""Telling a file's format by its first bytes."""

import re

from gpufeat.io.formats.opened import Bytes
from gpufeat.io.limits import ImageError

SIGNATURE_BYTES = 132
READABLE = "JPEG, PNG, BMP, TIFF, WebP, AVIF, HEIC or DICOM"
RAW = "a camera's raw file"

_BRANDS = rb"\0\0..ftyp(?:....){0,12}"
# The first match counts: a DICOM's preamble may be a TIFF header, and so is that of Canon's CR2.
_SIGNATURES = {
    "DICOM": rb".{128}DICM",
    "JPEG": rb"\xff\xd8(?:\xff(?!\xf7)|\0+\xff)",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "BMP": rb"BM.{13}\0\0\0",
    RAW: rb"II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|II.\0\0\0HEAP|FUJIFILMCCD|FOVb|\0MRM|....ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF....WEBP",
    "AVIF": _BRANDS + rb"avi[fs]",
    "HEIC": _BRANDS + rb"(?:hei[cxms]|hev[cx]|mif1|msf1)",
    # Known only so that a photograph in one of these gets its failed row.
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "JPEG-LS": rb"\xff\xd8\xff\xf7",
    "JPEG XR": rb"II\xbc\x01",
    "GIF": rb"GIF8[79]a",
    "Photoshop's format": rb"8BPS\0",
    "GIMP's format": rb"gimp xcf ",
    "Netpbm": rb"P[1-6]\s(?:#[^\n]*\n)*\d+\s\d+\s|P7\nWIDTH",
    "OpenEXR": rb"v/1\x01",
    "QOI": rb"qoif\0",
}
_KINDS = list(_SIGNATURES)
_ANY = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL)


def image_format(data: Bytes) -> str | None:
    match = _ANY.match(data, 0, SIGNATURE_BYTES)
    return _KINDS[match.lastindex - 1] if match and match.lastindex else None


def not_read(kind: str) -> ImageError:
    return ImageError(f"{kind} is not read; export the photograph as PNG or JPEG")
