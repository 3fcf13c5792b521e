"""gpufeat audit"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import BackendOption, Overwrite, Workers
from gpufeat.cli.output import print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cohort.labels.options import LabelKeywords


@learning.takes_label_flags
def audit(
    tables: learning.Tables,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the audit.")
    ],
    labels: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Labels, to find conflicts and shortcuts. May repeat."),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier split, to tell new images from old ones."),
    ] = None,
    pictures: Annotated[
        int, typer.Option(min=0, metavar="N", help="At most this many images get a picture.")
    ] = 20_000,
    masks: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The folder that now holds the tables' given masks."),
    ] = None,
    backend: BackendOption = "auto",
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Show what is in an archive and what is wrong with it, in pages that open from disk."""
    from gpufeat.auditing import audit as report

    with progress_bar("Drawing") as progress:
        found = report.audit(
            tables,
            labels or None,
            output=output,
            keep=keep,
            pictures=pictures,
            masks=masks,
            overwrite=overwrite,
            backend=backend,
            workers=workers,
            progress=progress,
            **label_options,
        )
    closing = f"Open {output / 'audit.html'} to see the images and the next steps."
    print_lines([*found.notes, *found.summary, closing])
