"""What commands print, and the checks on where they write."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import typer

from gpufeat.errors import GpufeatError


def echo(text: str, err: bool = False) -> None:
    """A reader that stops early, as `head` does, must not cost the results."""
    stream = sys.stderr if err else sys.stdout  # rich swaps these, to print above its bar
    try:
        typer.echo(text, stream)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        # Text from a user's file must not steer the terminal.
        echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def check_output(output: Path, overwrite: bool, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise GpufeatError(f"{output} is a folder. Name a file to write.")
    if output.exists():
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise GpufeatError(f"{output} is one of the inputs. Give -o another name.")
        if not overwrite:
            raise GpufeatError(f"{output} exists. Name another file, or use --overwrite.")
    check_writable(output.parent)


def check_writable(folder: Path, option: str = "-o") -> None:
    """Before the work, not after it."""
    existing = next(
        path for path in (folder, *folder.absolute().parents) if os.access(path, os.F_OK)
    )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = "it is read-only for you" if existing.is_dir() else "it is a file"
        raise GpufeatError(
            f"Cannot write in {existing}: {cause}. Name another place with {option}."
        )
