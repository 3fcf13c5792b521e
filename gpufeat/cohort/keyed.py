"""Files of values by image, lesion or patient, which are read and joined as label files are."""

import re
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from gpufeat.cohort.joining import owners, stems_of
from gpufeat.cohort.labels.cells import map_distinct, read_cells, read_records, reading
from gpufeat.cohort.labels.sheet import Sheet, names_ids, stacked
from gpufeat.cohort.labels.sources import read_sheets
from gpufeat.cohort.labels.vocabulary import is_missing, normalized, subject_of
from gpufeat.cohort.subsets import typed
from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import canonical_id
from gpufeat.io.tables import read_table
from gpufeat.wording import abridged

_BYTES_AS_TEXT = 20e6  # a larger CSV is an embedding, whose cells must not become strings
_ROW_NUMBERS = re.compile(r"unnamed \d+|column 1|index|")
_FLAG_COLUMNS = ["id", "path", "flag", "detail"]  # those of an audit's flags.csv
_ROW = "row of the source"


def named_in(
    source: Path, images: pd.DataFrame, details: pd.DataFrame | None = None
) -> tuple[pd.Series, list[str]]:
    """For each row of `images`, whether a list names it; and the entries that name no image."""
    sheets = [cells for cells in read_cells(source, whole_lines=True).values() if len(cells)]
    # A list of one column has no separator, though its names may have spaces and commas.
    split = [line for cells in sheets for line in cells.iloc[:, 0] if re.search(r"[,;|\t]", line)]
    own = {canonical_id(name) for name in images["id"] if re.search(r"[,;|]", name)}
    if not (whole := not split or not own.isdisjoint(map(canonical_id, split))):
        sheets = list(read_cells(source).values())
    if all(len(cells) == 1 and any(map(names_ids, cells.iloc[0])) for cells in sheets):
        return pd.Series(False, images.index), []
    found, cells, unknown = _join(source, images, details, whole)
    for sheet in found:
        rest = {n: t for n, t in sheet.titles.items() if n != sheet.id_column}
        others = [t for n, t in rest.items() if not (_is_header(t) or _ROW_NUMBERS.fullmatch(n))]
        if others and list(sheet.titles) not in (_FLAG_COLUMNS, _FLAG_COLUMNS[:3]):
            raise GpufeatError(
                f"{sheet.name} has further columns ({abridged(others)}), which may say that only "
                f"some of its rows are meant. Give {option('--drop')} a file that holds nothing "
                "but the images to leave out."
            )
        # A mistyped first entry is taken for the header, and a later one for a remark.
        lines = [*sheet.remarks] if rest else [*sheet.titles.values(), *sheet.remarks]
        unknown += [line for line in lines if not _is_header(line) and line != "column_1"]
    return pd.Series(np.isin(np.arange(len(images)), cells.index), images.index), unknown


def _is_header(cell: str) -> bool:
    return bool(names_ids(cell) or subject_of(cell))


