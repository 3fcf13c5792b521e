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
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Score images, or a table of features, with a model. For research, not for diagnosis."""
    from gpufeat.io.tables import is_csv, write_table
    from gpufeat.learn.model import NOTICE, load_model

    is_csv(output)  # a wrong name is said before the work
    check_output(output, overwrite, [model, *inputs])
    loaded = load_model(model)
    with compile_notice(), progress_bar("Extracting") as progress:
        rows = loaded.predict(
            inputs, masks=masks, backend=backend.value, workers=workers, progress=progress
        )
    write_table(rows, output)

    failed = int(rows["score"].isna().sum())
    sizes = "{:.0f} to {:.0f} px".format(*loaded.long_sides)
    remarks = {
        "Failed, without a score (see `error`)": failed,
        f"Far outside the training sizes of {sizes} (`unusual_size`)": rows["unusual_size"].sum(),
        "Scored though no lesion was found (`no_lesion`)": rows["no_lesion"].sum(),
    }
    print_lines(
        [
            f"Scored: {len(rows) - failed:,}. At or above the threshold of "
            f"{loaded.threshold:.3f}: {rows['predicted'].sum():,}.",
            *(f"{remark}: {count:,}." for remark, count in remarks.items() if count),
            f"Scores: {output}. {NOTICE}",
        ]
    )
    raise typer.Exit(1 if failed else 0)
