"""The options and the output that evaluate and train share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufeat.cli.compiling import compile_notice
from gpufeat.cli.output import print_lines

if TYPE_CHECKING:
    from gpufeat.cohort.dataset import Dataset
    from gpufeat.learn.figures import Figures
    from gpufeat.models.model import Model

_BY_RECIPE = "Default: the recipe's."

Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE", help="Tables from `gpufeat extract`.")
]
Labels = Annotated[
    list[Path],
    typer.Option(metavar="FILE", help="A label file, or a folder of class folders. May repeat."),
]
Select = Annotated[str | None, typer.Option(metavar="none|fisher|cfs|fcbf", help=_BY_RECIPE)]
Classifier = Annotated[
    str | None, typer.Option(metavar="blend|svm|rf|oneclass|logistic", help=_BY_RECIPE)
]
Sensitivity = Annotated[
    float | None,
    typer.Option(metavar="X", help="Aim the threshold at this. Default: best balanced accuracy."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Decides the folds and the sampling.")]
Folds = Annotated[int, typer.Option(min=2, metavar="N", help="Folds of the cross-validation.")]
IdColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of image names. Default: found.")
]
LabelColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The diagnosis column. Default: found.")
]
Positive = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="A positive value. May repeat. Default: melanoma."),
]
Group = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Keep this column's equals in one fold too. May repeat."),
]
NotGroup = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="This column identifies no patient or lesion; `fingerprint` stops matching by pixels. "
        "May repeat.",
    ),
]
Where = Annotated[
    str | None,
    typer.Option(metavar="EXPRESSION", help='A subset by the labels\' columns, as "age < 50".'),
]
Multiclass = Annotated[
    bool, typer.Option("--multiclass", help="Take the label column's own values as the classes.")
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="COLUMN|TABLE",
        help="A further input: a column of the labels, or a table keyed by id. May repeat.",
    ),
]


def read_and_explain(
    tables: list[Path],
    labels: list[Path],
    extra: list[str] | None,
    model: "Model | None" = None,
    **options: Any,
) -> "Dataset":
    from gpufeat.study.examples import study_dataset

    given = {name: value for name, value in options.items() if value is not None}
    with compile_notice():
        dataset = study_dataset(tables, labels, extra or (), model, **given)
    print_lines(dataset.summary())
    return dataset


def print_figures(figures: "Figures") -> None:
    from gpufeat.learn.figures import as_text, titles

    print_lines(f"  {title:32}{as_text(figures[name])}" for name, title in titles(figures).items())
