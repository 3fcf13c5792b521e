"""gpufeat explain"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli.options import BackendOption, Masks, Overwrite, Workers
from gpufeat.cli.predict import FurtherInputs, Inputs, ModelFile, finish
from gpufeat.cli.progress import progress_bar


def explain(
    model: ModelFile,
    inputs: Inputs,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="The folder for explain.html and contributions.csv.",
        ),
    ],
    masks: Masks = None,
    extra: FurtherInputs = None,
    backend: BackendOption = "auto",
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Show why a model gave each image its score. For research, not for diagnosis."""
    from gpufeat.inspection import explanation
    from gpufeat.io.outputs import check_folder
    from gpufeat.models.model import load_model

    check_folder(output, explanation.FILES, overwrite, [model, *inputs, *(extra or ())])
    loaded = load_model(model)
    with progress_bar("Explaining") as progress:
        why = explanation.explain(
            loaded,
            inputs,
            output,
            masks=masks,
            extra=extra or (),
            backend=backend,
            workers=workers,
            overwrite=overwrite,
            progress=progress,
        )
    written = f"Open {output / explanation.FILES[0]} in a browser to see the explanations."
    finish(loaded, why.scores, why.advice, written)
