"""Finding the ids, the header and the rows among a label file's cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpufeat.cohort.labels.id_column import HEADER_WITHIN, ImageIds, find_id_column, names_ids
from gpufeat.cohort.labels.vocabulary import normalized

COLUMNS_LISTED = 40  # in a message


@dataclass(frozen=True)
class Sheet:
    path: Path | None
    name: str
    rows: pd.DataFrame  # text, under plain column names, indexed by the file's row numbers
    titles: dict[str, str]  # each plain column name as the file spells it
    id_column: str
    ids: pd.Series  # canonical

    def list_columns(self) -> str:
        return abridged(self.titles.values(), COLUMNS_LISTED)


def abridged(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a list, for a message."""
    listed = list(map(str, items))
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def find_rows(
    path: Path | None, name: str, cells: pd.DataFrame, images: ImageIds, id_column: str | None
) -> Sheet | None:
    """The table within `cells`, or None if it names none of `images`."""
    if (found := find_id_column(name, cells, images, id_column)) is None:
        return None
    column, ids, known = found.column, found.ids, found.known
    patterns = ids.astype("string[pyarrow]").str.replace(r"\d+", "0", regex=True)
    like_an_id = patterns.isin(patterns[known].unique()).astype(bool)

    header = _header_row(cells, column, known, like_an_id)
    titles = _titles(pd.Series("", cells.columns) if header is None else cells.loc[header])
    # Legends and totals follow the last id; notes between the rows fill one cell.
    within = (cells.index > (header or 0)) & (cells.index <= like_an_id[like_an_id].index[-1])
    others = cells[~like_an_id]
    full = ((others != "").sum(axis=1) > 1) & (others[column] != "")
    if header is not None:
        full &= others[column] != cells.at[header, column]
    keep = within & full.reindex(cells.index, fill_value=True)
    rows = cells[keep].set_axis(list(titles), axis=1)
    return Sheet(path, name, rows, titles, rows.columns[cells.columns.get_loc(column)], ids[keep])


def _header_row(
    cells: pd.DataFrame, column: int, known: pd.Series, like_an_id: pd.Series
) -> int | None:
    """The fullest row above the first known id that does not read like the rows below."""
    above = cells[cells.index < like_an_id.idxmax()].head(HEADER_WITHIN)
    values = {other: set(cells[other][known].tolist()) for other in cells if other != column}
    ranked = []
    for number, row in above.iterrows():
        recurs = [row[other] in values[other] for other in values if row[other]]
        named = names_ids(row[column])
        if recurs and (named or 2 * sum(recurs) <= len(recurs)):
            ranked.append((len(recurs), named, number))
    return max(ranked)[-1] if ranked else None


def _titles(header: pd.Series) -> dict[str, str]:
    titles: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        title = re.sub(r"\s+", " ", cell) if normalized(cell) else f"column_{place}"
        if normalized(title) in titles:
            title = f"{title} #{place}"
        titles[normalized(title)] = title
    return titles
