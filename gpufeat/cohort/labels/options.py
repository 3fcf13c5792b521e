"""The options that say how labels are read and which images count. They are declared here alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from gpufeat.errors import GpufeatError, option

type Names = str | Iterable[str]
type File = str | PathLike[str]


class LabelKeywords(TypedDict, total=False):
    """The options that say how labels are read and which images count."""

    multiclass: bool
    id_column: str | None
    label_column: str | None
    positive: str | int | Iterable[str | int] | None
    classes: File | None
    group: Names | None
    not_group: Names | None
    where: str | None
    drop: File | Iterable[File] | None
    decisions: File | None


def _option(default: Any, metavar: str | None, meaning: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "meaning": meaning})


@dataclass(frozen=True)
class LabelOptions:
    """`LabelKeywords` in their plain forms: tuples of text, and paths as text."""

    multiclass: bool = _option(False, None, "Make each value of the label column a class.")
    id_column: str | None = _option(None, "NAME", "The column of the images' names.")
    label_column: str | None = _option(None, "NAME", "The column of diagnoses.")
    positive: tuple[str, ...] = _option((), "VALUE", "A positive value. The default is melanoma.")
    classes: str | None = _option(
        None, "FILE", "A file that gives each value a class. A new one is written for you."
    )
    group: tuple[str, ...] = _option(
        (), "COLUMN", "A column of patients or lesions, which may be `folder` or `name_prefix`."
    )
    not_group: tuple[str, ...] = _option(
        (), "COLUMN", "A column that forms no groups. `fingerprint` turns off matching by pixels."
    )
    where: str | None = _option(
        None, "EXPRESSION", 'A subset such as "age < 50", by the columns of the labels or `qc_*`.'
    )
    drop: tuple[str, ...] = _option(
        (), "FLAG|FILE", "Images to leave out: an audit's flag, `duplicates`, or a list of images."
    )
    decisions: str | None = _option(
        None, "FILE", "A file of what you overruled: images to drop, classes, and pairs."
    )

    if TYPE_CHECKING:

        def __init__(self, **keywords: Unpack[LabelKeywords]) -> None: ...

    def __post_init__(self) -> None:
        for declared in DECLARED:
            if declared.default == ():
                object.__setattr__(self, declared.name, as_names(getattr(self, declared.name)))
            elif isinstance(given := getattr(self, declared.name), PathLike):
                object.__setattr__(self, declared.name, fspath(given))
        if self.multiclass and self.positive:
            multiclass, positive = option("--multiclass"), option("--positive")
            raise GpufeatError(f"With {multiclass} each value is a class. Leave out {positive}.")

    def as_flags(self) -> dict[str, Any]:
        """Plain values by command-line option, as a report records them."""
        values = {one.name.replace("_", "-"): getattr(self, one.name) for one in DECLARED}
        lists = {name: list(value) for name, value in values.items() if isinstance(value, tuple)}
        return values | lists | {"multiclass": bool(self.multiclass)}


DECLARED = fields(LabelOptions)
LabelKeywords.__doc__ = f"{LabelKeywords.__doc__}\n\nAttributes\n----------\n" + "".join(
    f"{one.name}\n    {one.metadata['meaning']}\n" for one in DECLARED
)


def as_names(given: Any) -> tuple[str, ...]:
    """One name or several, or None, as a tuple of text."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return () if given is None else tuple(map(str, given if several else [given]))
