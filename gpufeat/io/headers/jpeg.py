"""The ordinary JPEG: grey or YCbCr, of 8 bits, with all coefficients in one Huffman-coded scan."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufeat.io.headers.dicom import find_frame
from gpufeat.io.headers.fields import Data, holds, number
from gpufeat.jit import compiled

CODE_BYTES = 1 + 16 + 256  # a Huffman table's kind and number, its counts by length, its symbols

# As `File` in kernels/jpeg.cuh begins. A unit (MCU) is wide × tall blocks of luma, and one block of
# each other component. Restart markers cut the stream into segments.
FRAME = ["height", "width", "components", "wide", "tall", "units_across", "units_down"]
FRAME += ["segments", "segment_blocks"]
# Places count from the start of the buffer. `blocks` is 0 for a file that is not ordinary.
HEADER = np.dtype(
    [(name, np.int64) for name in (*FRAME, "blocks", "orientation", "start", "scan", "stop")]
    + [("profile", np.int64, 2), ("patient", np.int64, 2)]  # where each begins and ends
    + [("codes", np.uint8, (6, CODE_BYTES)), ("steps", np.uint8, (3, 64))],
    align=True,
)

_SEQUENTIAL, _HUFFMAN, _SCAN, _STEPS, _INTERVAL = (0xFFC0, 0xFFC1), 0xFFC4, 0xFFDA, 0xFFDB, 0xFFDD
_JFIF, _EXIF, _PROFILE, _ADOBE, _COMMENT = 0xFFE0, 0xFFE1, 0xFFE2, 0xFFEE, 0xFFFE
_FIRST_STEPS = 32  # in the index of tables, quantisation follows Huffman's 16 DC and 16 AC
_MAX_SIDE = 65_500
_MOST_BLOCKS_A_BYTE = 4


@compiled
def read_headers(buffer: Data, headers: NDArray[Any], checked: bool) -> None:
    """Fill in each header, whose `start` and `stop` say where a file lies in the buffer.

    With `checked`, each is a JPEG stream whose orientation and profile `io/formats` has read.
    """
    for header in headers:
        data, is_turned = buffer[header.start : header.stop], not checked
        if not checked and holds(data, 128, b"DICM"):
            first, stop, patient, end = find_frame(data)
            header.patient[0], header.patient[1] = header.start + patient, header.start + end
            header.start, header.stop, is_turned = header.start + first, header.start + stop, False
        _read_header(buffer[header.start : header.stop], header, is_turned, checked)


@compiled
def _read_header(data: Data, header: Any, wants_exif: bool, checked: bool) -> None:
    tables = np.zeros((_FIRST_STEPS + 4, 2), np.int64)  # where each begins, and its size
    frame = body = data[:0]
    at, marker, interval, transform, fine = 2, 0, 0, 1, holds(data, 0, b"\xff\xd8")
    while fine and marker != _SCAN:
        marker, size = number(data, at, 2, True), number(data, at + 2, 2, True) - 2
        start, at = at + 4, at + 4 + size
        if size < 0 or at > len(data):
            return
        body = data[start:at]
        if marker in (_HUFFMAN, _STEPS):
            fine = _note_tables(data[:at], start, marker == _HUFFMAN, tables)
        elif marker in _SEQUENTIAL:
            frame, fine = body, size > 0 and not len(frame)
        elif marker == _INTERVAL:
            interval, fine = number(body, 0, 2, True), size == 2
        elif marker == _JFIF and holds(body, 0, b"JFIF\0"):
            fine = holds(body, 5, b"\1")
        elif marker == _EXIF and wants_exif and holds(body, 0, b"Exif\0"):
            header.orientation, wants_exif = _orientation(body[6:]), False
            fine = header.orientation > 0
        elif marker == _PROFILE and holds(body, 0, b"ICC_PROFILE\0"):
            fine = size > 14 and (checked or (holds(body, 12, b"\1\1") and not header.profile[0]))
            header.profile[0], header.profile[1] = header.start + start + 14, header.start + at
        elif marker == _ADOBE and holds(body, 0, b"Adobe"):
            fine = number(body, 11, 1, True) <= 1
            transform = min(transform, number(body, 11, 1, True))
        else:
            fine = marker in (_SCAN, _COMMENT) or marker >> 4 == _JFIF >> 4
    if not (fine and _is_one_scan(frame, body, transform == 1)):
        return

    count, height, width = frame[5], number(frame, 1, 2, True), number(frame, 3, 2, True)
    wide, tall = (frame[7] >> 4, frame[7] & 15) if count == 3 else (1, 1)
    across, down = -(-width // (8 * wide)), -(-height // (8 * tall))
    units, unit_blocks = across * down, wide * tall + count - 1
    fine = 0 < min(height, width) <= max(height, width) <= _MAX_SIDE
    for k in range(3):  # a grey file's tables stand for all three components
        codes, steps = body[2 + 2 * (k % count)], frame[8 + 3 * (k % count)]
        fine = fine and steps < 4 and _copy(data, tables[_FIRST_STEPS + steps], header.steps[k])
        fine = fine and _copy(data, tables[codes >> 4], header.codes[2 * k])
        fine = fine and _copy(data, tables[16 + (codes & 15)], header.codes[2 * k + 1])
    if fine and units * unit_blocks <= _MOST_BLOCKS_A_BYTE * (len(data) - at):
        header.height, header.width, header.components = height, width, count
        header.wide, header.tall, header.units_across, header.units_down = wide, tall, across, down
        header.segments = -(-units // (interval or units))
        header.segment_blocks = (interval or units) * unit_blocks
        header.blocks, header.scan = units * unit_blocks, header.start + at
        header.orientation = max(header.orientation, 1)


@compiled
def _note_tables(data: Data, at: int, is_huffman: bool, tables: NDArray[np.int64]) -> bool:
    """Note where the tables from `at` to the end lie. False unless they are whole and usual."""
    fine = at < len(data)
    while fine and at < len(data):
        name, size = number(data, at, 1, True), 17 if is_huffman else 65
        for value in data[at + 1 : at + size]:
            size += value if is_huffman else 0
            fine = fine and (is_huffman or value > 0)
        if name & ~(0x13 if is_huffman else 3) or size > min(len(data) - at, CODE_BYTES):
            return False
        skipped = 0 if is_huffman else 1  # only a Huffman table keeps its name
        table = tables[name + skipped * _FIRST_STEPS]
        table[0], table[1], at = at + skipped, size - skipped, at + size
    return fine


@compiled
def _copy(data: Data, table: NDArray[np.int64], target: Data) -> bool:
    for k, value in enumerate(data[table[0] : table[0] + table[1]]):
        target[k] = value
    return table[1] > 0


@compiled
def _is_one_scan(frame: Data, scan: Data, luma_first: bool) -> bool:
    """True if the frame is grey or YCbCr, the scan holds all of it, and both are whole."""
    count = number(frame, 5, 1, True)
    if count not in (1, 3) or len(frame) != 6 + 3 * count or len(scan) != 4 + 2 * count:
        return False
    fine = frame[0] == 8 and scan[0] == count and holds(scan, 1 + 2 * count, b"\0\x3f\0")
    for k in range(count):
        fine = fine and frame[6 + 3 * k] == scan[1 + 2 * k]
    if count == 3:
        first, second, third = frame[6], frame[9], frame[12]
        is_rgb = (first, second, third) == (82, 71, 66) or not luma_first
        fine = fine and first != second != third != first and not is_rgb
        fine = fine and frame[10] == frame[13] == 0x11
    return fine and frame[7] in (0x11, 0x21, 0x12, 0x22)


@compiled
def _orientation(exif: Data) -> int:
    """As `exif_orientation` gives it, or 0 if the block is written in an unusual way."""
    big_endian = holds(exif, 0, b"MM")
    if not (big_endian or holds(exif, 0, b"II")):
        return 0
    start = number(exif, 4, 4, big_endian)
    for at in range(start + 2, start + 2 + 12 * number(exif, start, 2, big_endian), 12):
        if number(exif, at, 2, big_endian) == 0x0112:
            is_short, value = (
                number(exif, at + 2, 2, big_endian) == 3,
                number(exif, at + 8, 2, big_endian),
            )
            return 0 if not is_short else value if 1 <= value <= 8 else 1
    return 1
