"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.settings import RECIPES, SEGMENTERS, BackendName

BackendOption = Annotated[
    BackendName, typer.Option(help="auto uses a GPU if one works. cuda never uses the CPU.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The number of cores. Default: all.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Allow existing results to be discarded.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder or container of lesion masks, named by image id."),
]
SegmentMissing = Annotated[
    bool, typer.Option("--segment-missing", help="Segment the images that have no mask in --masks.")
]
Segmenter = Annotated[
    str | None,
    typer.Option(
        metavar="|".join(SEGMENTERS),
        help="The method that outlines the lesion. Default: the recipe's.",
    ),
]
Recipe = Annotated[
    str, typer.Option(metavar="|".join(RECIPES), help="The cleaning, segmenter and families.")
]
Features = Annotated[
    str | None, typer.Option(metavar="ks,glcm,...", help="Compute only these feature families.")
]
NoClean = Annotated[
    bool, typer.Option("--no-clean", help="Leave frame, noise and hair as they are.")
]
Size = Annotated[
    int, typer.Option(metavar="N", help="Scale the long side to N pixels; 0 does not scale.")
]
FastDecode = Annotated[
    bool,
    typer.Option(
        "--fast-decode", help="Shrink JPEG files while decoding. This changes the values."
    ),
]
