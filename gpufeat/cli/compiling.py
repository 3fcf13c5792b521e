"""The first run's notice."""

from contextlib import AbstractContextManager

from gpufeat.cli.output import echo
from gpufeat.first_run import on_first_compilation

_NOTICE = "Compiling for this machine. Only the first run waits for it, for up to half a minute."


def compile_notice() -> AbstractContextManager[None]:
    return on_first_compilation(lambda: echo(_NOTICE, err=True))
