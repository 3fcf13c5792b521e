"""A JPEG's Huffman tables, laid out as `Code` in kernels/jpeg.cuh."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.jit import compiled

_QUICK_BITS, _SLOW_LENGTHS = 10, 6
_SLOW = 1 << _QUICK_BITS  # where its entries begin
_LIMITS = (_SLOW + 256) // 2
_OFFSETS = _LIMITS + _SLOW_LENGTHS
_WORDS = _OFFSETS + _SLOW_LENGTHS
_END_OF_BLOCK, _SIXTEEN_ZEROS = 64, 0xF0


@compiled
def lay_out(stored: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Lay out stored tables. An invalid one stays empty, which makes its file irregular."""
    tables = np.zeros((len(stored), _WORDS), np.int32)
    for n in range(len(stored)):
        if not _fill(stored[n], tables[n], tables[n].view(np.uint16)):
            tables[n] = 0
    return tables.view(np.uint32)


@compiled
def _fill(stored: NDArray[np.uint8], words: NDArray[np.int32], entries: NDArray[np.uint16]) -> bool:
    is_ac = stored[0] >> 4
    code = index = 0  # codes count up, and gain a zero with each length
    for length in range(1, 17):
        count, spare = np.int64(stored[length]), _QUICK_BITS - length
        if code + count >= 1 << length:  # too many, or one of all ones
            return False
        if spare < 0:
            words[_LIMITS - spare - 1] = (code + count) << (16 - length)
            words[_OFFSETS - spare - 1] = index - code
        for _ in range(count):
            symbol = np.int64(stored[17 + index])
            size, advance = symbol & 15, (symbol >> 4) + 1
            if not is_ac and symbol > 15:
                return False
            if is_ac and not size and symbol != _SIXTEEN_ZEROS:
                advance = np.int64(_END_OF_BLOCK)
            entry = entries[_SLOW + index] = (length + size) | size << 5 | advance << 9
            if spare >= 0:
                entries[code << spare : (code + 1) << spare] = entry
            code, index = code + 1, index + 1
        code *= 2
    return True
