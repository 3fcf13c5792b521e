"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gpufeat.settings import RECIPES, SEGMENTERS


class BackendName(StrEnum):
    auto = "auto"
    cuda = "cuda"
    cpu = "cpu"


Backend = Annotated[
    BackendName, typer.Option(help="auto takes a GPU that works; cuda never falls back.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: all usable cores.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Allow existing results to be discarded.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder or ZIP of lesion masks, paired by id."),
]
SegmentMissing = Annotated[
    bool, typer.Option("--segment-missing", help="With --masks: segment the images that have none.")
]
Segmenter = Annotated[
    str | None,
    typer.Option(
        metavar="|".join(SEGMENTERS), help="What finds the lesion. Default: the recipe's."
    ),
]
Recipe = Annotated[
    str, typer.Option(metavar="|".join(RECIPES), help="The cleaning, segmenter and families.")
]
Features = Annotated[
    str | None, typer.Option(metavar="ks,glcm,...", help="These families in place of the recipe's.")
]
NoClean = Annotated[
    bool, typer.Option("--no-clean", help="Leave frame, noise and hair as they are.")
]
Size = Annotated[
    int, typer.Option(metavar="N", help="Scale the long side to N pixels; 0 does not scale.")
]
FastDecode = Annotated[
    bool, typer.Option("--fast-decode", help="Let the JPEG decoder shrink. It changes the values.")
]
