"""gpufeat explain"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import progress_bar
from gpufeat.cli.predict import finish


def explain(
    context: typer.Context,
    model: options.ModelFile,
    inputs: options.Inputs,
    output: Annotated[
        Path, options.output("DIR", "The folder for explain.html and contributions.csv.")
    ],
    masks: options.Masks = None,
    extra: options.FurtherInputs = None,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show why a model gave each image its score. For research, not for diagnosis."""
    from gpufeat.inspection import explanation
    from gpufeat.io.outputs import check_folder
    from gpufeat.models.model import load_model

    check_folder(output, explanation.FILES, overwrite, [model, *inputs, *(extra or ())])
    loaded = load_model(model)
    with progress_bar("Explaining") as progress:
        why = explanation.explain(loaded, **options.keywords(context, "model"), progress=progress)
    written = f"Open {output / explanation.FILES[0]} in a browser to see the explanations."
    finish(loaded, why.scores, why.advice, written)
