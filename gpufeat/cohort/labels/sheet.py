"""Finding the ids, the header and the rows among a label file's cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from gpufeat.cohort.labels.id_column import HEADER_WITHIN, Candidate, names_ids
from gpufeat.cohort.labels.vocabulary import normalized
from gpufeat.wording import abridged

COLUMNS_LISTED = 40  # in a message
SPLITS_COLUMNS = ["id", "path", "label", "group", "split", "dropped"]
SPLITS_TARGET = "positive"  # a last column, where the label 1 does not mean melanoma


@dataclass(frozen=True)
class Sheet:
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

    @property
    def is_folder(self) -> bool:
        """Whether its rows are the files of a folder or container."""
        return self.name.endswith("/")

    def place(self, line: int) -> str:
        return self.name if self.is_folder else f"row {line} of {self.name}"

    def list_columns(self) -> str:
        return abridged(self.titles.values(), COLUMNS_LISTED)

    def with_column(self, name: str, cells: object) -> Self:
        rows = self.rows.assign(**{name: pd.Series(cells, self.rows.index, object)})
        return replace(self, rows=rows, titles=self.titles | {name: name})


def stacked(sheets: Sequence[Sheet]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each row and each image that it names: the name (as written), id (canonical), sheet (its
    number) and line; and the row's cells, under plain names and NaN where blank."""
    parts = (
        pd.DataFrame({"name": sheet.names, "id": sheet.ids, "sheet": number})
        for number, sheet in enumerate(sheets)
    )
    details = pd.concat([one.rows.reindex(one.ids.index) for one in sheets], ignore_index=True)
    return pd.concat(parts).reset_index(names="line"), details.mask(details.isin([""]))


def shapes(cells: pd.Series) -> pd.Series:
    """With a 0 for each number or hash, so that ids of one kind are equal."""
    return cells.astype("string[pyarrow]").str.replace(r"[0-9a-f]{16,}|\d+", "0", regex=True)


def find_rows(path: Path | None, name: str, cells: pd.DataFrame, found: Candidate) -> Sheet:
    """The table within `cells` whose ids were `found`."""
    column, forms = found.column, shapes(found.ids)
    keep = forms.isin(forms[found.known].unique()).astype(bool)
    # Titles, legends and totals have little in common with the rows. Their place plays no part.
    others = cells[~keep].drop(columns=column)
    filled, recurs = others != "", pd.DataFrame(False, others.index, others.columns)
    for other in others.columns[filled.any()]:
        usual = shapes(cells[other][keep].drop_duplicates()).unique()
        recurs[other] = shapes(others[other]).isin(usual).astype(bool) & filled[other]
    top = others.index[others.index < keep.idxmax()][:HEADER_WITHIN]
    header = _header_row(cells.loc[top, column], filled.loc[top], recurs.loc[top])
    worded = recurs & others.map(lambda cell: any(map(str.isalpha, cell)))
    numbered = forms[~keep].str.contains("0").astype(bool) & recurs.any(axis=1)
    keep[~keep] = ((forms[~keep] != "") & (worded.any(axis=1) | numbered)).to_numpy(bool)
    if header is not None:
        keep &= (cells.index > header) & (cells[column] != cells.at[header, column])
    titles = _titles(pd.Series("", cells.columns) if header is None else cells.loc[header])
    rows = cells[keep].set_axis(list(titles), axis=1)
    id_column = rows.columns[cells.columns.get_loc(column)]
    beside = cells[~keep & (cells.index != header)].head(HEADER_WITHIN)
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
