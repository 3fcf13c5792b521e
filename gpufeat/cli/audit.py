"""gpufeat audit"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import print_lines, progress_bar


@takes_label_flags
def audit(
    context: typer.Context,
    tables: options.Tables,
    output: Annotated[Path, options.output("DIR", "The folder for the audit.")],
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
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
) -> None:
    """Show what is in an archive and what is wrong with it, in pages that open from disk."""
    from gpufeat.auditing.audit import audit

    with progress_bar("Drawing") as progress:
        found = audit(**options.keywords(context), progress=progress)
    closing = f"Open {output / 'audit.html'} to see the images and the next steps."
    print_lines([*found.notes, *found.summary, closing])
