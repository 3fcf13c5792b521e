"""The options and the output that the commands of a study share."""

from collections.abc import Collection, Sequence
from dataclasses import Field
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufeat.cli.compiling import compile_notice
from gpufeat.cli.output import print_lines
from gpufeat.cohort.labels.options import DECLARED, F, LabelKeywords, LabelOptions, with_parameters

if TYPE_CHECKING:
    from gpufeat.cohort.cohort import Cohort
    from gpufeat.learn.figures import Figures
    from gpufeat.models.model import Model

Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE", help="Tables from `gpufeat extract`.")
]
Labels = Annotated[
    list[Path],
    typer.Option(metavar="FILE", help="A label file, or a folder of class folders. May repeat."),
]
Select = Annotated[
    str | None,
    typer.Option(
        metavar="none|fisher|cfs|fcbf", help="The feature selector. Default: the recipe's."
    ),
]
Classifier = Annotated[
    str | None,
    typer.Option(
        metavar="blend|svm|rf|oneclass|logistic", help="The classifier. Default: the recipe's."
    ),
]
Sensitivity = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        help="The threshold's target sensitivity. By default it maximises balanced accuracy.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, metavar="N", help="The random seed for the folds and all sampling.")
]
Folds = Annotated[
    int, typer.Option(min=2, metavar="N", help="The number of cross-validation folds.")
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="COLUMN|TABLE",
        help="A further input: a column of the labels, or a table keyed by id. May repeat.",
    ),
]


def takes_label_flags(command: F, hidden: Collection[str] = ()) -> F:
    """Give a command a flag for each label option, in place of its `**label_options`."""

    def parameter(declared: Field[Any]) -> Parameter:
        repeats = declared.default == ()
        flag = typer.Option(
            f"--{declared.name.replace('_', '-')}",
            metavar=declared.metadata["metavar"],
            help=declared.metadata["meaning"] + " May repeat." * repeats,
            hidden=declared.name in hidden,
        )
        kind, default = (list[str] | None, None) if repeats else (declared.type, declared.default)
        annotation = Annotated[kind, flag]  # type: ignore[valid-type]
        return Parameter(
            declared.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )

    return with_parameters(command, map(parameter, DECLARED))


def read_and_explain(
    tables: list[Path],
    labels: list[Path],
    label_options: LabelKeywords,
    extra: Sequence[str | Path] | None = None,
    model: Path | None = None,
    split: str | None = None,
    quiet: bool = False,
) -> "tuple[Cohort, Model | None]":
    from gpufeat.study.examples import study_cohort

    options = LabelOptions(**label_options)
    with compile_notice():
        cohort, frozen = study_cohort(
            tables, labels, options, [*map(str, extra or ())], model, split
        )
    if not quiet:
        print_lines(cohort.summary())
    return cohort, frozen


def print_figures(figures: "Figures", further: Sequence[tuple[str, str]] = ()) -> None:
    from gpufeat.learn.figures import as_text, titles

    rows = [(title, as_text(figures[name])) for name, title in titles(figures).items()]
    width = max(len(title) for title, _ in [*rows, *further])
    print_lines(f"  {title:{width}}  {text}" for title, text in [*rows, *further])
