"""The one way in which the project compiles Python loops."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and run without the GIL. 0/0 is NaN, as in NumPy."""
    return numba.njit(nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A small helper of compiled loops, merged into them so that they vectorise."""
    return numba.njit(forceinline=True, error_model="numpy")(function)
