"""gpufeat train"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import check_output, echo, print_lines
from gpufeat.cli.progress import progress_bar


def train(
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    multiclass: learning.Multiclass = False,
    extra: learning.With = None,
    select: learning.Select = None,
    classifier: learning.Classifier = None,
    sensitivity: learning.Sensitivity = None,
    folds: learning.Folds = 10,
    seed: learning.Seed = 0,
    id_column: learning.IdColumn = None,
    label_column: learning.LabelColumn = None,
    positive: learning.Positive = None,
    group: learning.Group = None,
    not_group: learning.NotGroup = None,
    where: learning.Where = None,
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled tables. For research, not for diagnosis."""
    from gpufeat.learn.method import Method
    from gpufeat.models.model import NOTICE
    from gpufeat.study import training

    check_output(output, overwrite, [*tables, *labels, *map(Path, extra or ())])
    dataset = learning.read_and_explain(
        tables,
        labels,
        extra,
        multiclass=multiclass,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    check_output(output, overwrite, dataset.files)  # some were found beside the labels
    with progress_bar("Training", "folds") as progress:
        model = training.train(
            dataset,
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
    print_lines([f"Model: {output}. {model.describe()} {NOTICE}"])
