"""gpufeat predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpufeat.cli.compiling import compile_notice
from gpufeat.cli.options import Backend, BackendName, Masks, Overwrite, Workers
from gpufeat.cli.output import check_output, print_lines
from gpufeat.cli.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from gpufeat.models.model import Model

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="From `gpufeat train`.")]
Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT", readable=False, help="Images, folders, ZIPs or lists; or a table."
    ),
]
FurtherInputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--with", metavar="TABLE", help="The model's further inputs, by image id. May repeat."
    ),
]


def predict(
    model: ModelFile,
    inputs: Inputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="TABLE", help="A .csv or .parquet file.")
    ],
    masks: Masks = None,
    extra: FurtherInputs = None,
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Score images, or a table of features, with a model. For research, not for diagnosis."""
    from gpufeat.io.tables import is_csv, write_table
    from gpufeat.models.inputs import table_of
    from gpufeat.models.model import load_model

    is_csv(output)  # a wrong name is said before the work
    check_output(output, overwrite, [model, *inputs, *(extra or ())])
    loaded = load_model(model)
    with compile_notice(), progress_bar("Extracting") as progress:
        table, _ = table_of(
            loaded, inputs, masks, extra or (), backend.value, workers, progress=progress
        )
    answers = loaded.answers(table, extra or ())
    write_table(answers.rows, output)
    finish(loaded, answers.rows, answers.advice, f"Scores: {output}")


def finish(model: "Model", rows: "pd.DataFrame", advice: str | None, written: str) -> None:
    """Print the summary, and exit with 1 if any image has no score."""
    from gpufeat.models.model import NOTICE

    scored, refused = rows[rows["status"] == "ok"], rows["no_lesion"] | rows["outlier"]
    sizes = "{:.0f} to {:.0f} px".format(*model.long_sides)
    remarks = {
        "Failed, without a score (see `error`)": len(rows) - len(scored) - refused.sum(),
        **{
            f"No score, because {why}": n
            for why, n in rows["error"][refused].value_counts().items()
        },
        f"Far outside the training sizes of {sizes} (`unusual_size`)": scored["unusual_size"].sum(),
        "Scored though a further input is blank (`blank_input`)": sum(
            scored.get("blank_input", ())
        ),
    }
    if model.classes:
        calls = "Called: " + ", ".join(
            f"{(rows['predicted'] == name).sum():,} {name}" for name in model.classes
        )
    else:
        calls = f"At or above the threshold: {rows['predicted'].sum():,}"
    print_lines(
        [
            model.describe(),
            f"Scored: {len(scored):,}. {calls}.",
            *(f"{remark}: {count:,}." for remark, count in remarks.items() if count),
            *filter(None, [advice]),
            f"{written}. {NOTICE}",
        ]
    )
    raise typer.Exit(1 if len(scored) < len(rows) else 0)
