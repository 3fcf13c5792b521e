"""gpufeat calibrate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import echo, print_lines
from gpufeat.models import NOTICE

_SHOWN = "auc", "accuracy", "sensitivity", "specificity", "balanced_accuracy"


@takes_label_flags
def calibrate(
    context: typer.Context,
    model: options.ModelFile,
    tables: options.Tables,
    labels: options.Labels,
    output: Annotated[Path, options.output("MODEL", "The new model file.")],
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="X", help="The threshold's target sensitivity. Default: the model's."),
    ] = None,
    extra: options.FurtherInputs = None,
    patients: options.Patients = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
) -> None:
    """Refit a model's calibration and threshold on another clinic's labelled images."""
    from gpufeat.io.outputs import check_file
    from gpufeat.learn.figures import as_text, titles
    from gpufeat.study.recalibration import calibrate

    check_file(output, overwrite, [model, *tables, *labels, *(extra or ())])
    calibrated = calibrate(**options.keywords(context))
    record = calibrated.about["calibration"]
    before, after = record["before"], record["after"]
    print_lines([*record["summary"], "", f"  {'On these images':32}{'Before':24}After"])
    for name, title in titles(before).items():
        if name in _SHOWN:
            echo(f"  {title:32}{as_text(before[name]):23} {as_text(after[name])}")
    echo("The figures after calibration are optimistic, since these images set the threshold.")
    print_lines([f"Model: {output}. {calibrated.describe()} {NOTICE}"])
