"""The kernels' text and signatures, read from the .cu files."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).parents[2] / "kernels"

_TYPES = {"u8": "u1", "i16": "i2", "int": "i4", "u32": "u4", "i64": "i8", "u64": "u8"}
_SIGNATURE = re.compile(r"^KERNEL\((\d+)\) (\w+)\(([^)]*)\)", re.MULTILINE)
_PARAMETER = re.compile(r"(\w+)(\*?) (\w+)(?:,|$)")
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: np.dtype
    is_array: bool


@dataclass(frozen=True)
class Kernel:
    name: str
    file: str
    threads: int
    parameters: tuple[Parameter, ...]


def source_of(file: str) -> str:
    """A file with its headers pasted in, so that a changed header renews CuPy's cache."""
    seen: set[str] = set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (KERNELS / name).read_text("utf-8").replace("#pragma once", "")
        return _INCLUDE.sub(lambda match: expand(match[1]), text)

    return expand(file)


@cache
def all_kernels() -> dict[str, Kernel]:
    return {
        name: Kernel(
            name,
            path.name,
            int(threads),
            tuple(
                Parameter(parameter, np.dtype(_TYPES[kind]), bool(star))
                for kind, star, parameter in _PARAMETER.findall(parameters)
            ),
        )
        for path in sorted(KERNELS.glob("*.cu"))
        for threads, name, parameters in _SIGNATURE.findall(path.read_text("utf-8"))
    }
