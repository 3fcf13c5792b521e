"""gpufeat train"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import BackendOption, Overwrite, Workers
from gpufeat.cli.output import echo, print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.learn import names
from gpufeat.models import NOTICE
from gpufeat.wording import counted

Outcome = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="Predict this ordinal or continuous column in place of a class."
    ),
]
Order = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,C", help="The outcome's values from low to high. May repeat."),
]
Patients = Annotated[
    names.Patients | None,
    typer.Option(help="Whether equal ids mean the model's own patients, where that is unclear."),
]


@learning.takes_label_flags
def train(
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    extra: learning.With = None,
    outcome: Outcome = None,
    order: Order = None,
    patients: Patients = None,
    select: learning.Select = None,
    classifier: learning.Classifier = None,
    sensitivity: learning.Sensitivity = None,
    folds: learning.Folds = 10,
    seed: learning.Seed = 0,
    backend: BackendOption = "auto",
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Train a model on labelled tables. For research, not for diagnosis."""
    from gpufeat.cohort.labels.vocabulary import split_part
    from gpufeat.io.outputs import check_file
    from gpufeat.learn.method import Method
    from gpufeat.report.terminal import aligned, figure_rows
    from gpufeat.study.examples import read_study
    from gpufeat.study.training import train_on

    check_file(output, overwrite, [*tables, *labels, *map(Path, extra or ())])
    options = LabelOptions(**label_options)
    study = read_study(tables, labels, options, extra or (), outcome, order, patients)
    cohort = study.cohort
    print_lines(cohort.summary())
    check_file(output, overwrite, cohort.files)  # some were found beside the labels
    if tests := sum(split_part(str(part)) == "test" for part in cohort.details.get("split", ())):
        echo(
            f"The model also learns from {counted(tests, 'image')} that the column split marks for "
            "testing. To keep a test set, choose the training images with --where."
        )
    method = Method.for_cohort(cohort, select, classifier, sensitivity, seed, backend)
    with progress_bar("Training", "fits") as progress:
        model = train_on(study, method, folds, workers, progress)
    model.save(output)
    print_lines(model.about["mixing"])
    echo(f"\nCross-validation: {method.describe()}")
    print_lines(aligned(figure_rows(model.about["figures"])))
    print_lines([*model.about["averaging"], f"Model: {output}. {model.describe()} {NOTICE}"])
