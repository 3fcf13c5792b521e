"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from gpufeat.cli.output import echo

_LOG_SECONDS = 30


@contextmanager
def progress_bar(label: str, unit: str = "images") -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the number done and the total."""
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
