"""gpufeat associate"""

from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Overwrite
from gpufeat.cli.output import print_lines
from gpufeat.cohort.labels.options import LabelKeywords


@partial(learning.takes_label_flags, hidden=("multiclass", "label_column"))  # --outcome decides
def associate(
    tables: learning.Tables,
    labels: learning.Labels,
    outcome: Annotated[
        str,
        typer.Option(
            metavar="COLUMN",
            help="A column of the labels: numbers, grades, two values or diagnoses.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
    ],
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
    order: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LOW,...,HIGH",
            help="The outcome's values from low to high. Or repeat it, with one value each time.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Test each feature against an outcome, such as a diagnosis, a score or a thickness."""
    from gpufeat.association.associate import PAGE, TABLE, associate

    rows = associate(
        tables,
        labels,
        outcome,
        extra=extra or (),
        adjust=adjust,
        order=order,
        output=output,
        overwrite=overwrite,
        **label_options,
    )
    files = f"Table: {output / TABLE}", f"Page: {output / PAGE}"
    print_lines([*rows.attrs["summary"], *files])
