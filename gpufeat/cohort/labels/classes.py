"""The file of `--classes`, which gives each value of the label column a class."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.values import OPEN
from gpufeat.cohort.labels.vocabulary import normalized_value
from gpufeat.cohort.own_files import read_columns
from gpufeat.cohort.questions import ask
from gpufeat.errors import GpufeatError, on_command_line, option
from gpufeat.io.paths import user_path
from gpufeat.wording import abridged, tallied

_FORMULA = r"(?=[=+\-@])"  # a spreadsheet would run such a cell, unless an apostrophe precedes it


def read_classes(name: str) -> dict[str, str]:
    """The classes by `normalized_value`, with an empty text where none is filled in."""
    classes: dict[str, str] = {}
    if (path := user_path(name)).exists():
        rows = read_columns(path, ["value", "class"], "--classes")
        for value, given in zip(rows["value"], rows["class"], strict=True):
            earlier = classes.get(key := normalized_value(value)) or given
            if given and normalized_value(earlier) != normalized_value(given):
                raise GpufeatError(f"{path} has two classes for {value!r}: {earlier} and {given}.")
            classes[key] = earlier
    return classes


def settle_values(rows: pd.DataFrame, titles: Collection[str], name: str | None) -> None:
    """Ask about the `rows` whose `label` is open, or whose `value` has an empty class in the file
    called `name`. A new file gets the `diagnosis` of the others."""
    empty = {key for key, given in read_classes(name).items() if key and not given} if name else ()
    unanswered = [value for value in rows["value"].unique() if normalized_value(value) in empty]
    asked = rows["value"][(rows["label"] == OPEN) | rows["value"].isin(unanswered)]
    if name and not user_path(name).exists():
        user_path(name).write_bytes(_template(rows))
        task = f"{name} has been written. Check its classes, and fill in any that are empty."
    elif asked.empty:
        return
    elif name:
        task = f"Give each a row and a class in {name}."
    else:
        name = _new_file(_template(rows))
        state = "has been written" if Path(name).exists() else "the keyword below writes"
        task = f"Fill in their classes in {name}, which {state} for you."
    if len(asked):
        task = f"What do these values of {abridged(titles)} mean: {tallied(asked)}? {task}"
    if not all(map(str.isascii, asked.unique())):
        task += " If their letters look wrong, save the labels as CSV (UTF-8) or xlsx."
    ask(
        f"{task} A class is a diagnosis such as melanoma, benign or other cancer, a name of your "
        "own, or unknown to leave those images out. For a positive class of your own, or a column "
        f"of codes, name the positive values with {option('--positive')}.",
        ("--classes", name),
    )


def _new_file(content: bytes) -> str:
    """A name that holds nothing else. A command also writes the file, which saves a second stop."""
    names = (Path(f"classes-{n}.csv" if n > 1 else "classes.csv") for n in count(1))
    path = next(p for p in names if not p.exists() or (p.is_file() and p.read_bytes() == content))
    if on_command_line():
        with suppress(OSError):
            path.write_bytes(content)
    return str(path)


def _template(rows: pd.DataFrame) -> bytes:
    """The open values come first, and then the commonest."""
    given = rows["diagnosis"].mask(rows["label"].isna(), "unknown").mask(rows["label"] == OPEN, "")
    table = given.groupby(rows["value"]).agg(**{"count": "size", "class": "min"}).reset_index()
    table = table.loc[table["count"].add(len(rows) * (table["class"] == "")).argsort()[::-1]]
    text = table.replace(re.compile(f"^{_FORMULA}"), "'").to_csv(index=False, lineterminator="\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark
