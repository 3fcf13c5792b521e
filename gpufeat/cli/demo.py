"""gpufeat demo"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli.audit import audit
from gpufeat.cli.evaluate import evaluate
from gpufeat.cli.extract import extract
from gpufeat.cli.inspect import inspect
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import echo
from gpufeat.cli.train import train
from gpufeat.errors import GpufeatError

IMAGES = 120
_NOTE = "These images were drawn by `gpufeat demo`. They are synthetic and show no patient.\n"


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
    ] = Path("gpufeat-demo"),
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw synthetic lesions, and make a table, an audit, a report and a model from them."""
    from gpufeat.io.outputs import check_writable
    from gpufeat.synthetic.archive import write_archive

    check_writable(output)
    note = output / "SYNTHETIC.txt"
    if output.exists() and any(output.iterdir()) and not (note.exists() or overwrite):
        raise GpufeatError(f"{output} holds other files. Name another folder, or use --overwrite.")
    output.mkdir(parents=True, exist_ok=True)
    note.write_text(_NOTE, "utf-8")
    echo(f"Drawing {IMAGES} synthetic lesions. Their figures say nothing about real skin.")
    images, labels = write_archive(output, IMAGES)
    table, picture, model = (
        output / name for name in ("features.parquet", "inspect.png", "model.gpufeat")
    )
    first = images / "synthetic_000.jpg"
    # --backend cuda asks for the kernels. So few rows need no cuML.
    steps = {
        f"extract {images} -o {table}": lambda: extract(
            [str(images)], table, backend=backend, workers=workers, overwrite=True
        ),
        f"inspect {first} -o {picture}": lambda: inspect(
            [first], picture, backend=backend, overwrite=True
        ),
        f"audit {table} --labels {labels} -o {output / 'audit'}": lambda: audit(
            [table], output / "audit", [labels], backend=backend, workers=workers, overwrite=True
        ),
        f"evaluate {table} --labels {labels} -o {output / 'report'}": lambda: evaluate(
            [table],
            [labels],
            output / "report",
            backend=BackendName.cpu,
            workers=workers,
            overwrite=True,
        ),
        f"train {table} --labels {labels} -o {model}": lambda: train(
            [table], [labels], model, backend=BackendName.cpu, workers=workers, overwrite=True
        ),
    }
    for command, step in steps.items():
        echo(f"\n$ gpufeat {command}")
        try:
            step()
        except typer.Exit as ended:
            if ended.exit_code:
                raise
