"""gpufeat inspect"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli.options import (
    BackendOption,
    FastDecode,
    Features,
    Masks,
    NoClean,
    Overwrite,
    Recipe,
    Segmenter,
    SegmentMissing,
    Size,
)
from gpufeat.cli.output import echo, print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.settings import Settings


def inspect(
    images: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGE", readable=False, help="Images, folders or ZIPs."),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="PNG", help="One picture, or a folder for one each."
        ),
    ],
    recipe: Recipe = "full",
    features: Features = None,
    no_clean: NoClean = False,
    size: Size = 600,
    fast_decode: FastDecode = False,
    segmenter: Segmenter = None,
    masks: Masks = None,
    segment_missing: SegmentMissing = False,
    backend: BackendOption = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Draw what cleaning, segmentation and the descriptors saw in each image."""
    from gpufeat.io.find import lists_masks

    given = masks or lists_masks(images)
    settings = Settings.of(
        recipe,
        features,
        clean=not no_clean,
        size=size,
        fast_decode=fast_decode,
        given_masks=given,
        segmenter=segmenter,
        segment_missing=segment_missing,
    )

    from gpufeat.inspection.files import write_inspections
    from gpufeat.run.engine import Engine

    # The CPU checks every image that a GPU draws, so a GPU is used only if it is asked for.
    engine = Engine(settings, "cuda" if backend == "cuda" else "cpu")
    with progress_bar("Drawing") as progress:
        files, failures, notice = write_inspections(
            images, output, engine, masks, overwrite, progress
        )
    if notice:
        echo(notice, err=True)
    if files:
        what = files[0] if len(files) == 1 else f"{len(files):,} pictures in {output}"
        print_lines([f"Wrote {what}"])
    print_lines(f"Failed: {row.path}: {row.error}" for row in failures)
    raise typer.Exit(0 if not failures else 1 if files else 2)
