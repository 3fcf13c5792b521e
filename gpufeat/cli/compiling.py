"""The first run's notice."""

from contextlib import AbstractContextManager
from typing import Any

from gpufeat.cli.output import echo


def compile_notice() -> AbstractContextManager[Any]:
    from gpufeat.jit import on_first_compilation

    message = (
        "Compiling for this machine. Only the first run waits for it, for up to half a minute."
    )
    return on_first_compilation(lambda: echo(message, err=True))
