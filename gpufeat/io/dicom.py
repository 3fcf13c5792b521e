"""DICOM, through pydicom. Only the first frame is read."""

import io
from typing import Any

import numpy as np

from gpufeat.errors import install_command
from gpufeat.io.decode import Opened, as_rgb, open_jpeg
from gpufeat.io.limits import ImageError


def open_dicom(data: bytes) -> Opened:
    try:
        import pydicom
        from pydicom.encaps import get_frame
    except ImportError as error:
        raise ImageError(f"DICOM needs pydicom: {install_command('dicom')}") from error

    dataset = pydicom.dcmread(io.BytesIO(data))
    if "PixelData" not in dataset:
        raise ImageError("the DICOM file holds no image, or is truncated")
    shape = (int(dataset.Rows), int(dataset.Columns))
    if dataset.file_meta.TransferSyntaxUID != pydicom.uid.JPEGBaseline8Bit:
        return Opened(shape, 1, lambda _: _pixels(dataset), 12)

    # pydicom's JPEG decoders forgive damage, and round colours differently from a JPEG file's.
    frames = int(dataset.get("NumberOfFrames") or 1)
    jpeg = open_jpeg(get_frame(dataset.PixelData, 0, number_of_frames=frames))
    if dataset.PhotometricInterpretation.startswith(("YBR", "MONOCHROME2")):
        return jpeg

    def checked(_long_side: int) -> np.ndarray:
        jpeg.decode(0)
        return _pixels(dataset)

    return Opened(jpeg.shape, 1, checked, 12)


def _pixels(dataset: Any) -> np.ndarray:
    from pydicom import pixels

    if dataset.PixelRepresentation or dataset.BitsAllocated not in (8, 16):
        raise ImageError("only DICOM pixels of 8 to 16 bits without a sign are read")
    syntax = dataset.file_meta.TransferSyntaxUID
    if not (decoder := pixels.get_decoder(syntax)).is_available:
        needs = "; ".join(decoder.missing_dependencies)
        raise ImageError(f"{syntax.name} in DICOM needs one of these pydicom plugins: {needs}")
    values = pixels.pixel_array(dataset, index=0)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return as_rgb(pixels.apply_color_lut(values, dataset))
    rgb = as_rgb((values >> max(dataset.BitsStored - 8, 0)).astype(np.uint8))
    return ~rgb if dataset.PhotometricInterpretation == "MONOCHROME1" else rgb
