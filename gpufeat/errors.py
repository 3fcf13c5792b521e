"""The errors that users are meant to read."""

import re
from numbers import Real

_FLAG = re.compile(r"`[^`]*`|(?<![^\s(])--([a-z][a-z-]*)(?: (cpu|cuda|\d+(?:\.\d+)?)\b)?")
_SWITCHES = ("compare", "fast_decode", "multiclass", "overwrite")
_KEYWORDS = {"no_clean": "clean=False", "scheduler": "client", "with": "extra"}


class GpufeatError(ValueError):
    """The job cannot run as asked. The message names the cause and the next step.

    Examples
    --------
    >>> import gpufeat
    >>> gpufeat.extract("images", recipe="best")
    Traceback (most recent call last):
    gpufeat.errors.GpufeatError: There is no recipe 'best'. Choose from full, ...
    """

    # Messages are written with flags, and Python callers read them as keywords.
    on_command_line = False

    @property
    def with_flags(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return self.with_flags if self.on_command_line else _FLAG.sub(_keyword, self.with_flags)


def _keyword(flag: re.Match[str]) -> str:
    if flag[1] is None:  # a quoted command
        return flag[0]
    name = flag[1].replace("-", "_")
    value = "True" if name in _SWITCHES else flag[2]
    setting = "" if value is None else f'="{value}"' if value.islower() else f"={value}"
    return f"`{_KEYWORDS.get(name, name)}{setting}`"


def whole_number(number: object, flag: str, least: int, most: int | None = None) -> int:
    """NumPy's numbers pass, as plain ones that JSON can hold."""
    if isinstance(number, Real) and float(number).is_integer():
        whole = int(float(number))
        if least <= whole <= (whole if most is None else most):
            return whole
    span = f"from {least}" if most is None else f"from {least} to {most}"
    raise GpufeatError(f"{flag} must be a whole number {span}; got {number!r}.")


def install_command(extra: str) -> str:
    """pip keeps the gpufeat that is installed, and adds the extra's packages."""
    return f'pip install "gpufeat[{extra}]"'
