"""A flag for each of the label options, which `LabelOptions` declares."""

from collections.abc import Callable, Collection
from dataclasses import Field
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from gpufeat.cohort.labels.options import DECLARED


def takes_label_flags[F: Callable[..., Any]](command: F, hidden: Collection[str] = ()) -> F:
    """Give a command the flags in place of its `**label_options`. Typer cannot share a group of
    options between commands, so they are added to the signature that it reads."""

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
