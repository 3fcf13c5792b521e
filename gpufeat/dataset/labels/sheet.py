"""Finding the ids, the header and the rows among a label file's cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gpufeat.dataset.labels.vocabulary import ID_COLUMNS, is_link_column, plain
from gpufeat.errors import GpufeatError
from gpufeat.io.ids import canonical_id

COLUMNS_LISTED = 40  # in a message

_HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Sheet:
    path: Path | None
    name: str
    rows: pd.DataFrame  # text, under plain column names, indexed by the file's row numbers
    titles: dict[str, str]  # each plain column name as the file spells it
    id_column: str
    ids: pd.Series  # canonical

    def list_columns(self) -> str:
        return some(self.titles.values(), COLUMNS_LISTED)


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a list, for a message."""
    listed = list(map(str, items))
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def find_rows(
    path: Path | None, name: str, cells: pd.DataFrame, images: Set[str], id_column: str | None
) -> Sheet | None:
    """The table within `cells`, or None if it names none of `images` (canonical ids)."""
    as_id = _id_reader(images)
    headed = cells.head(_HEADER_WITHIN).map(plain).eq(plain(id_column or "")).any()
    candidates = cells.loc[:, headed] if id_column else cells
    if (column := _id_column(name, candidates, images, as_id)) is None:
        return None
    ids = cells[column].map(as_id)
    known = ids.map(images.__contains__).astype(bool)
    patterns = ids.str.replace(r"\d+", "0", regex=True)
    like_an_id = patterns.isin(set(patterns[known]))

    header = _header_row(cells, column, known, like_an_id)
    titles = _titles(pd.Series("", cells.columns) if header is None else cells.loc[header])
    # Legends and totals follow the last id; notes between the rows fill one cell.
    within = (cells.index > (header or 0)) & (cells.index <= like_an_id[like_an_id].index[-1])
    full = ((cells != "").sum(axis=1) > 1) & (cells[column] != "")
    if header is not None:
        full &= cells[column] != cells.at[header, column]
    keep = within & (like_an_id | full)
    rows = cells[keep].set_axis(list(titles), axis=1)
    return Sheet(path, name, rows, titles, rows.columns[cells.columns.get_loc(column)], ids[keep])


def _id_reader(images: Set[str]) -> Callable[[str], str]:
    """Spreadsheets drop leading zeros and pick up no-break spaces. Undo that where it is safe."""

    def loose(key: str) -> str:
        return key.lstrip("0") if key.isdigit() else key.replace("\N{NO-BREAK SPACE}", " ")

    alike = Counter(map(loose, images))
    meant = {loose(key): key for key in images if alike[loose(key)] == 1}

    def as_id(cell: str) -> str:
        key = canonical_id(cell)
        return meant.get(loose(key), key) if key else key

    return as_id


def _names_ids(cell: str) -> bool:
    return plain(cell) in ID_COLUMNS and not cell.endswith(":")


def _id_column(
    name: str, cells: pd.DataFrame, images: Set[str], as_id: Callable[[str], str]
) -> int | None:
    top = cells.head(_HEADER_WITHIN)
    named = [column for column in cells if top[column].map(_names_ids).any()]
    for candidates in (named, cells.columns):
        found = {c: images & set(map(as_id, cells[c].unique())) for c in candidates}
        most = max(map(len, found.values()), default=0)
        if not most:
            continue
        best = [column for column in candidates if len(found[column]) == most]
        # Numbered patients can pass for numbered images.
        best = [c for c in best if not top[c].map(plain).map(is_link_column).any()] or best
        ids = [cells[column].map(as_id) for column in best]
        if any(
            (ids[0].isin(images) & other.isin(images) & (other != ids[0])).any() for other in ids
        ):
            raise GpufeatError(
                f"In {name}, more than one column could hold the image ids. "
                "Give the right one, and no other, the header image_id."
            )
        return best[0]
    return None


def _header_row(
    cells: pd.DataFrame, column: int, known: pd.Series, like_an_id: pd.Series
) -> int | None:
    """The fullest row above the first known id that does not read like the rows below."""
    above = cells[cells.index < like_an_id.idxmax()].head(_HEADER_WITHIN)
    values = {other: set(cells.loc[known, other]) for other in cells if other != column}
    ranked = []
    for number, row in above.iterrows():
        recurs = [row[other] in values[other] for other in values if row[other]]
        named = _names_ids(row[column])
        if recurs and (named or 2 * sum(recurs) <= len(recurs)):
            ranked.append((len(recurs), named, number))
    return max(ranked)[-1] if ranked else None


def _titles(header: pd.Series) -> dict[str, str]:
    titles: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        title = re.sub(r"\s+", " ", cell) if plain(cell) else f"column_{place}"
        if plain(title) in titles:
            title = f"{title} #{place}"
        titles[plain(title)] = title
    return titles
