"""gpufeat predict"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli.compiling import compile_notice
from gpufeat.cli.options import Backend, BackendName, Masks, Overwrite, Workers
from gpufeat.cli.output import check_output, print_lines
from gpufeat.cli.progress import progress_bar


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `gpufeat train`.")],
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT", readable=False, help="Images, folders, ZIPs or lists; or a table."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="TABLE", help="A .csv or .parquet file.")
    ],
    masks: Masks = None,
    extra: Annotated[
        list[Path] | None,
        typer.Option(
            "--with", metavar="TABLE", help="The model's further inputs, by image id. May repeat."
        ),
    ] = None,
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Score images, or a table of features, with a model. For research, not for diagnosis."""
    from gpufeat.io.tables import is_csv, write_table
    from gpufeat.learn.model import NOTICE, load_model

    is_csv(output)  # a wrong name is said before the work
    check_output(output, overwrite, [model, *inputs, *(extra or ())])
    loaded = load_model(model)
    with compile_notice(), progress_bar("Extracting") as progress:
        rows = loaded.predict(
            inputs,
            masks=masks,
            extra=extra or (),
            backend=backend.value,
            workers=workers,
            progress=progress,
        )
    write_table(rows, output)

    failed = int(rows["predicted"].isna().sum())
    sizes = "{:.0f} to {:.0f} px".format(*loaded.long_sides)
    remarks = {
        "Failed, without a score (see `error`)": failed,
        f"Far outside the training sizes of {sizes} (`unusual_size`)": rows["unusual_size"].sum(),
        "Scored though no lesion was found (`no_lesion`)": rows["no_lesion"].sum(),
        "Scored though a further input is blank (`blank_input`)": sum(rows.get("blank_input", ())),
    }
    if loaded.classes:
        calls = "Called: " + ", ".join(
            f"{(rows['predicted'] == name).sum():,} {name}" for name in loaded.classes
        )
    else:
        calls = f"At or above the threshold: {rows['predicted'].sum():,}"
    print_lines(
        [
            loaded.describe(),
            f"Scored: {len(rows) - failed:,}. {calls}.",
            *(f"{remark}: {count:,}." for remark, count in remarks.items() if count),
            f"Scores: {output}. {NOTICE}",
        ]
    )
    raise typer.Exit(1 if failed else 0)
