"""A topic's command line, and its Markdown tables."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd
import typer

Passed = Annotated[list[str] | None, typer.Argument(help="Further options for gpufeat's command.")]


def trials(*functions: Callable[..., None]) -> Callable[[], None]:
    """A topic's `main`. Each function is a trial, and its parameters are the options."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    for function in functions:
        passes_on = Passed in function.__annotations__.values()
        app.command(context_settings={"ignore_unknown_options": passes_on})(function)
    return lambda: app(prog_name=sys.argv[0])


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


def row(*cells: object) -> None:
    texts = (f"{cell:,}" if type(cell) is int else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def heads(*titles: object) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def show(title: str, table: pd.DataFrame) -> None:
    heads(title, *table.columns)
    for name, *values in table.itertuples():
        row(name, *(f"{value:.3f}" for value in values))
