"""gpufeat evaluate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import options
from gpufeat.cli.label_flags import takes_label_flags
from gpufeat.cli.output import print_lines, progress_bar


@takes_label_flags
def evaluate(
    context: typer.Context,
    tables: options.Tables,
    labels: options.Labels,
    output: Annotated[Path, options.output("DIR", "The folder for the report.")] = Path("report"),
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="MODEL", help="Test this model in place of cross-validating."
        ),
    ] = None,
    patients: options.Patients = None,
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
    extra: options.With = None,
    outcome: options.Outcome = None,
    order: options.Order = None,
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
    select: options.Select = None,
    classifier: options.Classifier = None,
    sensitivity: options.Sensitivity = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also try every selector with the SVM and the forest.")
    ] = False,
    folds: options.Folds = 10,
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="Average over N different sets of folds.")
    ] = 1,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="Add figures for each value of this column. May repeat."
        ),
    ] = None,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    **label_options: Any,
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
    keywords = options.keywords(context, "output", "overwrite")
    with progress_bar("Evaluating", "folds") as progress:
        result = evaluation.evaluate(**keywords, progress=progress, on_summary=print_lines)
    page = write_report(result, output, overwrite)
    print_lines(["", *as_lines(result.findings), f"Report: {page}"])
