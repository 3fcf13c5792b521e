"""Small synthetic images, and their bytes in every format."""

import io
import os

import cv2
import numpy as np
import pytest
from PIL import Image

from gpufeat.io.images import scale_bytes
from gpufeat.io.sources import Source


def load_pixels(path, size=600, fast_decode=False):
    return scale_bytes(Source.of_file(path).read(), size, fast_decode).pixels


def picture(seed=0, shape=(48, 64)):
    """A dark spot, off centre, on noisy skin."""
    noise = np.random.default_rng(seed).integers(0, 24, (*shape, 3))
    return (np.where(spot(shape)[..., None], (70, 40, 30), (215, 170, 150)) + noise).astype("u1")


def spot(shape=(48, 64)):
    y, x = np.indices(shape)
    return np.hypot(y / shape[0] - 0.45, x / shape[1] - 0.4) < 0.25


def encoded(pixels, kind="PNG", orientation=None, **options):
    if kind == "DICOM":
        return dicom(pixels, **options)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation:
        (exif := Image.Exif())[0x0112] = orientation
        options["exif"] = exif.tobytes()
    file = io.BytesIO()
    if kind == "HEIC":
        pytest.importorskip("pillow_heif").from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **({"lossless": True} | options))
    return file.getvalue()


def below(root, path):
    """A path from `root` on, with slashes on Windows too."""
    return path.removeprefix(f"{root}{os.sep}").removeprefix(f"{root}/").replace(os.sep, "/")


def decoded(data):
    return scale_bytes(data, 0, False).pixels


def encoded_16_bits(pixels, extension):
    return cv2.imencode(extension, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def dicom(pixels, photometric="RGB", bits=8, jpeg=None, rle=False, syntax=None, **elements):
    import pydicom

    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.SOPInstanceUID = "1.2.3"
    dataset.set_pixel_data(pixels, photometric, bits, generate_instance_uid=False)
    if rle:
        dataset.compress(pydicom.uid.RLELossless, generate_instance_uid=False)
    if jpeg:
        dataset.PixelData = pydicom.encaps.encapsulate([jpeg])
        dataset.PhotometricInterpretation = photometric.replace("RGB", "YBR_FULL_422")
        dataset.file_meta.TransferSyntaxUID = syntax or pydicom.uid.JPEGBaseline8Bit
    dataset.update(elements)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def put(path, data):
    """Write bytes, or an array as a PNG, and make the folders on the way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else encoded(data))
    return path


def fill(folder, count, start=0):
    return [put(folder / f"{n:04}.png", picture(n)) for n in range(start, start + count)]
