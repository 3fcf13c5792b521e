"""gpufeat inspect"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import print_lines, progress_bar, say


def inspect(
    context: typer.Context,
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE", readable=False, help="Images, folders or ZIPs."),
    ],
    output: Annotated[Path, options.output("PNG", "One picture, or a folder for one each.")],
    recipe: options.Recipe = "full",
    features: options.Features = None,
    no_clean: options.NoClean = False,
    size: options.Size = 600,
    fast_decode: options.FastDecode = False,
    segmenter: options.Segmenter = None,
    masks: options.Masks = None,
    segment_missing: options.SegmentMissing = False,
    backend: options.Backend = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Draw what cleaning, segmentation and the descriptors saw in each image."""
    settings = options.settings(context)

    from gpufeat.inspection.files import write_inspections
    from gpufeat.run.engine import Engine

    # The CPU checks every image that a GPU draws, so a GPU is used only if it is asked for.
    engine = Engine(settings, "cuda" if backend == "cuda" else "cpu")
    with progress_bar("Drawing") as progress:
        files, failures = write_inspections(inputs, output, engine, masks, overwrite, progress, say)
    if files:
        what = files[0] if len(files) == 1 else f"{len(files):,} pictures in {output}"
        print_lines([f"Wrote {what}"])
    print_lines(f"Failed: {row.path}: {row.error}" for row in failures)
    raise typer.Exit(0 if not failures else 1 if files else 2)
