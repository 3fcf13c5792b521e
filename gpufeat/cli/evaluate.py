"""gpufeat evaluate"""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Unpack

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Backend, BackendName, Overwrite, Workers
from gpufeat.cli.output import echo, print_lines
from gpufeat.cli.progress import progress_bar
from gpufeat.cohort.labels.options import LabelKeywords
from gpufeat.wording import counted

Patients = Annotated[
    str | None,
    typer.Option(
        metavar="match|new",
        help="Say whether equal ids are the model's training patients, if gpufeat cannot tell.",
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
        typer.Option(
            "--model", metavar="MODEL", help="Test this model in place of cross-validating."
        ),
    ] = None,
    patients: Patients = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file of your own model's scores, with image ids."),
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
    backend: Backend = BackendName.auto,
    workers: Workers = None,
    overwrite: Overwrite = False,
    **label_options: Unpack[LabelKeywords],
) -> None:
    """Cross-validate on labelled tables, or test a model or its scores, and write a report."""
    from gpufeat.study.fit_processes import starting_early

    fits = 0 if model or scores or split or leave_out else folds * repeats
    with starting_early(tables, workers, fits):
        from gpufeat.io.outputs import check_folder
        from gpufeat.report.evaluation import FILES, write_report
        from gpufeat.study import evaluation

        check_folder(
            output,
            FILES,
            overwrite,
            [*tables, *labels, *map(Path, extra or ()), *filter(None, [model, scores])],
        )
        # Where nothing is fitted, the summary can wait for the choice of test images.
        quiet = bool(model or scores)
        cohort, frozen = learning.read_and_explain(
            tables, labels, label_options, extra, model, split, quiet
        )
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
    metrics, said = result.metrics, [] if quiet else cohort.summary()
    print_lines(line for line in metrics["summary"] if line not in said)
    echo("")
    print_lines([result.heading()])
    learning.print_figures(metrics["figures"], _further_rows(metrics))
    print_lines(
        ["", *_overlap(metrics), *metrics["conclusions"], *metrics["cautions"], f"Report: {page}"]
    )


def _further_rows(metrics: dict[str, Any]) -> list[tuple[str, str]]:
    from gpufeat.learn.figures import as_text, difference_as_text, titles
    from gpufeat.study.conclusions import input_title
    from gpufeat.study.shortcuts import CLUE_TITLES

    lead, title = next(iter(titles(metrics["figures"]).items()))
    lines: list[tuple[str, str]] = []

    def add(name: str, text: str) -> None:
        lines.append((name, text))

    if (both := metrics.get("with_repeats")) and both["repeats"]:
        add(
            f"{title}, with {counted(both['repeats'], 'leaked image')}",
            as_text(both["figures"][lead]),
        )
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
            f"{title}, {name}",
            f"{as_text(row['figures'][lead])}; {counted(row['images'], 'image')}{cases}",
        )
    for row in metrics.get("inputs", [])[:-1]:
        gain = row["adds"] and f"; gain when added {difference_as_text(row['adds'][lead])}"
        alone = as_text(row["figures"][lead])
        add(f"{title} of {input_title(row['name'])} alone", alone + (gain or ""))
    for row in metrics.get("comparison", []):
        gap = (
            row["against_best"]
            and f"against the best {difference_as_text(row['against_best'][lead])}"
        )
        text = f"{as_text(row['figures'][lead])}; {gap or 'the best'}"
        add(f"{title}, {row['select']} + {row['classifier']}", text)
    for name, auc in metrics["shortcuts"].items():
        if auc is not None:
            add(f"AUC of {CLUE_TITLES[name].lower()} alone", f"{auc:.3f}")
    return lines


def _overlap(metrics: dict[str, Any]) -> list[str]:
    from gpufeat.wording import abridged

    if not metrics.get("overlapping"):
        return []
    ids = abridged((row["id"] for row in metrics["overlapping_images"]), 3)
    return [
        f"The figures leave out {counted(metrics['overlapping'], 'image')} overlapping with the "
        f"training set ({ids}). The report lists them all."
    ]
