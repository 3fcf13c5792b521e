"""From the colours of an embedded ICC profile to sRGB, by Little CMS."""

import io
import struct
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gpufeat.io.formats.opened import Conversion, unchanged
from gpufeat.io.limits import ImageError

_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}
# Copies of sRGB round its numbers differently, which shows only in the purest colours.
_PROBED_LEVELS = np.arange(48, 256, 28, dtype=np.uint8)
_SRGB_TOLERANCE = 2

# ITU-T H.273's code points. Viewers show unspecified and video colours as sRGB.
_SRGB_PRIMARIES, _SRGB_CURVES = (0, 1, 2, 5, 6), (0, 1, 2, 4, 6, 13, 14, 15)
_WIDE_PRIMARIES = {  # red, green and blue in XYZ under D50: BT.2020 and Display P3
    9: ((0.67348, 0.27904, -0.00193), (0.16567, 0.67534, 0.02998), (0.12505, 0.04561, 0.79684)),
    12: ((0.51512, 0.24119, -0.00105), (0.29198, 0.69224, 0.04188), (0.15710, 0.06657, 0.78407)),
}


@lru_cache(maxsize=32)
def conversion(profile: bytes | None, inks: bool = False) -> Conversion:
    """A function from a profile's colours to sRGB. It is `unchanged` if none is needed."""
    if not profile:
        return unchanged
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES.get(profile[16:20])
        if mode is None or inks != (mode == "CMYK"):
            return unchanged
        build = partial(
            ImageCms.buildTransform, source, ImageCms.createProfile("sRGB"), mode, "RGB"
        )
        as_viewed = partial(_converted, build(flags=ImageCms.Flags.NOCACHE))
        # ICC's own sRGB profiles have a raised black, or a perceptual table for printing.
        measured = build(
            ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise ImageError(
            f"its colour profile is damaged ({error}), so its colours are unknown"
        ) from error
    return unchanged if not inks and _changes_nothing(measured) else as_viewed


@lru_cache
def profile_of_code_points(primaries: int, curve: int) -> bytes | None:
    """The ICC profile for a colour space that AVIF, HEIC or PNG names by its numbers."""
    if curve not in _SRGB_CURVES or primaries not in (*_SRGB_PRIMARIES, *_WIDE_PRIMARIES):
        raise ImageError(
            f"its colour space is HDR or unusual (primaries {primaries}, transfer {curve}); "
            "export it in sRGB"
        )
    if primaries in _SRGB_PRIMARIES:
        return None
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), _WIDE_PRIMARIES[primaries], strict=True):
        (at,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, at + 8, *(round(value * 2**16) for value in xyz))
    return bytes(profile)


def _changes_nothing(transform: Any) -> bool:
    """True if the transform barely moves any probed colour. A profile's name can mislead."""
    grey = transform.input_mode == "L"
    channels = [_PROBED_LEVELS] * 3
    probe = np.stack(channels if grey else np.meshgrid(*channels), axis=-1).reshape(1, -1, 3)
    return bool(np.abs(_converted(transform, probe) - probe.astype(int)).max() <= _SRGB_TOLERANCE)


def _converted(transform: Any, pixels: np.ndarray) -> np.ndarray:
    from PIL import Image

    samples = pixels[..., :1] if transform.input_mode == "L" else pixels
    if samples is not pixels and (samples != pixels).any():  # a grey profile, left on colours
        return pixels
    image = Image.frombytes(transform.input_mode, pixels.shape[1::-1], samples.tobytes())
    return np.array(transform.apply(image))
