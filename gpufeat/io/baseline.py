"""The header of an ordinary baseline JPEG, which a GPU can decode.

Only what the library is known to take without a warning is accepted. Nothing here calls a file
corrupt: any other file is left to the library.
"""

from functools import lru_cache
from typing import NamedTuple

from gpufeat.io.formats.opened import PlainJpeg

_SEQUENTIAL, _HUFFMAN, _SCAN, _STEPS, _INTERVAL = (0xC0, 0xC1), 0xC4, 0xDA, 0xDB, 0xDD
_PROFILE, _ADOBE = 0xE2, 0xEE
_EMPTY_PROFILE_BYTES = 18
_NOTES = {*range(0xE0, 0xF0), 0xFE}
_ALL_COEFFICIENTS = b"\0\x3f\0"
_SAMPLINGS = {0x11: (1, 1), 0x21: (2, 1), 0x12: (1, 2), 0x22: (2, 2)}
_MAX_SIDE = 65_500
_MOST_BLOCKS_A_BYTE = 4


class Frame(NamedTuple):
    """A unit (MCU) is wide × tall blocks of luma, and one block of each other component."""

    height: int
    width: int
    components: int
    wide: int
    tall: int
    units_across: int
    units_down: int
    segments: int  # between restart markers
    segment_blocks: int
    blocks: int


class Baseline(NamedTuple):
    frame: Frame
    scan: int  # where its entropy-coded data begin
    codes: list[bytes]  # each component's DC and AC table, as stored
    steps: list[bytes]  # each component's quantisation table


def read_baseline(plain: PlainJpeg) -> Baseline | None:
    data = plain.data
    codes: dict[int, bytes] = {}
    steps: dict[int, bytes] = {}
    frame = scan = b""
    at, interval, luma_first = 2, 0, True
    for marker, start, end in plain.segments:
        if start != at:
            return None
        at = end
        if marker in _NOTES:
            if marker == _ADOBE and data[start + 4 : start + 9] == b"Adobe":
                luma_first &= data[start + 15 : min(end, start + 16)] == b"\1"
            elif marker == _PROFILE and end - start == _EMPTY_PROFILE_BYTES:
                return None
        elif not (body := bytes(data[start + 4 : end])):
            return None
        elif marker == _HUFFMAN:
            while body:
                size = 17 + sum(body[1:17])
                if body[0] & ~0x13 or size > min(len(body), 17 + 256):
                    return None
                codes[body[0]], body = body[:size], body[size:]
        elif marker == _STEPS:
            while body:
                if body[0] > 3 or len(body) < 65 or 0 in body[1:65]:
                    return None
                steps[body[0]], body = body[1:65], body[65:]
        elif marker in _SEQUENTIAL and not frame:
            frame = body
        elif marker == _SCAN:
            scan = body
        elif marker == _INTERVAL and len(body) == 2:
            interval = int.from_bytes(body)
        else:
            return None
    if not (known := _frame(frame, scan, interval, luma_first)):
        return None
    found, code_numbers, step_numbers = known
    if found.blocks > _MOST_BLOCKS_A_BYTE * (len(data) - at):
        return None
    try:
        tables = [codes[n] for n in code_numbers], [steps[n] for n in step_numbers]
    except KeyError:
        return None
    return Baseline(found, at, *tables)


@lru_cache(maxsize=1024)
def _frame(
    header: bytes, scan: bytes, interval: int, luma_first: bool
) -> tuple[Frame, list[int], bytes] | None:
    """If one scan holds all of a grey or YCbCr image: its frame, and the numbers of its tables."""
    count = (len(header) - 6) // 3
    names, factors = header[6::3], header[7::3]
    if (
        count not in (1, 3)
        or (len(header), header[0], header[5]) != (6 + 3 * count, 8, count)
        or len(scan) != 4 + 2 * count
        or (scan[0], scan[1:-3:2], scan[-3:]) != (count, names, _ALL_COEFFICIENTS)
        or len(set(names)) < count
        or factors[0] not in _SAMPLINGS
        or (count == 3 and (factors[1:] != b"\x11\x11" or names == b"RGB" or not luma_first))
    ):
        return None
    height, width = int.from_bytes(header[1:3]), int.from_bytes(header[3:5])
    if not 0 < min(height, width) <= max(height, width) <= _MAX_SIDE:
        return None
    wide, tall = _SAMPLINGS[factors[0]] if count == 3 else (1, 1)
    across, down = -(-width // (8 * wide)), -(-height // (8 * tall))
    units, unit_blocks = across * down, wide * tall + count - 1
    interval = interval or units
    sizes = -(-units // interval), interval * unit_blocks, units * unit_blocks
    codes = [number for both in scan[2:-3:2] for number in (both >> 4, 16 + both % 16)]
    return Frame(height, width, count, wide, tall, across, down, *sizes), codes, header[8::3]
