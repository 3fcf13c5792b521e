"""gpufeat associate"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import print_lines


@partial(takes_label_flags, hidden=("multiclass", "label_column"))  # --outcome decides
def associate(
    context: typer.Context,
    tables: options.Tables,
    labels: options.Labels,
    outcome: Annotated[
        str,
        typer.Option(
            metavar="COLUMN",
            help="A column of the labels: numbers, grades, two values or diagnoses.",
        ),
    ],
    output: Annotated[Path, options.output("DIR", "The folder for the results.")],
    extra: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="COLUMN|TABLE",
            help="Your own column to test, or a table of them that is keyed by id. May repeat.",
        ),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to adjust for, such as age. May repeat."),
    ] = None,
    order: options.Order = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
) -> None:
    """Test each feature against an outcome, such as a diagnosis, a score or a thickness."""
    from gpufeat.association.associate import PAGE, TABLE, associate

    rows = associate(**options.keywords(context))
    files = f"Table: {output / TABLE}", f"Page: {output / PAGE}"
    print_lines([*rows.attrs["summary"], *files])
