"""Finding the ids, the header and the rows among a label file's cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import has_word, is_listed, normalized, subject_of
from gpufeat.io.path_lists import dermoscopic_and_clinical
from gpufeat.wording import abridged

COLUMNS_LISTED = 40  # in a message
SPLITS_COLUMNS = ["id", "path", "label", "group", "split", "dropped"]
SPLITS_TARGET = "positive"  # a last column, where the label 1 does not mean melanoma

_HEADER_WITHIN = 100  # rows
_SAMPLE = 2000  # cells
_LIKE_A_TITLE = re.compile(r"\D+( ?\d)?")


class Sheet(NamedTuple):
    """The table within one file, worksheet, folder or DataFrame."""

    path: Path | None
    name: str
    rows: pd.DataFrame  # text, under plain column names, indexed by the file's row numbers
    titles: dict[str, str]  # each plain column name as the file spells it
    id_column: str  # it names images, or their lesions or patients
    ids: pd.Series  # of each row's images, canonical. A lesion's row number recurs for each
    names: pd.Series  # the same ids as they are written
    remarks: tuple[str, ...] = ()  # the lines above and below the table, such as a legend
    rival: str | None = None  # says that another column names other images in the same rows

    @property
    def is_splits(self) -> bool:
        """Whether it is the file that `gpufeat split` writes."""
        return list(self.titles)[: len(SPLITS_COLUMNS)] == SPLITS_COLUMNS

    def list_columns(self) -> str:
        return abridged(self.titles.values(), COLUMNS_LISTED)

    def with_column(self, name: str, cells: object) -> "Sheet":
        rows = self.rows.assign(**{name: pd.Series(cells, self.rows.index, object)})
        return self._replace(rows=rows, titles=self.titles | {name: self.titles.get(name, name)})


def stacked(sheets: Sequence[Sheet]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each row and each image that it names: the name (as written), id (canonical), sheet (its
    number) and line; and the row's cells, under plain names and NaN where blank."""
    parts = (pd.DataFrame({"name": s.names, "id": s.ids, "sheet": n}) for n, s in enumerate(sheets))
    details = pd.concat([one.rows.reindex(one.ids.index) for one in sheets], ignore_index=True)
    return pd.concat(parts).reset_index(names="line"), details.mask(details.isin([""]))


class IdColumn(NamedTuple):
    """A column that names some of the wanted ids."""

    column: int
    title: str
    ids: pd.Series  # canonical
    known: pd.Series  # whether each is one of the wanted ids
    named: int  # how many of those it names
    numbers: bool  # it names them by bare numbers, as an age or a row's number may by chance


def names_ids(cell: str) -> bool:
    return is_listed("id header", cell) and not cell.endswith(":")


def _loose(key: str) -> str:
    """Spreadsheets drop leading zeros, add decimals and pick up no-break spaces."""
    whole = key.removesuffix(".0").removesuffix(",0")
    return (whole.lstrip("0") or "0") if whole.isdigit() else key.replace("\N{NO-BREAK SPACE}", " ")


