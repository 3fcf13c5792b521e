"""A fingerprint as text: round patches whose samples are -1, 0 or 1, five to a byte, in Base64."""

import base64
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

PATCHES, SIDE = 4, 32
# A spreadsheet takes what begins with a letter for text. Another layout needs another prefix.
PREFIX = "v1:"

DOWN, ACROSS = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
DISC = np.hypot(DOWN, ACROSS) <= SIDE / 2
SAMPLES = int(DISC.sum())
PATCH_BYTES = 3 * -(-SAMPLES // 15)  # whole groups of Base64
LENGTH = len(PREFIX) + PATCHES * PATCH_BYTES * 4 // 3

_POWERS = 3 ** np.arange(5)
_TRITS = (np.arange(256)[:, None] // _POWERS % 3 - 1).astype(np.int8)


def to_texts(packed: NDArray[np.uint8]) -> list[str]:
    """Encode (images, PATCHES, PATCH_BYTES) bytes, whose base-3 digits are samples plus 1."""
    text, step = base64.b64encode(packed.tobytes()).decode(), LENGTH - len(PREFIX)
    return [PREFIX + text[start : start + step] for start in range(0, len(text), step)]


def from_texts(texts: Sequence[str]) -> NDArray[np.uint8]:
    """Reverse `to_texts`. Raises ValueError for anything that is no fingerprint."""
    packed = np.empty((len(texts), PATCHES * PATCH_BYTES), np.uint8)
    for row, text in zip(packed, texts, strict=True):
        if not text.startswith(PREFIX) or len(text) != LENGTH:
            raise ValueError(text)
        row[:] = np.frombuffer(base64.b64decode(text[len(PREFIX) :], validate=True), np.uint8)
    return packed.reshape(-1, PATCHES, PATCH_BYTES)


def checked(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if packed.dtype != np.uint8 or packed.shape[1:] != (PATCHES, PATCH_BYTES):
        raise ValueError("its fingerprints have another layout")
    return packed


def unpack(patches: NDArray[np.uint8]) -> NDArray[np.int8]:
    """(n, SAMPLES) from (n, PATCH_BYTES), in the order of `DISC`'s pixels."""
    return _TRITS.take(patches, axis=0).reshape(-1, 5 * PATCH_BYTES)[:, :SAMPLES]
