"""Acting when something has to be compiled. This module does not import Numba, which is slow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_actions: list[Callable[[], object]] = []


@contextmanager
def on_first_compilation(action: Callable[[], object]) -> Iterator[None]:
    """Within this, `action` is called once if anything is missing from the compile cache."""
    _actions.append(action)
    try:
        yield
    finally:
        with suppress(ValueError):
            _actions.remove(action)


def announce_compilation() -> None:
    while _actions:
        _actions.pop()()
