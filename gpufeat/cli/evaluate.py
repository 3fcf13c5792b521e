"""gpufeat evaluate"""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import check_writable, echo, print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cohort.labels.options import LabelKeywords

Patients = Annotated[
    str | None,
    typer.Option(
        metavar="match|new",
        help="Whether equal ids mean the model's training patients, where that cannot be told.",
    ),
]


@learning.takes_label_flags
def evaluate(
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the report.")
    ] = Path("report"),
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="Test this model; do not cross-validate."),
    ] = None,
    patients: Patients = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Judge these scores of your own model, by image id."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="With --scores, the score from which an image is positive."),
    ] = None,
    extra: learning.With = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Fit on its train and validation rows and score its test rows, or use its folds.",
        ),
    ] = None,
    leave_out: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Score each of its values, or each `table`, in turn."),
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
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Cross-validate on labelled tables, or test a model or its scores, and write a report."""
    from gpufeat.report.evaluation import check_folder, write_report
    from gpufeat.study import evaluation

    check_folder(
        output,
        overwrite,
        [*tables, *labels, *map(Path, extra or ()), *filter(None, [model, scores])],
    )
    check_writable(output)
    cohort, frozen = learning.read_and_explain(tables, labels, label_options, extra, model, split)
    with progress_bar("Evaluating", "folds") as progress:
        result = evaluation.evaluate(
            cohort,
            model=frozen,
            patients=patients,
            scores=scores,
            threshold=threshold,
            split=split,
            leave_out=leave_out,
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
    metrics, said = result.metrics, cohort.summary()
    print_lines(line for line in metrics["summary"] if line not in said)
    echo("")
    print_lines([result.heading()])
    learning.print_figures(metrics["figures"])
    print_lines(
        [
            *_further_lines(metrics),
            "",
            *metrics["conclusions"],
            *metrics["cautions"],
            f"Report: {page}",
        ]
    )


def _further_lines(metrics: dict[str, Any]) -> list[str]:
    from gpufeat.cohort.labels.sheet import abridged
    from gpufeat.learn.figures import as_text, counted, difference_as_text, titles
    from gpufeat.study.shortcuts import CLUE_TITLES

    lead, title = next(iter(titles(metrics["figures"]).items()))
    lines = []

    def add(name: str, text: str) -> None:
        lines.append(f"  {name:31} {text}")

    if both := metrics.get("with_repeats"):
        add(f"{title}, with the {both['repeats']:,} left out", as_text(both["figures"][lead]))
    for row in metrics["classes"]:
        add(
            f"Sensitivity, {row['name']} ({row['positive']:,})",
            as_text(row["figures"]["sensitivity"]),
        )
    folds = metrics["folds"]
    if len(folds) > 1 and folds[0]["name"] is None:
        aucs = [auc for row in folds if (auc := row["figures"]["auc"]["value"]) is not None]
        add("AUC of each fold", f"{min(aucs):.3f} to {max(aucs):.3f}, mean {fmean(aucs):.3f}")
    parts = [(row["name"], row) for row in folds if row["name"]]
    parts += [
        (f"{by} {row['name']}", row) for by, rows in metrics["subgroups"].items() for row in rows
    ]
    for name, row in parts:
        cases = (
            f", {counted(row['positive_groups'], 'positive group')}" if "positive" in row else ""
        )
        add(
            f"{title}, {name} ({counted(row['images'], 'image')}{cases})",
            as_text(row["figures"][lead]),
        )
    for row in metrics.get("inputs", [])[:-1]:
        adds = f"; it adds {difference_as_text(row['adds'][lead])}" if row["adds"] else ""
        add(f"{title}, {row['name']} alone", as_text(row["figures"][lead]) + adds)
    for row in metrics.get("comparison", []):
        gap = (
            row["against_best"]
            and f"against the best {difference_as_text(row['against_best'][lead])}"
        )
        text = f"{as_text(row['figures'][lead])}; {gap or 'the best'}"
        add(f"{title}, {row['select']} + {row['classifier']}", text)
    for name, auc in metrics["shortcuts"].items():
        if auc is not None:
            add(f"AUC, {CLUE_TITLES[name].lower()} alone", f"{auc:.3f}")
    if metrics.get("overlapping"):
        ids = abridged((row["id"] for row in metrics["overlapping_images"]), 3)
        lines.append(
            f"Left out, overlapping with the training images: {metrics['overlapping']:,} ({ids}). "
            "The report lists them all."
        )
    return lines
