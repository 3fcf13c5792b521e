"""Feature tables as learning needs them: several as one, and made with the same settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpufeat.errors import GpufeatError, option
from gpufeat.io.description import REQUIRED_COLUMNS, Description
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names, is_csv, read_notes, read_table, sidecar
from gpufeat.settings import RECIPES, Settings
from gpufeat.wording import abridged, counted

type Table = str | PathLike[str] | pd.DataFrame | pd.Series
type Tables = Table | Iterable[Table]


class OpenTables(NamedTuple):
    rows: pd.DataFrame
    description: Description
    origins: pd.DataFrame  # each row's `table` and `table_file`
    notes: list[str]
    has_settings: bool


def as_list(sources: Tables) -> list[Path | pd.DataFrame]:
    single = isinstance(sources, str | PathLike | pd.DataFrame | pd.Series | Mapping)
    return list(map(_as_source, [sources] if single else sources))  # type: ignore[arg-type]


def _as_source(given: object) -> Path | pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, str | PathLike):
        return user_path(given)
    # Row numbers are no ids, although images may be called 0, 1 and 2.
    if isinstance(given, pd.Series) and (given.index.name or given.index.dtype.kind not in "iu"):
        return given.rename_axis("id").reset_index(name=given.name or "label")
    raise GpufeatError(
        "Tables and labels are paths or DataFrames, or lists of them. Labels are joined by id, so "
        "pass them as a Series that is indexed by id, or as "
        "pd.DataFrame({'id': ids, 'label': labels})."
    )


def described(table: pd.DataFrame) -> Description:
    """The table's description. Where a merge has lost it, the columns' names stand in."""
    if "gpufeat" in table.attrs:
        return Description.from_dict(table.attrs["gpufeat"], "The table")
    from gpufeat.features import FAMILIES, column_roles

    families = tuple(name for name, one in FAMILIES.items() if set(one.columns) & set(table))
    recipe = next((name for name, one in RECIPES.items() if one.families == families), "full")
    return Description.of(Settings(recipe, families), column_roles(Settings()))


def open_table(
    source: Path | pd.DataFrame, needs_settings: bool = True, needs_features: bool = True
) -> tuple[pd.DataFrame, Description]:
    name = source if isinstance(source, Path) else "The table"
    table = _read(source, needs_features) if isinstance(source, Path) else source
    if lacking := set(REQUIRED_COLUMNS) - set(table):
        raise GpufeatError(
            f"{name} is not a table of features: it lacks {', '.join(sorted(lacking))}. "
            "Use one that `gpufeat extract` wrote."
        )
    if "gpufeat" not in table.attrs and needs_settings:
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
    description = described(table)
    types = table.dtypes[columns_of(table, description, "feature")]
    if text := [column for column, kind in types.items() if kind.kind not in "fiub"]:
        raise GpufeatError(f"{name} has text in the feature column {text[0]}. Extract it again.")
    return table, description


def _read(path: Path, needs_features: bool) -> pd.DataFrame:
    if needs_features or not path.is_file() or is_csv(path):
        return read_table(path)
    roles = read_notes(path).get("gpufeat", {}).get("roles") or {}
    features = set(roles.get("feature", ()))
    return read_table(path, [name for name in column_names(path) if name not in features])


def columns_of(table: pd.DataFrame, description: Description, role: str | None) -> list[str]:
    """Those that the table still has. The columns that a user added have the role None."""
    if (roles := description.roles) is None:  # in format 1, our own names tell them
        from gpufeat.features import column_roles

        roles = {"identity": list(REQUIRED_COLUMNS), **column_roles(description.settings)}
    role_of = {name: each for each, names in roles.items() for name in names}
    return [name for name in table if role_of.get(name) == role]


def open_tables(sources: list[Path | pd.DataFrame], needs_features: bool = True) -> OpenTables:
    """Several tables as one. Only a lone DataFrame may have lost its settings."""
    if not sources:
        raise GpufeatError("Name at least one table.")
    names = [str(s) if isinstance(s, Path) else f"table {n}" for n, s in enumerate(sources, 1)]
    needs_settings = len(sources) > 1 or isinstance(sources[0], Path)
    needs_features |= not all(isinstance(one, Path) and not is_csv(one) for one in sources)
    opened = [open_table(one, needs_settings, needs_features) for one in sources]
    tables, descriptions = zip(*opened, strict=True)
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
    if not (has_settings := "gpufeat" in tables[0].attrs):
        notes.append("The table does not say which settings made it, so the defaults are assumed.")
    return OpenTables(rows, first, origins, notes, has_settings)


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
        if len(shards) > 1:
            whole += f" and {counted(len(shards) - 1, 'more shard')}"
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
            f"{segmenter if found.segmenter != wanted.segmenter else ''}."
        )
