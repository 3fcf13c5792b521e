"""gpufeat evaluate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import check_writable, echo, print_lines
from gpufeat.cli.progress import progress_bar


def evaluate(
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the report.")
    ],
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="Test this model; do not cross-validate."),
    ] = None,
    select: learning.Select = None,
    classifier: learning.Classifier = None,
    sensitivity: learning.Sensitivity = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Add every selector with the SVM and the forest.")
    ] = False,
    folds: learning.Folds = 10,
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="Average over N different sets of folds.")
    ] = 1,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Add figures for each subgroup. May repeat."),
    ] = None,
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
    """Cross-validate on labelled tables, or test a model on them, and write a report."""
    from gpufeat.report.evaluation import check_folder, write_report
    from gpufeat.study import evaluation

    check_folder(output, overwrite)
    check_writable(output)
    dataset = learning.read_and_explain(
        tables, labels, id_column, label_column, positive, group, not_group, where
    )
    with progress_bar("Evaluating", "folds") as progress:
        result = evaluation.evaluate(
            dataset,
            model=model,
            select=select,
            classifier=classifier,
            sensitivity=sensitivity,
            compare=compare,
            folds=folds,
            repeats=repeats,
            by=by or (),
            seed=seed,
            backend=backend.value,
            workers=workers,
            progress=progress,
        )
    page = write_report(result, output, overwrite)
    echo(f"\n{result.metrics['kind'].capitalize()}: {result.method.describe()}")
    learning.print_figures(result.metrics["figures"])
    print_lines([*_further_lines(result.metrics), f"Report: {page}"])


def _further_lines(metrics: dict[str, Any]) -> list[str]:
    from gpufeat.study.metrics import as_text

    named = [
        (f"{row['select']} + {row['classifier']}", row) for row in metrics.get("comparison", [])
    ]
    for column, rows in metrics["subgroups"].items():
        named += [(f"{column} {row['name']} ({row['images']:,})", row) for row in rows]
    lines = [f"  {f'AUC, {name}':31} {as_text(row['figures']['auc'])}" for name, row in named]
    for name, auc in metrics["shortcuts"].items():
        if auc is not None:
            clue = name.replace("_", " ")
            lines.append(f"  {f'AUC, {clue} alone':32}{auc:.3f}")
    if "model" in metrics:
        lines += [
            f"Left out, overlapping with the training images: {metrics['overlapping']:,}. "
            f"Tested: {metrics['counts']['images']:,}.",
            f"Far outside the training images' sizes: {metrics['unusual_size']:,}.",
        ]
    return lines
