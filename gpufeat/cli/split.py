"""gpufeat split"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import print_lines


@takes_label_flags
def split(
    context: typer.Context,
    tables: options.Tables,
    output: Annotated[Path, options.output("FILE", "A .csv or .parquet file.")],
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Labels, for classes and patient ids. May repeat."),
    ] = None,
    test: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share for testing. Default: 0.2.")
    ] = None,
    valid: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share for validation. Default: none.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Make K folds in place of --test and --valid.")
    ] = None,
    seed: options.Seed = 0,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier split, whose images keep their parts."),
    ] = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
) -> None:
    """Split an archive for your own model, so that no lesion or patient is in two parts."""
    from gpufeat.cohort.split_file import split

    rows = split(**options.keywords(context))
    print_lines([*rows.attrs["summary"], f"Splits: {output}"])
