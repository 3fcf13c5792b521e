"""The command line. Commands parse, call the library and print; they import it only when run."""

import atexit
import gc
import os
import sys
from functools import cache
from importlib import import_module
from io import TextIOWrapper
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gpufeat import __version__
from gpufeat.cli.output import echo
from gpufeat.cohort.questions import OpenQuestions
from gpufeat.errors import GpufeatError, command_line
from gpufeat.first_run import on_first_compilation
from gpufeat.io.atomic import writing_to
from gpufeat.run.malloc import reuse_freed_memory

# Each is a function in the module of its name. `--help` lists them in this order.
COMMANDS = """demo extract inspect audit split evaluate compare associate train predict explain
    calibrate features doctor bench""".split()  # noqa: SIM905
_INTERRUPTED = 130
_COMPILING = "Compiling for this machine. Only the first run waits for it, for up to half a minute."


@cache  # once, although the demo runs commands within its own
def _say_compiling() -> None:
    echo(_COMPILING, err=True)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with command_line(), on_first_compilation(_say_compiling):
            try:
                return super().invoke(ctx)
            except OpenQuestions as stop:
                raise GpufeatError(stop.with_command(ctx.meta["arguments"])) from None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # An unset shell variable would be read as the current folder.
        if any(word == "" and before != "--where" for before, word in pairwise(args)):
            raise GpufeatError('An argument is empty. For the current folder, write ".".')
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        echo(f"gpufeat {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Dermoscopy descriptors, melanoma evaluation and models. For research, not for diagnosis."""


for name in COMMANDS:
    app.command()(getattr(import_module(f"gpufeat.cli.{name}"), name))


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # Windows pipes in cp1252, which lacks Greek and ≥
        sys.stdout.reconfigure(errors="backslashreplace")
    reuse_freed_memory()
    atexit.register(gc.freeze)  # Python's last collections would take a quarter of a second
    try:
        with writing_to("the output"):
            app()
    except (GpufeatError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}. Check the path and its permissions."
        echo(f"Error: {message}", err=True)
        sys.exit(2)
    except SystemExit as ended:
        if ended.code == _INTERRUPTED:  # files are closed by now; threads may compile for a minute
            os._exit(_INTERRUPTED)
        raise
