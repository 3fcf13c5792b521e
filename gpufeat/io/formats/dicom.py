"""DICOM, through pydicom. Only the first frame is read."""

import io
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from gpufeat.errors import install_command
from gpufeat.io.formats.depth import as_rgb
from gpufeat.io.formats.jpeg import END, Jpeg
from gpufeat.io.formats.opened import Bytes, Opened
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.formats.profiles import conversion
from gpufeat.io.limits import ImageError

_GREYS = ("MONOCHROME1", "MONOCHROME2")
_COLOURS = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT")
_PALETTE = "PALETTE COLOR"
USUAL_HEADER_BYTES = 2**15
FRAGMENTS = b"\xe0\x7f\x10\0OB\0\0\xff\xff\xff\xff"
ITEM_TAG, _ITEM = b"\xfe\xff\0\xe0", struct.Struct("<4sI")
NO_MORE_ITEMS = b"\xfe\xff\xdd\xe0\0\0\0\0"


def open_dicom(data: Bytes) -> Opened:
    try:
        import pydicom
    except ImportError as error:
        raise ImageError(f"DICOM needs pydicom: {install_command('dicom')}") from error

    whole = cache(lambda: pydicom.dcmread(io.BytesIO(data)))
    dataset, frame = _lone_frame(data) or (whole(), None)
    if frame is None and "PixelData" not in dataset:
        raise ImageError("the DICOM file holds no image, or is truncated")
    opened = _open_frame(dataset, frame, lambda: _values(whole()))
    return opened._replace(patient=patient_hash(dataset.get("PatientID")))


def _lone_frame(data: Bytes) -> tuple[Any, memoryview] | None:
    """The data set and the frame of a file with one fragment, without pydicom's four copies."""
    from pydicom import dcmread

    if data[-len(NO_MORE_ITEMS) :] != NO_MORE_ITEMS:
        return None
    with suppress(Exception):  # reading the whole file says what is wrong, if anything is
        dataset = dcmread(head := io.BytesIO(data[:USUAL_HEADER_BYTES]), stop_before_pixels=True)
        table = head.tell() + len(FRAGMENTS)
        table_tag, table_size = _ITEM.unpack_from(data, table)
        tag, size = _ITEM.unpack_from(data, item := table + _ITEM.size + table_size)
        frame = memoryview(data)[item + _ITEM.size : -len(NO_MORE_ITEMS)]
        found = data[head.tell() : table], table_tag, tag, size
        if found == (FRAGMENTS, ITEM_TAG, ITEM_TAG, len(frame)):
            return dataset, frame
    return None


def _open_frame(dataset: Any, frame: Bytes | None, values: Callable[[], np.ndarray]) -> Opened:
    """Open the first frame as the data set says to show it. A JPEG's EXIF is ignored."""
    from pydicom import uid

    colours = dataset.PhotometricInterpretation
    profile = (dataset.get("OpticalPathSequence") or [dataset])[0].get("ICCProfile")
    shape = (int(dataset.Rows), int(dataset.Columns))
    if dataset.file_meta.TransferSyntaxUID in uid.JPEGTransferSyntaxes:
        jpeg = Jpeg(frame or _first_frame(dataset))
        profile = profile or jpeg.profile
        # pydicom's JPEG decoders forgive damage, and round colours differently from a JPEG file's.
        if jpeg.bits == 8 and not jpeg.lossless:
            opened = (jpeg.taken_as_rgb() if colours == "RGB" else jpeg).opened(1, profile)
            if colours not in ("MONOCHROME1", _PALETTE):
                return opened
            shape, values = opened.shape, lambda: opened.decode(0)[..., 0]
    return Opened(shape, 1, lambda _: _shown(values(), dataset), 12, conversion(profile))


def _first_frame(dataset: Any) -> bytes:
    from pydicom.encaps import get_frame

    return get_frame(dataset.PixelData, 0, number_of_frames=int(dataset.get("NumberOfFrames") or 1))


def _values(dataset: Any) -> np.ndarray:
    from pydicom import pixels, uid

    if dataset.PixelRepresentation or dataset.BitsAllocated not in (8, 16):
        raise ImageError("only DICOM pixels of 8 to 16 bits without a sign are read")
    if (colours := dataset.PhotometricInterpretation) not in (*_GREYS, *_COLOURS, _PALETTE):
        raise ImageError(f"DICOM pixels in {colours} are not read; export them in RGB")
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = pixels.get_decoder(syntax)
    except NotImplementedError as error:
        raise ImageError(f"{syntax.name} in DICOM is not read; export it uncompressed") from error
    if not decoder.is_available:
        needs = "; ".join(decoder.missing_dependencies)
        raise ImageError(f"{syntax.name} in DICOM needs one of these pydicom plugins: {needs}")
    if not syntax.is_compressed or syntax == uid.RLELossless:
        return pixels.pixel_array(dataset, index=0)

    body, end, after = _first_frame(dataset).rpartition(END)
    if not end or (after.strip(b"\0\xff") and len(after) > 1):
        raise ValueError("its frame has no end marker")
    values = _decoded(body + END, dataset)
    lenient = syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
    if lenient and _reads_past(body.rstrip(b"\xff"), values, dataset):
        raise ValueError("its frame ends early")
    return values


def _reads_past(body: bytes, values: np.ndarray, dataset: Any) -> bool:
    """True if the frame is cut short, so that more bytes change what a plugin fills in."""

    def attempt(data: bytes) -> np.ndarray | None:
        with suppress(RuntimeError, ValueError):
            return _decoded(data + END, dataset)
        return None

    longer = attempt(body + bytes(range(1, 200)))
    if longer is not None:
        return not np.array_equal(longer, values)
    return attempt(body[:-16]) is not None  # a strict plugin objects to both


def _decoded(frame: bytes, dataset: Any) -> np.ndarray:
    from pydicom import pixels
    from pydicom.encaps import encapsulate

    decoder = pixels.get_decoder(dataset.file_meta.TransferSyntaxUID)
    options = pixels.as_pixel_options(dataset, number_of_frames=1, extended_offsets=None)
    return decoder.as_array(encapsulate([frame]), **options)[0]


def _shown(values: np.ndarray, dataset: Any) -> np.ndarray:
    from pydicom import pixels

    if dataset.PhotometricInterpretation == _PALETTE:
        colours = pixels.apply_color_lut(values, dataset)[..., :3]
        if colours.itemsize == 1 and values.max() > 255:  # pydicom would wrap the indices round
            raise ImageError("a DICOM palette of over 256 8-bit colours is not read")
        # The standard warns of 8-bit entries that are stored in words.
        return as_rgb(colours, 8)
    bits = int(dataset.BitsStored)
    rgb = as_rgb(values << max(8 - bits, 0), bits)
    return ~rgb if dataset.PhotometricInterpretation == "MONOCHROME1" else rgb
