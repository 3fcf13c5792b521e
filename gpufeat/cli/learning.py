"""The options and the output that the commands of a study share."""

from collections.abc import Callable, Collection
from dataclasses import Field
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.cohort.labels.options import DECLARED
from gpufeat.learn import names

Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE", help="Tables from `gpufeat extract`.")
]
Labels = Annotated[
    list[Path],
    typer.Option(metavar="FILE", help="A label file, or a folder of class folders. May repeat."),
]
Select = Annotated[
    names.Selection | None,
    typer.Option(case_sensitive=False, help="The feature selector. Default: the recipe's."),
]
Classifier = Annotated[
    names.ClassifierName | None,
    typer.Option(case_sensitive=False, help="The classifier. Default: the recipe's."),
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
        metavar="COLUMN|TABLE|MODEL",
        help="A column of the labels, a table keyed by id, or a model to start from. May repeat.",
    ),
]


def takes_label_flags[F: Callable[..., Any]](command: F, hidden: Collection[str] = ()) -> F:
    """Give a command a flag for each label option, in place of its `**label_options`."""

    def parameter(declared: Field[Any]) -> Parameter:
        repeats = declared.default == ()
        flag = typer.Option(
            f"--{declared.name.replace('_', '-')}",
            metavar=declared.metadata["metavar"],
            help=declared.metadata["meaning"] + (" May repeat." if repeats else ""),
            hidden=declared.name in hidden,
        )
        kind, default = (list[str] | None, None) if repeats else (declared.type, declared.default)
        annotation = Annotated[kind, flag]  # type: ignore[valid-type]
        return Parameter(
            declared.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )

    own, added = signature(command), list(map(parameter, DECLARED))
    named = [one for one in own.parameters.values() if one.kind is not one.VAR_KEYWORD]
    command.__signature__ = own.replace(parameters=[*named, *added])  # type: ignore[attr-defined]
    command.__annotations__ |= {one.name: one.annotation for one in added}
    return command
