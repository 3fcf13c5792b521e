"""Feature tables as learning needs them: several as one, and made with the same settings."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.io.tables import feature_columns, is_csv, read_table, sidecar
from gpufeat.settings import Settings

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
Sources: TypeAlias = Source | Iterable[Source]

_OPTIONS = {
    "recipe": "--recipe",
    "families": "--features",
    "clean": "cleaning",
    "size": "--size",
    "fast_decode": "--fast-decode",
    "given_masks": "--masks",
}


def as_list(sources: Sources) -> list[Path | pd.DataFrame]:
    single = isinstance(sources, str | PathLike | pd.DataFrame | pd.Series | Mapping)
    several: list[Any] = [sources] if single else list(sources)  # type: ignore[arg-type]
    if not all(isinstance(one, str | PathLike | pd.DataFrame) for one in several):
        raise GpufeatError(
            "Tables and labels are paths or DataFrames, or lists of them. Labels are joined by "
            "id, so pass them as pd.DataFrame({'id': ids, 'label': labels})."
        )
    return [one if isinstance(one, pd.DataFrame) else Path(one).expanduser() for one in several]


def open_table(source: Path | pd.DataFrame) -> tuple[pd.DataFrame, Settings]:
    name = source if isinstance(source, Path) else "The table"
    table = read_table(source) if isinstance(source, Path) else source
    lacking = {"id", "path", "hash", "status", "error", "width", "height"} - set(table)
    if lacking or not feature_columns(table):
        raise GpufeatError(
            f"{name} is no table of features: it lacks {', '.join(sorted(lacking)) or 'them'}. "
            "Use one that `gpufeat extract` wrote."
        )
    types = table.dtypes[feature_columns(table)]
    if text := [column for column, kind in types.items() if kind.kind not in "fiub"]:
        raise GpufeatError(f"{name} has text in the feature column {text[0]}. Extract it again.")
    if "gpufeat" not in table.attrs:
        if not isinstance(source, Path):
            advice = "Pass its file's path, or give it the `attrs` of the frame that it came from"
        elif is_csv(source):
            advice = f"Copy the .json file from beside the original CSV to {sidecar(source)}"
        else:
            advice = "Save it with the `attrs` of the table that it came from"
        raise GpufeatError(
            f"{name} does not say which settings made it. {advice}, or extract it again."
        )
    return table, Settings.from_dict(table.attrs["gpufeat"]["settings"])


def open_tables(sources: list[Path | pd.DataFrame]) -> tuple[pd.DataFrame, Settings]:
    """All rows, with the name of their table in a further column, `table`."""
    if not sources:
        raise GpufeatError("Name at least one table.")
    names = [str(s) if isinstance(s, Path) else f"table {n}" for n, s in enumerate(sources, 1)]
    opened = [open_table(source) for source in sources]
    first, settings = opened[0]
    for name, (table, other) in zip(names, opened, strict=True):
        require_same(other, name, settings, names[0])
        if odd := set(feature_columns(table)) ^ set(feature_columns(first)):
            raise GpufeatError(
                f"Only one of {names[0]} and {name} has the column {min(odd)}. "
                "Extract both with the same release of gpufeat."
            )
    rows = pd.concat([table for table, _ in opened], ignore_index=True)
    origin = pd.Series(names, name="table").repeat([len(table) for table, _ in opened])
    rows = rows.drop(columns="table", errors="ignore")
    return pd.concat([rows, origin.reset_index(drop=True)], axis=1), settings


def require_same(found: Settings, name: str, wanted: Settings, owner: str) -> None:
    differences = [
        f"{option} is {_shown(getattr(found, field))}, not {_shown(getattr(wanted, field))}"
        for field, option in _OPTIONS.items()
        if getattr(found, field) != getattr(wanted, field)
    ]
    if differences:
        raise GpufeatError(
            f"{name} was made with other settings than {owner}: {'; '.join(differences)}. "
            "Its values mean something else, so extract it again with the same settings."
        )


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(value) if isinstance(value, tuple) else str(value)
