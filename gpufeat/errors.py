"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real

_SWITCHES = ("compare", "fast_decode", "multiclass", "overwrite", "same_images", "segment_missing")
_KEYWORDS = {"no_clean": "clean=False", "scheduler": "client", "with": "extra"}
_on_command_line = False


class GpufeatError(ValueError):
    """The job cannot run as asked. The message names the cause and the next step.

    Examples
    --------
    >>> import gpufeat
    >>> gpufeat.extract("images", recipe="best")
    Traceback (most recent call last):
    gpufeat.errors.GpufeatError: There is no recipe 'best'. Choose from full, ...
    """


def option(flag: str, value: str | int | None = None) -> str:
    """An option as the caller would type it: the flag in a command, and else the keyword."""
    if _on_command_line:
        return flag if value is None else f"{flag} {value}"
    name = flag.removeprefix("--").replace("-", "_")
    shown = f'"{value}"' if isinstance(value, str) else True if name in _SWITCHES else value
    return f"`{_KEYWORDS.get(name, name)}{'' if shown is None else f'={shown}'}`"


def on_command_line() -> bool:
    return _on_command_line


@contextmanager
def command_line(active: bool = True) -> Iterator[None]:
    """Within this, messages name flags. It holds for all threads, which a ContextVar would not."""
    global _on_command_line
    before, _on_command_line = _on_command_line, active
    try:
        yield
    finally:
        _on_command_line = before


def whole_number(number: object, flag: str, least: int, most: int | None = None) -> int:
    """NumPy's numbers pass, as plain ones that JSON can hold."""
    if isinstance(number, Real) and float(number).is_integer():
        whole = int(float(number))
        if least <= whole <= (whole if most is None else most):
            return whole
    span = f"from {least}" if most is None else f"from {least} to {most}"
    raise GpufeatError(f"{option(flag)} must be a whole number {span}; got {number!r}.")


def install_command(extra: str) -> str:
    """pip keeps the gpufeat that is installed, and adds the extra's packages."""
    return f'pip install "gpufeat[{extra}]"'
