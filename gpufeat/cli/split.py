"""gpufeat split"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Overwrite
from gpufeat.cli.output import print_lines
from gpufeat.cohort.labels.options import LabelKeywords


@learning.takes_label_flags
def split(
    tables: learning.Tables,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet file.")
    ],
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
    seed: learning.Seed = 0,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier split, whose images keep their parts."),
    ] = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Split an archive for your own model, so that no lesion or patient is in two parts."""
    from gpufeat.cohort import split_file

    rows = split_file.split(
        tables,
        labels or None,
        output=output,
        test=test,
        valid=valid,
        folds=folds,
        seed=seed,
        keep=keep,
        overwrite=overwrite,
        **label_options,
    )
    print_lines([*rows.attrs["summary"], f"Splits: {output}"])
