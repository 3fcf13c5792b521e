"""The ordinary DICOM file: explicit little-endian elements, and then one baseline JPEG frame."""

import numpy as np

from gpufeat.io.headers.fields import Data, holds, number
from gpufeat.jit import compiled

USUAL_HEADER_BYTES = 2**15
FRAGMENTS = b"\xe0\x7f\x10\0OB\0\0\xff\xff\xff\xff"
ITEM_TAG, NO_MORE_ITEMS = b"\xfe\xff\0\xe0", b"\xfe\xff\xdd\xe0\0\0\0\0"
_SHORT_VRS = np.frombuffer(b"AEASATCSDADSDTFDFLISLOLTPNSHSLSSSTTMUIULUS", ">u2").astype(int)
_LONG_VRS = np.frombuffer(b"OBODOFOLOVOWSQSVUCUNURUTUV", ">u2").astype(int)
_SYNTAX, _CHARACTER_SET, _PATIENT_ID = 0x0002_0010, 0x0008_0005, 0x0010_0020
_COLOURS, _ROWS, _COLUMNS = 0x0028_0004, 0x0028_0010, 0x0028_0011
_PROFILE, _OPTICAL_PATH, _PIXEL_GROUP = 0x0028_2000, 0x0048_0105, 0x7FE0_0000
_UNDEFINED, _MOST_LEVELS = 0xFFFF_FFFF, 16


@compiled
def find_frame(data: Data) -> tuple[int, int, int, int]:
    """Where the frame and the PatientID begin and end. The frame is empty for any other file."""
    none = 0, 0, 0, 0
    if not holds(data, 128, b"DICM\2\0\0\0UL\4\0"):
        return none
    at, last_tag, known, patient = 132, 0, 0, (0, 0)
    while not holds(data, at, FRAGMENTS):
        tag, stop = _tag(data, at), _element_end(data, at)
        if stop < 0 or not last_tag < tag < _PIXEL_GROUP or tag in (_PROFILE, _OPTICAL_PATH):
            return none
        if tag == _PATIENT_ID:
            patient = at + 8, stop
            is_plain = holds(data, at + 4, b"LO")
            for letter in data[at + 8 : stop]:  # a backslash would separate several values
                is_plain = is_plain and 32 <= letter < 127 and letter != 92
            if not is_plain:
                return none
        known += (
            (tag == _SYNTAX and holds(data, at + 4, b"UI\x16\x001.2.840.10008.1.2.4.50"))
            or (tag in (_ROWS, _COLUMNS) and holds(data, at + 4, b"US\2\0"))
            or (tag == _COLOURS and holds(data, at + 4, b"CS\x0c\0YBR_FULL_422"))
            or (tag == _COLOURS and holds(data, at + 4, b"CS\x08\0YBR_FULL"))
            or (tag == _COLOURS and holds(data, at + 4, b"CS\x0c\0MONOCHROME2 "))
        )
        at, last_tag = stop, tag
    table = at + len(FRAGMENTS)
    item = table + 8 + number(data, table + 4, 4, False)
    stop = item + 8 + number(data, item + 4, 4, False)
    is_lone = holds(data, stop, NO_MORE_ITEMS) and stop + len(NO_MORE_ITEMS) == len(data)
    has_items = holds(data, table, ITEM_TAG) and holds(data, item, ITEM_TAG)
    if known == 4 and is_lone and has_items and table <= USUAL_HEADER_BYTES:
        return item + 8, stop, patient[0], patient[1]
    return none


@compiled
def _tag(data: Data, at: int) -> int:
    return number(data, at, 2, False) << 16 | number(data, at + 2, 2, False)


@compiled
def _element_end(data: Data, at: int) -> int:
    """Where the element at `at` ends, with all that is nested in it, or -1 if it is unusual."""
    ends = np.full(_MOST_LEVELS, -1)  # of the open items; odd levels are sequences
    level = 0
    while level < _MOST_LEVELS - 1:
        kind, size = number(data, at + 4, 2, True), number(data, at + 4, 4, False)
        closing = NO_MORE_ITEMS if level % 2 else b"\xfe\xff\x0d\xe0\0\0\0\0"
        if level and ends[level] < 0 and holds(data, at, closing):
            at, level = at + 8, level - 1
        elif level % 2:
            if not holds(data, at, ITEM_TAG):
                return -1
            at, level = at + 8, level + 1
            ends[level] = -1 if size == _UNDEFINED else at + size
        elif not 0 <= _tag(data, at) < _PIXEL_GROUP or _has_unusual_text(data, at):
            return -1
        elif holds(data, at + 4, b"SQ\0\0\xff\xff\xff\xff"):
            at, level = at + 12, level + 1
            ends[level] = -1
        elif kind in _LONG_VRS:
            at += 12 + number(data, at + 8, 4, False)
        elif kind in _SHORT_VRS:
            at += 8 + number(data, at + 6, 2, False)
        else:
            return -1
        level -= at == ends[level]
        if not level:
            return at
    return -1


@compiled
def _has_unusual_text(data: Data, at: int) -> bool:
    """True if this element names a character set other than Latin 1 or UTF-8."""
    usual = holds(data, at + 4, b"CS\n\0ISO_IR 100") or holds(data, at + 4, b"CS\n\0ISO_IR 192")
    return _tag(data, at) == _CHARACTER_SET and not usual
