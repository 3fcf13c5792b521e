"""The command line. Commands parse, call the library and print; they import it only when run."""

import os
import sys
from typing import Annotated

import typer

from gpufeat import __version__
from gpufeat.cli.bench import bench
from gpufeat.cli.demo import demo
from gpufeat.cli.doctor import doctor
from gpufeat.cli.evaluate import evaluate
from gpufeat.cli.extract import extract
from gpufeat.cli.features import features
from gpufeat.cli.inspect import inspect
from gpufeat.cli.output import echo
from gpufeat.cli.predict import predict
from gpufeat.cli.train import train
from gpufeat.errors import GpufeatError

_INTERRUPTED = 130

app = typer.Typer(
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


app.command()(demo)
app.command()(extract)
app.command()(inspect)
app.command()(evaluate)
app.command()(train)
app.command()(predict)
app.command()(features)
app.command()(doctor)
app.command()(bench)


def main() -> None:
    try:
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
