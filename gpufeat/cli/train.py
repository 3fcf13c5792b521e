"""gpufeat train"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import echo, print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cohort.labels.options import LabelKeywords
from gpufeat.wording import counted


@learning.takes_label_flags
def train(
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    extra: learning.With = None,
    select: learning.Select = None,
    classifier: learning.Classifier = None,
    sensitivity: learning.Sensitivity = None,
    folds: learning.Folds = 10,
    seed: learning.Seed = 0,
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Train a model on labelled tables. For research, not for diagnosis."""
    from gpufeat.cohort.labels.vocabulary import split_part
    from gpufeat.io.outputs import check_file
    from gpufeat.learn.method import Method
    from gpufeat.models.model import NOTICE
    from gpufeat.study import training

    check_file(output, overwrite, [*tables, *labels, *map(Path, extra or ())])
    cohort, _ = learning.read_and_explain(tables, labels, label_options, extra)
    check_file(output, overwrite, cohort.files)  # some were found beside the labels
    if tests := sum(split_part(str(part)) == "test" for part in cohort.details.get("split", ())):
        echo(
            f"The model also learns from {counted(tests, 'image')} that the column split marks for "
            "testing. To keep a test set, choose the training images with --where."
        )
    with progress_bar("Training", "folds") as progress:
        model = training.train(
            cohort,
            select=select,
            classifier=classifier,
            sensitivity=sensitivity,
            folds=folds,
            seed=seed,
            backend=backend.value,
            workers=workers,
            progress=progress,
        )
    model.save(output)
    print_lines(model.about["mixing"])
    echo(f"\nCross-validation: {Method.from_dict(model.about['method']).describe()}")
    learning.print_figures(model.about["figures"])
    print_lines([*model.about["averaging"], f"Model: {output}. {model.describe()} {NOTICE}"])
