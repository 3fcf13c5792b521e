"""JPEG, by libjpeg-turbo in strict mode, once the harmless quirks of a header are mended."""

import re
import struct
from typing import Any

import numpy as np
import simplejpeg

from gpufeat.io.formats.exif import exif_orientation
from gpufeat.io.formats.opened import Bytes, Opened, unchanged
from gpufeat.io.formats.pillow import rgb_of
from gpufeat.io.formats.profiles import conversion
from gpufeat.io.geometry import displayed_shape, orient
from gpufeat.io.limits import ImageError

Segment = tuple[int, int, int]  # its marker, where its 0xFF is, and where it ends

START, END = b"\xff\xd8", b"\xff\xd9"

_DQT, _SOS, _APP0, _APP1, _APP2, _APP14 = 0xDB, 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL = (0xC0, 0xC1, 0xC9)
_NAMES = {_APP0: b"JFIF\0", _APP1: b"Exif\0", _APP2: b"ICC_PROFILE\0", _APP14: b"Adobe"}
_FRAME = struct.Struct(">xB2xBHHB")
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_WHOLE_SPECTRUM = b"\0\x3f\0"
_ADOBE_RGB = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


def segments(data: Bytes) -> list[Segment]:
    """The header, up to and with the first scan's. Padding between segments is stepped over."""
    found: list[Segment] = []
    at, marker = 2, 0
    while marker != _SOS:
        match = _MARKER.search(data, at)
        if not match or match[0] in (START, END) or (start := match.start()) + 4 > len(data):
            raise ValueError("its header is incomplete")
        # No decoder could tell that these were pushed out of the table by stray bytes.
        if start > at and marker == _DQT and bytes(data[at:start]).strip(b"\0\xff"):
            raise ValueError("a quantisation table is too long")
        marker, at = data[start + 1], start + 2 + max(data[start + 2] << 8 | data[start + 3], 2)
        found.append((marker, start, at))
    return found


class Jpeg:
    """A stream whose header has been read. `plain` is the same stream without quirks."""

    def __init__(self, data: Bytes) -> None:
        header = segments(data)
        self._notes: dict[int, list[bytes]] = {}
        frame = None
        for marker, start, end in header:
            if (name := _NAMES.get(marker)) and data[start + 4 : start + 4 + len(name)] == name:
                self._notes.setdefault(marker, []).append(bytes(data[start + 4 + len(name) : end]))
            elif marker in _FRAMES and frame is None:
                frame = start
        if frame is None:
            raise ValueError("it has no frame header")
        process, self.bits, height, width, self.channels = _FRAME.unpack_from(data, frame)
        self.shape = (height, width)
        self.sequential, self.lossless = process in _SEQUENTIAL, process & 3 == 3
        self._sampling = bytes(data[frame + 11 : frame + 10 + 3 * self.channels : 3])
        self.plain = self._mended(data, header)

    @property
    def orientation(self) -> int:
        return exif_orientation(self._notes[_APP1][0][1:]) if _APP1 in self._notes else 1

    @property
    def profile(self) -> bytes:
        """The ICC profile, joined from its pieces. Of two with one number, the first counts."""
        pieces = {piece[:1]: piece[2:] for piece in reversed(self._notes.get(_APP2, ()))}
        return b"".join(pieces[number] for number in sorted(pieces))

    def taken_as_rgb(self) -> "Jpeg":
        """Mark the stream as RGB, as its DICOM file says, unless it states its own colours."""
        subsampled = len(set(self._sampling)) > 1
        if _APP0 in self._notes or _APP14 in self._notes or subsampled:
            return self
        return Jpeg(START + _ADOBE_RGB + self.plain[2:])

    def pixels(self, **options: Any) -> np.ndarray:
        data = self.plain
        try:
            return simplejpeg.decode_jpeg(data, strict=True, **options)
        except ValueError:
            # Some cameras put zeros before the end marker. Up to two may belong to the image.
            body, end, _ = bytes(data).rpartition(b"\0" + END)
            if not end:
                raise
            for zeros in range(3):
                try:
                    trimmed = body.rstrip(b"\0") + b"\0" * zeros + END
                    return simplejpeg.decode_jpeg(trimmed, strict=True, **options)
                except ValueError:
                    continue
            raise

    def opened(self, orientation: int, profile: bytes) -> Opened:
        if self.bits != 8 or self.channels not in (1, 3, 4):
            raise ImageError(
                f"a JPEG of {self.bits} bits and {self.channels} channels is not read; "
                "save it as PNG or TIFF"
            )
        inks = self.channels == 4
        to_srgb = conversion(profile, inks)
        long_side = "min_width" if self.shape[1] >= self.shape[0] else "min_height"

        def decode(least: int) -> np.ndarray:
            scale = {long_side: 0 if self.lossless else least}
            pixels = self.pixels(colorspace="CMYK" if inks else "RGB", **scale)
            if inks:  # they are stored inverted
                pixels = _from_inks(pixels) if to_srgb is unchanged else ~pixels
            return orient(pixels, orientation)

        peak = 16 if inks else 3 if self.sequential and orientation == 1 else 9
        plain = self.plain if to_srgb is unchanged and not inks else None
        shape = displayed_shape(self.shape, orientation)
        return Opened(shape, orientation, decode, peak, to_srgb, plain)

    def _mended(self, data: Bytes, header: list[Segment]) -> Bytes:
        """The stream without the padding and the odd values that libjpeg would warn of."""
        numbers = [tuple(piece[:2]) for piece in self._notes.get(_APP2, ())]
        has_orderly_profile = numbers == [(n + 1, len(numbers)) for n in range(len(numbers))]
        parts: list[Any] = [START]
        for marker, start, end in header:
            part = bytearray(data[start:end])
            if marker == _APP0 and part[4:9] == _NAMES[_APP0] and part[9:]:
                part[9] = 1  # the major version
            elif marker == _APP14 and part[4:9] == _NAMES[_APP14] and any(part[15:16]):
                part[15] = 2 if self.channels == 4 else 1  # the colour transform
            elif marker == _SOS and self.sequential:
                part[-3:] = _WHOLE_SPECTRUM
            if marker != _APP2 or has_orderly_profile:
                parts.append(part)
        mended = b"".join(parts)
        return data if mended == data[:end] else mended + memoryview(data)[end:]


def open_jpeg(data: Bytes) -> Opened:
    jpeg = Jpeg(data)
    return jpeg.opened(jpeg.orientation, jpeg.profile)


def _from_inks(inverted: np.ndarray) -> np.ndarray:
    """Pillow's conversion, which a CMYK TIFF gets too. simplejpeg's own is a level higher."""
    from PIL import Image

    return rgb_of(Image.frombytes("CMYK", inverted.shape[1::-1], inverted.data, "raw", "CMYK;I"))
