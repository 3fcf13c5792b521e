"""The options that say how labels are read and which images count.

They are declared here alone. Every function and command that builds a cohort takes them from here.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar, Unpack

from gpufeat.errors import GpufeatError, option

Names: TypeAlias = str | Iterable[str]
F = TypeVar("F", bound=Callable[..., Any])


def _option(default: Any, metavar: str | None, meaning: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "meaning": meaning})


@dataclass(frozen=True)
class LabelOptions:
    """`LabelKeywords` in their plain forms: tuples of text, and paths as text."""

    multiclass: bool = _option(False, None, "Make each value of the label column a class.")
    id_column: str | None = _option(
        None, "NAME", "The column of the images' names. By default it is detected."
    )
    label_column: str | None = _option(
        None, "NAME", "The column of diagnoses. By default it is detected."
    )
    positive: tuple[str, ...] = _option(
        (), "VALUE", "A value that counts as positive. By default that is melanoma."
    )
    classes: str | None = _option(
        None,
        "FILE",
        "A file that gives each value of the label column a class. It is written "
        "for you if it does not exist.",
    )
    group: tuple[str, ...] = _option(
        (), "COLUMN", "A further column of the labels whose equal values stay in one fold."
    )
    not_group: tuple[str, ...] = _option(
        (),
        "COLUMN",
        "A column that must not form groups. `fingerprint` turns off matching by pixels.",
    )
    where: str | None = _option(
        None,
        "EXPRESSION",
        'A subset such as "age < 50", by the columns of the labels, `width`, `height` or `qc_*`.',
    )
    drop: tuple[str, ...] = _option(
        (),
        "FLAG|FILE",
        "Images to leave out: a flag of the audit, `duplicates`, or a file of ids or paths.",
    )
    decisions: str | None = _option(
        None, "FILE", "A file of what you overruled: images to drop, classes, and pairs."
    )

    if TYPE_CHECKING:

        def __init__(self, **keywords: Unpack["LabelKeywords"]) -> None: ...

    def __post_init__(self) -> None:
        for declared in DECLARED:
            if declared.default == ():
                object.__setattr__(self, declared.name, as_names(getattr(self, declared.name)))
            elif isinstance(given := getattr(self, declared.name), PathLike):
                object.__setattr__(self, declared.name, fspath(given))
        if self.multiclass and self.positive:
            raise GpufeatError(
                f"With {option('--multiclass')} each value is a class. "
                f"Leave out {option('--positive')}."
            )

    def as_flags(self) -> dict[str, Any]:
        """Plain values by command-line option, as a report records them."""
        values = {one.name.replace("_", "-"): getattr(self, one.name) for one in DECLARED}
        lists = {name: list(value) for name, value in values.items() if isinstance(value, tuple)}
        return values | lists | {"multiclass": bool(self.multiclass)}


DECLARED = fields(LabelOptions)


class LabelKeywords(TypedDict, total=False):
    """The options that say how labels are read and which images count.

    Attributes
    ----------
    multiclass : bool
        Make each value of the label column a class.
    id_column : str
        The column of the images' names. By default it is detected.
    label_column : str
        The column of diagnoses. By default it is detected.
    positive : str, int or list of them
        The values that count as positive. By default that is melanoma.
    classes : path
        A file that gives each value of the label column a class. If it does not exist, it is
        written with the answers that are known, and the call stops.
    group : str or list of str
        Further columns whose equal values stay in one fold.
    not_group : str or list of str
        Columns that must not form groups. "fingerprint" turns off matching by pixels.
    where : str
        A subset such as "age < 50", by the columns of the labels, `width`, `height` or `qc_*`.
    drop : str, path or list of them
        Images to leave out: flags of the audit, "duplicates", or files of ids or paths.
    decisions : path
        A file of what you overruled: images to drop, classes, and pairs.
    """

    multiclass: bool
    id_column: str | None
    label_column: str | None
    positive: str | int | Iterable[str | int] | None
    classes: str | PathLike[str] | None
    group: Names | None
    not_group: Names | None
    where: str | None
    drop: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    decisions: str | PathLike[str] | None


def as_names(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given]))


def with_parameters(function: F, added: Iterable[inspect.Parameter]) -> F:
    """Its signature shows `added` in place of its `**label_options`."""
    signature, added = inspect.signature(function), list(added)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    function.__annotations__ |= {one.name: one.annotation for one in added}
    return function


def takes_label_options(function: F) -> F:
    """Spell the options out in a public function's signature and docstring."""
    kinds = {False: "bool", None: "str, optional", (): "str or list of str, optional"}
    entries = [
        f"{one.name} : {kinds[one.default]}\n{textwrap.indent(one.metadata['meaning'], '    ')}\n"  # type: ignore[index]
        for one in DECLARED
    ]
    text = inspect.getdoc(function) or ""
    function.__doc__ = text.replace("\nReturns\n", "".join([*entries, "\nReturns\n"]))
    keyword = inspect.Parameter.KEYWORD_ONLY
    return with_parameters(
        function,
        (
            inspect.Parameter(o.name, keyword, default=o.default, annotation=o.type)
            for o in DECLARED
        ),
    )
