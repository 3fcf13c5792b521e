"""What commands print: their lines, and their progress."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import typer

_LOG_SECONDS = 30


def echo(text: str, err: bool = False) -> None:
    """A reader that stops early, as `head` does, must not cost the results."""
    stream = sys.stderr if err else sys.stdout  # rich swaps these, to print above its bar
    try:
        typer.echo(text, stream)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(message: str) -> None:
    echo(message, err=True)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        # Text from a user's file must not steer the terminal.
        echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


@contextmanager
def progress_bar(label: str, unit: str = "images") -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the number done and the total. It draws a bar on a terminal,
    and writes a line now and then in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True)
    bar = Progress(
        TextColumn(label, markup=False),
        BarColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=2,  # drawing holds the GIL, which the decoders need
        redirect_stdout=sys.stdout.isatty(),  # or lines for a file would go to the terminal
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=None)
    logged = time.monotonic()

    def update(done: int, total: int) -> None:
        nonlocal logged
        bar.update(task, completed=done, total=total)
        state = f"{done:,}/{total:,}"
        if rate := bar.tasks[0].speed:
            left = timedelta(seconds=round((total - done) / rate))
            state += f", {rate:,.1f} {unit}/s, {left} left"
        bar.update(task, description=state)
        if bar.disable and time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            echo(f"{label} {state}", err=True)

    with bar:
        yield update
