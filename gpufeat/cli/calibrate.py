"""gpufeat calibrate"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Overwrite
from gpufeat.cli.output import echo, print_lines
from gpufeat.cli.predict import FurtherInputs, ModelFile
from gpufeat.cli.train import Patients
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.models import NOTICE

_SHOWN = "auc", "accuracy", "sensitivity", "specificity", "balanced_accuracy"


@learning.takes_label_flags
def calibrate(
    model: ModelFile,
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The new model file.")
    ],
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="X", help="The threshold's target sensitivity. Default: the model's."),
    ] = None,
    extra: FurtherInputs = None,
    patients: Patients = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Refit a model's calibration and threshold on another clinic's labelled images."""
    from gpufeat.io.outputs import check_file
    from gpufeat.learn.figures import as_text, titles
    from gpufeat.study.examples import read_study
    from gpufeat.study.recalibration import calibrate_on

    check_file(output, overwrite, [model, *tables, *labels, *(extra or ())])
    options = LabelOptions(**label_options)
    study = read_study(tables, labels, options, extra=extra or (), model=model)
    check_file(output, overwrite, study.cohort.files)  # some were found beside the labels
    calibrated, used = calibrate_on(study, sensitivity, patients)
    calibrated.save(output)

    before, after = (calibrated.about["calibration"][when] for when in ("before", "after"))
    print_lines([*used.summary(), "", f"  {'On these images':32}{'Before':24}After"])
    for name, title in titles(before).items():
        if name in _SHOWN:
            echo(f"  {title:32}{as_text(before[name]):23} {as_text(after[name])}")
    echo("The figures after calibration are optimistic, since these images set the threshold.")
    print_lines([f"Model: {output}. {calibrated.describe()} {NOTICE}"])
