"""gpufeat train"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import echo, print_lines, progress_bar
from gpufeat.models import NOTICE


@takes_label_flags
def train(
    context: typer.Context,
    tables: options.Tables,
    labels: options.Labels,
    output: Annotated[Path, options.output("MODEL", "The model file to write.")],
    extra: options.With = None,
    outcome: options.Outcome = None,
    order: options.Order = None,
    patients: options.Patients = None,
    select: options.Select = None,
    classifier: options.Classifier = None,
    sensitivity: options.Sensitivity = None,
    folds: options.Folds = 10,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
) -> None:
    """Train a model on labelled tables. For research, not for diagnosis."""
    from gpufeat.io.outputs import check_file
    from gpufeat.learn.method import Method
    from gpufeat.report.terminal import aligned, figure_rows
    from gpufeat.study.training import train

    check_file(output, overwrite, [*tables, *labels, *map(Path, extra or ())])
    with progress_bar("Training", "fits") as progress:
        model = train(**options.keywords(context), progress=progress, on_summary=print_lines)
    print_lines(model.about["mixing"])
    echo(f"\nCross-validation: {Method.from_dict(model.about['method']).describe()}")
    print_lines(aligned(figure_rows(model.about["figures"])))
    print_lines([*model.about["averaging"], f"Model: {output}. {model.describe()} {NOTICE}"])
