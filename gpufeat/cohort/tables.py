"""Feature tables as learning needs them: several as one, and made with the same settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import REQUIRED_COLUMNS, Description
from gpufeat.io.paths import user_path
from gpufeat.io.tables import is_csv, read_table, sidecar
from gpufeat.settings import Settings
from gpufeat.wording import abridged, counted

Table: TypeAlias = str | PathLike[str] | pd.DataFrame
Tables: TypeAlias = Table | Iterable[Table]


def as_list(sources: Tables) -> list[Path | pd.DataFrame]:
    single = isinstance(sources, str | PathLike | pd.DataFrame | pd.Series | Mapping)
    several: list[Any] = [sources] if single else list(sources)  # type: ignore[arg-type]
    if not all(isinstance(one, str | PathLike | pd.DataFrame) for one in several):
        raise GpufeatError(
            "Tables and labels are paths or DataFrames, or lists of them. Labels are joined by "
            "id, so pass them as pd.DataFrame({'id': ids, 'label': labels})."
        )
    return [one if isinstance(one, pd.DataFrame) else user_path(one) for one in several]


def open_table(source: Path | pd.DataFrame) -> tuple[pd.DataFrame, Description]:
    name = source if isinstance(source, Path) else "The table"
    table = read_table(source) if isinstance(source, Path) else source
    if lacking := set(REQUIRED_COLUMNS) - set(table):
        raise GpufeatError(
            f"{name} is not a table of features: it lacks {', '.join(sorted(lacking))}. "
            "Use one that `gpufeat extract` wrote."
        )
    if "gpufeat" not in table.attrs:
        if not isinstance(source, Path):
            advice = (
                "pandas drops them in a merge. Put them back with `merged.attrs = table.attrs`, "
                f"pass the file's path and the new columns through {option('--with')}"
            )
        elif is_csv(source):
            advice = f"Copy the .json file from beside the original CSV to {sidecar(source)}"
        else:
            advice = "Set `merged.attrs = table.attrs` before you save it with pandas"
        raise GpufeatError(
            f"{name} does not say which settings made it. {advice}, or extract it again."
        )
    description = Description.from_dict(table.attrs["gpufeat"], name)
    types = table.dtypes[columns_of(table, description, "feature")]
    if text := [column for column, kind in types.items() if kind.kind not in "fiub"]:
        raise GpufeatError(f"{name} has text in the feature column {text[0]}. Extract it again.")
    return table, description


def columns_of(table: pd.DataFrame, description: Description, role: str | None) -> list[str]:
    """Those that the table still has. The columns that a user added have the role None."""
    if (roles := description.roles) is None:  # in format 1, our own names tell them
        from gpufeat.features import column_roles

        roles = {"identity": list(REQUIRED_COLUMNS), **column_roles(description.settings)}
    role_of = {name: each for each, names in roles.items() for name in names}
    return [name for name in table if role_of.get(name) == role]


def open_tables(
    sources: list[Path | pd.DataFrame],
) -> tuple[pd.DataFrame, Description, pd.DataFrame, list[str]]:
    """All rows; their common description; each row's `table` and `table_file`; and notes."""
    if not sources:
        raise GpufeatError("Name at least one table.")
    names = [str(s) if isinstance(s, Path) else f"table {n}" for n, s in enumerate(sources, 1)]
    tables, descriptions = zip(*map(open_table, sources), strict=True)
    first = descriptions[0]
    for name, table, other in zip(names, tables, descriptions, strict=True):
        if other.values_version != first.values_version:
            older = name if other.values_version < first.values_version else names[0]
            raise GpufeatError(
                f"{names[0]} and {name} have the values of different releases, which a classifier "
                f"could tell apart. Run the `gpufeat extract` command of {older} again."
            )
        require_same(other.settings, name, first.settings, names[0])
        features = (set(columns_of(*of, "feature")) for of in ((table, other), (tables[0], first)))
        if odd := set.symmetric_difference(*features):
            raise GpufeatError(
                f"Only one of {names[0]} and {name} has the column {min(odd)}. "
                "Extract both with the same release of gpufeat."
            )
    wholes, notes = _whole_tables(names, descriptions)
    origins = pd.DataFrame({"table": wholes, "table_file": names}, dtype=object)
    origins = origins.loc[origins.index.repeat(list(map(len, tables)))].reset_index(drop=True)
    rows = pd.concat(tables, ignore_index=True)
    rows.attrs = {}  # pandas would copy them for every column that is taken
    return rows, first, origins, notes


def _whole_tables(
    names: list[str], descriptions: Sequence[Description]
) -> tuple[list[str], list[str]]:
    """Shards of one run are one table, under the name of the first. Also notes on missing ones."""
    runs = defaultdict(list)
    for place, described in enumerate(descriptions):
        if described.shard:
            runs[described.shard[1], described.shard_of].append((described.shard[0], place))
    wholes, notes = list(names), []
    for (count, _), shards in runs.items():
        whole = names[min(shards)[1]]
        whole += f" and {counted(len(shards) - 1, 'more shard')}" * (len(shards) > 1)
        for _, place in shards:
            wholes[place] = whole
        if missing := sorted(set(range(count)) - {number for number, _ in shards}):
            notes.append(
                f"{names[min(shards)[1]]} is one of {count:,} shards, and the images of these "
                f"shards are missing: {abridged(missing)}."
            )
    if len(notes) > 1:
        raise GpufeatError(
            f"The shards come from runs over different files. {' '.join(notes)} Give all shards of "
            "each run. If the archive changed meanwhile, run their extract commands again."
        )
    return wholes, notes


def require_same(
    found: Settings, name: str, wanted: Settings, owner: str, more_families: bool = False
) -> None:
    if differences := found.differences(wanted, more_families):
        segmenter = f", such as {option('--segmenter', wanted.segmenter)}"
        raise GpufeatError(
            f"{name} was made with other settings than {owner}: {'; '.join(differences)}. "
            "Its values mean something else, so extract it again with the same settings"
            f"{segmenter * (found.segmenter != wanted.segmenter)}."
        )
