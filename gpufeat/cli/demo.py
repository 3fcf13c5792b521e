"""gpufeat demo"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import echo
from gpufeat.errors import GpufeatError

IMAGES = 120
_NOTE = "These images were drawn by `gpufeat demo`. They are synthetic and show no patient.\n"


def demo(
    context: typer.Context,
    output: Annotated[Path, options.output("DIR", "The folder for the results.")] = Path(
        "gpufeat-demo"
    ),
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw synthetic lesions, and make a table, an audit, a report and a model from them."""
    from gpufeat.io.outputs import check_writable
    from gpufeat.report.commands import command
    from gpufeat.synthetic.archive import write_archive

    check_writable(output)
    note = output / "SYNTHETIC.txt"
    if output.exists() and any(output.iterdir()) and not (note.exists() or overwrite):
        raise GpufeatError(f"{output} holds other files. Name another folder, or use --overwrite.")
    output.mkdir(parents=True, exist_ok=True)
    note.write_text(_NOTE, "utf-8")
    echo(f"Drawing {IMAGES} synthetic lesions. Their figures say nothing about real skin.")
    images, labels = write_archive(output, IMAGES)
    table = output / "features.parquet"
    # --backend cuda asks for the kernels. So few rows need no cuML.
    kernels, fitting = [f"--backend={backend}"], ["--backend=cpu"]
    cores, study = [f"--workers={workers}"] if workers else [], [table, "--labels", labels, "-o"]
    for words, flags in (
        (["extract", images, "-o", table], kernels + cores),
        (["inspect", images / "synthetic_000.jpg", "-o", output / "inspect.png"], kernels),
        (["audit", *study, output / "audit"], kernels + cores),
        (["evaluate", *study, output / "report"], fitting + cores),
        (["train", *study, output / "model.gpufeat"], fitting + cores),
    ):
        echo(f"\n$ {command(*words)}")
        arguments = [*map(str, words), *flags, "--overwrite"]
        if status := context.find_root().command.main(arguments, standalone_mode=False):
            raise typer.Exit(status)
