"""JPEG files of every kind that the kernels take, and damaged ones, each from a seed."""

import io
import re

import cv2
import numpy as np
from PIL import Image

from gpufeat.io.deferred import Encoded
from gpufeat.io.geometry import displayed_shape, scaled_shape
from gpufeat.io.headers.jpeg import HEADER, read_headers

SAMPLINGS = ("444", "422", "420", "440", "grey")
CONTENTS = ("smooth", "noise", "flat", "patches", "stripes")


def picture(rng, height, width, content):
    if content == "noise":
        return rng.integers(0, 256, (height, width, 3), np.uint8)
    if content == "flat":
        return np.full((height, width, 3), rng.integers(0, 256, 3), np.uint8)
    if content == "stripes":  # the largest coefficients that pixels can give
        rows, columns = (np.arange(side) // rng.integers(1, 9) for side in (height, width))
        return ((rows[:, None, None] + columns[:, None] + rng.integers(0, 2, 3)) % 2 * 255).astype(
            "u1"
        )
    coarse = rng.integers(0, 256, (4, 5, 3), np.uint8)
    method = cv2.INTER_CUBIC if content == "smooth" else cv2.INTER_NEAREST
    return cv2.resize(coarse, (width, height), interpolation=method)


def jpeg(pixels, sampling="420", quality=90, optimised=False, restart=0, orientation=1):
    """`restart` is the interval, in units."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(optimised)]
    options += [cv2.IMWRITE_JPEG_RST_INTERVAL, restart]
    if sampling == "grey":
        pixels = pixels[..., 1]
    else:
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        pixels, options = pixels[..., ::-1], [*options, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    data = cv2.imencode(".jpg", pixels, options)[1].tobytes()
    if orientation == 1:
        return data
    exif = Image.Exif()
    exif[0x0112] = orientation
    return with_segment(data, 0xE1, exif.tobytes())


def with_segment(data, marker, body):
    return data[:2] + bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body + data[2:]


def header_of(data):
    buffer, headers = np.frombuffer(bytearray(data), np.uint8), np.zeros(1, HEADER)
    headers["stop"] = len(data)
    read_headers(buffer, headers, False)
    return buffer, headers


def as_encoded(data, size=0):
    buffer, headers = header_of(data)
    *stored, orientation = headers[["height", "width", "orientation"]].item()
    shape = scaled_shape(displayed_shape(tuple(stored), orientation), size)
    return Encoded(buffer, headers, 0, (*shape, 3), (), 0)


def progressive(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", progressive=True)
    return file.getvalue()


def any_jpeg(rng, largest=64):
    """An intact file with sides from 17 to `largest`."""
    height, width = rng.integers(17, largest + 1, 2).tolist()
    return jpeg(
        picture(rng, height, width, rng.choice(CONTENTS)),
        sampling=rng.choice(SAMPLINGS),
        quality=int(rng.choice([1, 100, *rng.integers(1, 101, 6)])),
        optimised=rng.random() < 0.5,
        restart=int(rng.choice([0, 0, 0, 1, 2, rng.integers(1, 40)])),
        orientation=int(rng.choice([1, rng.integers(1, 9)])),
    )


def overflowing(data, step=255):
    """With steps so large that its coefficients pass what pixels can give."""
    at = data.index(b"\xff\xdb") + 5
    return data[:at] + bytes([step]) * 64 + data[at + 64 :]


def damaged(rng, largest=40):
    """A file after one to three kinds of damage. Some are still readable."""
    data = any_jpeg(rng, largest)
    if rng.random() < 0.15:
        marker, body = _NOTES[rng.integers(len(_NOTES))]
        data = with_segment(data, marker, body)
    if rng.random() < 0.05:
        data = overflowing(data, rng.integers(1, 256))
    headers = [match.start() for match in re.finditer(b"\xff[\xc0-\xfe]", data)]
    scan = data.index(b"\xff\xda") + 10
    broken = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        places = [
            rng.integers(scan, len(data)),
            rng.integers(scan, len(data)),
            rng.integers(scan),
            rng.choice(headers) + rng.integers(-1, 20),
            rng.choice(headers) + rng.integers(-1, 3),
            len(data) - rng.integers(0, 4),
        ]
        _damage(broken, int(np.clip(rng.choice(places), 0, len(broken))), rng)
    return bytes(broken)


_NOTES = [
    *((0xEE, b"Adobe\0d\0\0\0\0" + bytes([transform])) for transform in range(3)),
    *((0xE2, b"ICC_PROFILE\0" + piece) for piece in (b"\1\1x", b"\1\2x", b"\0\0x", b"\1\1")),
    (0xE0, b"JFIF\0\2\1\0\0\1\0\1\0\0"),
    (0xFE, b"a comment"),
    (0xDD, b"\0\3"),
]


def _damage(data, at, rng):
    some = int(rng.choice([1, 1, 2, 3, 8, rng.integers(1, 200)]))
    old = data[at] if at < len(data) else 0
    marker = rng.choice([0, 1, 0xFF, 0xD8, 0xD9, 0xDA, 0xDC, *rng.integers(0xD0, 0xD8, 3)])
    changes = [
        *[(1, bytes([old ^ 1 << rng.integers(8)]))] * 5,
        (1, bytes([(old + rng.choice([1, 255])) % 256])),
        (some, rng.bytes(some)),
        (some, bytes([rng.choice([0, 0xFF, 0xAA])]) * some),
        (some, b""),
        (len(data), b""),
        (len(data), b"\xff\xd9"),
        (0, rng.bytes(some)),
        (0, bytes(some)),
        (0, bytes(data[at : at + some])),
        (rng.choice([0, 2]), bytes([0xFF, marker])),
        (
            0,
            bytes(
                [0xFF, rng.choice([0xC0, 0xC4, 0xDB, 0xDD, 0xE0, 0xE2, 0xFE]), 0, rng.integers(3)]
            ),
        ),
    ]
    count, new = changes[rng.integers(len(changes))]
    data[at : at + count] = new