def id_columns(
    cells: pd.DataFrame, wanted: Set[str], plain: Callable[[str], str], chosen: str = ""
) -> list[IdColumn]:
    """Those that name any of the `wanted` ids, which are in their `plain` form; or the `chosen`."""
    changed = {key: loose for key in wanted if (loose := _loose(key)) != key}
    alike, top = Counter(changed.values()), cells.head(_HEADER_WITHIN)
    meant = {loose: key for key, loose in changed.items() if alike[loose] == 1}

    def id_of(cell: str) -> str:
        if (key := cell.lower()) in wanted or (key := plain(cell)) in wanted or not key:
            return key
        return loose if (loose := _loose(key)) in wanted else meant.get(loose, key)

    def read(column: int) -> IdColumn:
        known = (ids := map_distinct(cells[column], id_of)).map(wanted.__contains__).astype(bool)
        above = [f"column_{cells.columns.get_loc(column) + 1}", *top[column].loc[: known.idxmax()]]
        title = next(filter(_LIKE_A_TITLE.fullmatch, above[-2::-1]), above[0])
        numbers = all(cell.removesuffix(".0").isdigit() for cell in cells[column][known])
        return IdColumn(column, title, ids, known, ids[known].nunique(), numbers)

    def naming(columns: Iterable[int]) -> list[IdColumn]:
        return [one for one in map(read, columns) if one.named]

    if not chosen and (pair := next(filter(None, map(dermoscopic_and_clinical, top.values)), None)):
        return naming([cells.columns[pair[0]]])
    for place, n in enumerate(cells if chosen else (), 1):
        if chosen in {f"column {place}", *map(normalized, top[n])} and (found := naming([n])):
            return [found[0]._replace(title=chosen)]
    # Beside a column that is headed as ids, a sample shows which others need a look.
    sample = cells.iloc[:: len(cells) // _SAMPLE + 1]
    hit = {n for n in cells if not wanted.isdisjoint(map(id_of, sample[n].unique()))}
    return naming(n for n in cells if n in hit or any(map(names_ids, top[n]))) or naming(cells)


def image_columns(found: list[IdColumn]) -> list[IdColumn]:
    """Those that may be the images' ids, the likeliest first."""

    def is_headed(one: IdColumn) -> bool:
        return names_ids(one.title) or has_word("image", one.title)

    def is_of_others(one: IdColumn) -> bool:
        """True if it counts rows, or names patients, lesions or groups."""
        counts = one.numbers and (pd.to_numeric(one.ids[one.known]).diff()[1:] == 1).all()
        return not is_headed(one) and bool(counts or subject_of(one.title) or one.title == "group")

    most, *_ = found = sorted(found, key=lambda one: (one.named, is_headed(one)), reverse=True)
    # Ages and grades repeat. A column of ids does not, even if few of them are in the table.
    least = 0.7 * most.ids.nunique()
    found = [one for one in found if is_headed(one) or one.ids.nunique() >= least]
    spelled = [one for one in found if not one.numbers and 2 * one.named >= most.named]
    found = spelled or [one for one in found if is_headed(one) or 2 * one.named >= most.named]
    left = [one for one in found if not is_of_others(one)]
    return left if any(is_headed(one) or one.named >= 0.9 * most.named for one in left) else found


def shapes(cells: pd.Series) -> pd.Series:
    """With a 0 for each number or hash, so that ids of one kind are equal."""
    return cells.astype("string[pyarrow]").str.replace(r"[0-9a-f]{16,}|\d+", "0", regex=True)


def find_rows(path: Path | None, name: str, cells: pd.DataFrame, found: IdColumn) -> Sheet:
    """The table within `cells` whose ids were `found`."""
    column, forms = found.column, shapes(found.ids)
    keep = forms.isin(forms[found.known].unique()).astype(bool)
    # Titles, legends and totals have little in common with the rows. Their place plays no part.
    others = cells[~keep].drop(columns=column)
    filled, recurs = others != "", pd.DataFrame(False, others.index, others.columns)
    for other in others.columns[filled.any()]:
        usual = shapes(cells[other][keep].drop_duplicates()).unique()
        recurs[other] = shapes(others[other]).isin(usual).astype(bool) & filled[other]
    top = others.index[others.index < keep.idxmax()][:_HEADER_WITHIN]
    header = _header_row(cells.loc[top, column], filled.loc[top], recurs.loc[top])
    worded = recurs & others.map(lambda cell: any(map(str.isalpha, cell)))
    numbered = forms[~keep].str.contains("0").astype(bool) & recurs.any(axis=1)
    keep[~keep] = ((forms[~keep] != "") & (worded.any(axis=1) | numbered)).to_numpy(bool)
    if header is not None:
        keep &= (cells.index > header) & (cells[column] != cells.at[header, column])
    titles = _titles(pd.Series("", cells.columns) if header is None else cells.loc[header])
    rows = cells[keep].set_axis(list(titles), axis=1)
    id_column = rows.columns[cells.columns.get_loc(column)]
    beside = cells[~keep & (cells.index != header)].head(_HEADER_WITHIN)
    remarks = tuple(" ".join(row).strip() for row in beside.to_numpy())
    return Sheet(path, name, rows, titles, id_column, found.ids[keep], rows[id_column], remarks)


def _header_row(ids: pd.Series, filled: pd.DataFrame, recurs: pd.DataFrame) -> int | None:
    """The fullest of the rows above the first id that does not read like the rows below."""
    rows = zip(filled.sum(axis=1), map(names_ids, ids), recurs.sum(axis=1), ids.index, strict=True)
    ranked = [
        (cells, named, -alike, number)
        for cells, named, alike, number in rows
        if (cells or filled.columns.empty) and (named or 2 * alike <= cells)
    ]
    return max(ranked)[-1] if ranked else None


def _titles(header: pd.Series) -> dict[str, str]:
    titles: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        title = re.sub(r"\s+", " ", cell) if normalized(cell) else f"column_{place}"
        if normalized(title) in titles:
            title = f"{title} #{place}"
        titles[normalized(title)] = title
    return titles
