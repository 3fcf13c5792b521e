"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class BackendName(StrEnum):
    auto = "auto"
    cuda = "cuda"
    cpu = "cpu"


Backend = Annotated[
    BackendName, typer.Option(help="auto takes a GPU that works; cuda never falls back.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads. Default: all usable cores.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Allow existing results to be discarded.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder or ZIP of lesion masks, paired by id."),
]
