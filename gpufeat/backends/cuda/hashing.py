"""`content_hash` of uint8 arrays on the device. The constants are those of XXH3's specification."""

from collections.abc import Sequence

import numpy as np

from gpufeat.backends.cuda.launcher import Launcher
from gpufeat.backends.stack import Array

_SECRET = bytes.fromhex(
    "b8fe6c3923a44bbe7c01812cf721ad1cded46de9839097db7240a4a4b7b3671fcb79e64eccc0e578825ad07dccff7221"
    "b8084674f743248ee03590e6813a264c3c2852bb91c300cb88d0658b1b532ea371644897a20df94e3819ef46a9deacd8"
    "a8fa763fe39c343ff9dcbbc7c70b4f1d8a51e04bcdb45931c89f7ec9d9787364eac5ac8334d3ebc3c581a0fffa1363eb"
    "170ddd51b7f0da49d316552629d4689e2b16be587d47a1fc8ff8b8d17ad031ce45cb3a8f95160428afd7fbcabb4b407e"
)
_START = (
    *(0xC2B2AE3D, 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9),
    *(0x85EBCA77C2B2AE63, 0x85EBCA77, 0x27D4EB2F165667C5, 0x9E3779B1),
)
_LOW_KEYS, _HIGH_KEYS = (np.frombuffer(_SECRET, "<u8", 8, at).tolist() for at in (11, 117))
_WORD = 2**64 - 1


def hashes(gpu: Launcher, arrays: Sequence[Array]) -> list[str]:
    secret = gpu.constant(np.frombuffer(_SECRET, np.uint8))
    accumulators = gpu.to_device(np.tile(np.array(_START, np.uint64), (len(arrays), 1)))
    sizes = [array.size for array in arrays]
    for n, (array, size) in enumerate(zip(arrays, sizes, strict=True)):
        gpu.launch(
            "accumulate_hash",
            (1, 1, 1),
            gpu.xp.ascontiguousarray(array),
            size,
            secret,
            accumulators[n],
        )
    return [
        _merged(words, _HIGH_KEYS, ~(size * _START[2]))
        + _merged(words, _LOW_KEYS, size * _START[1])
        for words, size in zip(gpu.to_host(accumulators).tolist(), sizes, strict=True)
    ]


def _merged(words: list[int], keys: list[int], total: int) -> str:
    for k in range(0, 8, 2):
        product = (words[k] ^ keys[k]) * (words[k + 1] ^ keys[k + 1])
        total += product ^ product >> 64
    total &= _WORD
    total = (total ^ total >> 37) * 0x165667919E3779F9 & _WORD
    return f"{total ^ total >> 32:016x}"
