"""What commands print."""

import os
import sys
from collections.abc import Iterable

import typer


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
