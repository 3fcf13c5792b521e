"""DICOM, through pydicom. Only the first frame is read."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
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


def open_dicom(data: Bytes) -> Opened:
    try:
        import pydicom
    except ImportError as error:
        raise ImageError(f"DICOM needs pydicom: {install_command('dicom')}") from error

    dataset = pydicom.dcmread(io.BytesIO(data))
    if "PixelData" not in dataset:
        raise ImageError("the DICOM file holds no image, or is truncated")
    return _open_frame(dataset)._replace(patient=patient_hash(dataset.get("PatientID")))


def _open_frame(dataset: Any) -> Opened:
    """Open the first frame as the data set says to show it. A JPEG's EXIF is ignored."""
    from pydicom import uid

    colours = dataset.PhotometricInterpretation
    profile = (dataset.get("OpticalPathSequence") or [dataset])[0].get("ICCProfile")
    shape = (int(dataset.Rows), int(dataset.Columns))
    values: Callable[[], np.ndarray] = partial(_values, dataset)
    if dataset.file_meta.TransferSyntaxUID in uid.JPEGTransferSyntaxes:
        jpeg = Jpeg(_first_frame(dataset))
        profile = profile or jpeg.profile
        # pydicom's JPEG decoders forgive damage, and round colours differently from a JPEG file's.
        if jpeg.bits == 8 and not jpeg.lossless:
            opened = (jpeg.taken_as_rgb() if colours == "RGB" else jpeg).opened(1, profile)
            if colours not in ("MONOCHROME1", _PALETTE):
                return opened
            shape, values = opened.shape, lambda: opened.decode(0)[..., 0]
    return Opened(shape, 1, lambda _: _shown(values(), dataset), 12, conversion(profile))


def _first_frame(dataset: Any) -> bytes:
    from pydicom.encaps import generate_fragments, get_frame

    _offsets, first, *more = islice(generate_fragments(dataset.PixelData), 3)
    if not more:  # a wrong table of offsets then does no harm, as on a GPU
        return first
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
