"""gpufeat bench"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.output import echo
from gpufeat.settings import Settings


def bench(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="INPUT", readable=False, help="Default: synthetic images."),
    ] = None,
    recipe: options.Recipe = "full",
    size: options.Size = 600,
    workers: options.Workers = None,
) -> None:
    """Time the CPU against the GPU, stage by stage and end to end, and compare their tables."""
    settings = Settings.of(recipe, size=size)

    from gpufeat.backends.choice import find_gpu
    from gpufeat.diagnostics.benchmark import benchmark, time_classifiers

    gpu, reason = find_gpu()
    if not gpu:
        echo(f"Timing the CPU alone: {reason or 'no GPU was found'}.")
    results = benchmark(inputs or [], settings, ["cpu", "cuda"] if gpu else ["cpu"], workers)

    def line(name: str, cells: list[Any]) -> None:
        echo(f"{name:34}" + "".join(f"{cell:>12}" for cell in cells))

    first = results[0]
    kind = "images" if inputs else "synthetic images"
    echo(f"{recipe} on {first.images} {kind}: {', '.join(r.device for r in results)}\n")
    line("ms an image, on one thread", [result.device.split()[0] for result in results])
    for stage in first.stages:
        line(f"  {stage}", [f"{1e3 * result.stages[stage]:.3f}" for result in results])
    echo(f"images/s, on {first.workers} cores")
    line("  from memory", [f"{result.from_memory:,.0f}" for result in results])
    line("  from files", [f"{result.from_files:,.0f}" for result in results])
    echo("seconds to fit 2,000 rows")
    for (classifier, engine), seconds in time_classifiers().items():
        cell = f"{seconds:.2f}"
        line(f"  {classifier} on {engine}", ["", cell] if engine == "cuML" else [cell])
    if gpu:
        equal = results[0].table == results[1].table
        echo("\nThe tables are equal, bit for bit." if equal else "\nTHE TABLES DIFFER.")
        raise typer.Exit(0 if equal else 2)