def read_keyed(
    source: Path | pd.DataFrame, images: pd.DataFrame, details: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The columns of `source` besides its ids, under plain names, for each row of `images`.

    `images` needs `id` and `path`. With `details`, the label files' columns for the same rows,
    `source` may name lesions or patients. Blanks and images that it does not name are NaN.
    """
    if isinstance(source, Path) and source.is_file():
        large = source.suffix.lower() == ".csv" and source.stat().st_size > _BYTES_AS_TEXT
        with reading(source):
            records = read_table(source) if large else read_records(source)
        source = source if records is None else records
    if isinstance(source, Path):
        sheets, cells, _ = _join(source, images, details)
    else:  # only the columns that may be ids go through the reader, so that numbers stay exact
        indexed = source.index.name or source.index.dtype.kind not in "iu"
        source = source.reset_index(drop=not indexed)
        names = list(islice((name for name, one in source.items() if _may_be_ids(one)), 10))
        marks = source[names].assign(**{_ROW: [f"#{n}" for n in range(len(source))]})
        sheets, cells, _ = _join(marks, images, details)
        cells = source.iloc[cells[_ROW].str[1:].astype(int)].set_axis(cells.index)
        cells = cells.set_axis([normalized(str(name)) for name in cells], axis=1)
    keys = {sheet.id_column for sheet in sheets}
    keys |= set(filter(subject_of, [] if details is None else details))  # beside the one that joins
    cells = cells.loc[:, [not (name in keys or _ROW_NUMBERS.fullmatch(name)) for name in cells]]
    if not cells.index.is_unique:
        by_image = cells.groupby(level=0)
        if (torn := (by_image.nunique() > 1).any(axis=1)).any():
            raise GpufeatError(
                f"{sheets[0].name} has rows with different values for one image: "
                f"{abridged(images['id'].iloc[torn.index[torn]], 3)}. Keep one row for each."
            )
        cells = by_image.first()
    sample = cells.head(20)
    ids = [normalized(canonical_id(name)) for name in images["id"].iloc[sample.index]]
    kept = [[normalized(canonical_id(str(v))) for v in one] != ids for _, one in sample.items()]
    return cells.loc[:, kept].reindex(range(len(images))).set_axis(images.index)


def _may_be_ids(column: pd.Series) -> bool:
    """One blank turns whole numbers into floats."""
    return column.dtype.kind != "f" or bool((column.dropna() % 1 == 0).all())


def as_numbers(column: pd.Series) -> pd.Series | None:
    """Floats, with NaN for blanks. None if the column holds text."""
    if column.dtype.kind not in "fiub":
        column = typed(_plain_numbers(column).rename(column.name))
    if column.dtype.kind not in "fiub":
        return None
    return column.astype("Float64").astype(float).replace([np.inf, -np.inf], np.nan)


def _plain_numbers(column: pd.Series) -> pd.Series:
    """Without a spreadsheet's formats: thousands, per cent, and other ways to write a minus."""
    stated = map_distinct(column.dropna().astype(str), lambda cell: normalize("NFKC", cell))
    stated = stated[~map_distinct(stated, is_missing).astype(bool)].astype(str)
    if stated.empty or not stated.head(20).str.fullmatch(r"[-+−(]?[\d\s.,'’eE+-]+%?\)?").all():
        return column
    text = stated.str.replace(r"^−(.*)|^\((.*)\)$|^([^-]*\d)-$", r"-\1\2\3", regex=True)
    for thousands, point in (("[ '’]", "[.,]"), (",", r"\."), (r"\.", ",")):
        grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({thousands}\d{{3}})+({point}\d+)?")
        if grouped.any() and text[~grouped].str.fullmatch(rf"-?\d{{1,3}}({point}\d+)?").all():
            # A lone comma or dot may as well mark decimals.
            if text.str.contains(f"[ '’]|{point}|{thousands}.*{thousands}").any():
                text = text.str.replace(thousands, "", regex=True)
            elif text.str.fullmatch(r"-?\d{3}").any():
                raise GpufeatError(
                    f"In column {column.name!r}, {text[grouped].iloc[0]} may have a mark for "
                    "thousands or for decimals. Write its numbers without marks for thousands."
                )
    percent = text.str.endswith("%")
    return text.mask(percent, text.str.rstrip(" %") + "e-2").astype(object).reindex(column.index)


def _join(
    source: Path | pd.DataFrame,
    images: pd.DataFrame,
    details: pd.DataFrame | None,
    whole_lines: bool = False,
) -> tuple[list[Sheet], pd.DataFrame, list[str]]:
    """The sheets; their cells by the place in `images` of each image that a row names; and the
    names of the other rows."""
    listed = images.reset_index(drop=True)
    paths = listed["path"].astype("string").fillna("").astype(object)
    keys = map_distinct(listed["id"].astype(str), canonical_id)
    listed = listed.assign(key=keys, path=paths, table="")
    known = []
    if details is not None:
        cells = details.reset_index(drop=True).astype(object).fillna("")
        titles, names = {name: name for name in cells}, paths.mask(paths == "", keys)
        known = [Sheet(None, "", cells, titles, "", keys, names)]
    sheets = read_sheets([source], {*listed["key"], *stems_of(listed)}, None, known, whole_lines)[0]
    if rival := next((sheet.rival for sheet in sheets if sheet.rival), None):
        raise GpufeatError(  # `--id-column` is for the labels alone
            f"{rival} Name the images in one column, with their file extension, or head a column "
            "of patients or lesions as the labels do."
        )
    rows, cells = stacked(sheets)
    distinct = listed.drop_duplicates(["key", "path"])
    owner = owners(distinct, sheets, rows)
    named = distinct.loc[owner, ["key", "path"]].assign(row=owner.index)
    pairs = listed[["key", "path"]].reset_index().merge(named)
    unknown = rows["name"][~rows.index.isin(owner.index)].tolist()
    return sheets, cells.loc[pairs["row"]].set_axis(pairs["index"].to_numpy()), unknown
