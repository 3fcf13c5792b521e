"""gpufeat evaluate"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import BackendOption, Overwrite, Workers
from gpufeat.cli.output import print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cli.train import Order, Outcome, Patients
from gpufeat.cohort.labels.options import LabelKeywords


@learning.takes_label_flags
def evaluate(
    context: typer.Context,
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the report.")
    ] = Path("report"),
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="MODEL", help="Test this model in place of cross-validating."
        ),
    ] = None,
    patients: Patients = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of your own model's scores, with image ids."),
    ] = None,
    score_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of --scores, if it has others.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="With --scores, the score from which an image is positive."),
    ] = None,
    extra: learning.With = None,
    outcome: Outcome = None,
    order: Order = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="A column of the labels that marks train, validation and test, or numbers folds.",
        ),
    ] = None,
    leave_out: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Test on each value of this column in turn, or on each table if it is `table`.",
        ),
    ] = None,
    select: learning.Select = None,
    classifier: learning.Classifier = None,
    sensitivity: learning.Sensitivity = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also try every selector with the SVM and the forest.")
    ] = False,
    folds: learning.Folds = 10,
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="Average over N different sets of folds.")
    ] = 1,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Add figures for each value of this column. May repeat."
        ),
    ] = None,
    seed: learning.Seed = 0,
    backend: BackendOption = "auto",
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Cross-validate on labelled tables, or test a model or its scores, and write a report."""
    from gpufeat.study.fit_processes import start_fit_workers

    fits = 0 if model or scores or split or leave_out else folds * repeats
    start_fit_workers(tables, workers, fits, compare)
    from gpufeat.io.outputs import check_folder
    from gpufeat.report.evaluation import FILES, write_report
    from gpufeat.report.terminal import as_lines
    from gpufeat.study import evaluation

    inputs = [*tables, *labels, *map(Path, extra or ()), *filter(None, [model, scores])]
    check_folder(output, FILES, overwrite, inputs)
    # Each option is the library's keyword of the same name.
    keywords = {name: value for name, value in context.params.items() if value is not None}
    del keywords["output"], keywords["overwrite"]
    with progress_bar("Evaluating", "folds") as progress:
        result = evaluation.evaluate(**keywords, progress=progress, on_summary=print_lines)
    page = write_report(result, output, overwrite)
    print_lines(["", *as_lines(result.findings), f"Report: {page}"])
