"""The one way in which the project compiles Python loops."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numba
from numba import extending
from numba.core import event

# Callers leave out the typing context, which Numba's annotations do not say.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and run without the GIL. 0/0 is NaN, as in NumPy."""
    return numba.njit(nogil=True, cache=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A small helper of compiled loops, merged into them so that they vectorise."""
    return numba.njit(forceinline=True, error_model="numpy")(function)


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], object]) -> None:
        self._pending = [announce]

    def on_start(self, _event: event.Event) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _event: event.Event) -> None:
        pass


def on_first_compilation(announce: Callable[[], object]) -> AbstractContextManager[Any]:
    """Within this, `announce` is called once if anything is missing from the compile cache."""
    return event.install_listener("numba:compile", _FirstCompilation(announce))
