"""A label file's cells, as text."""

import csv
import io
import statistics
import zipfile
from itertools import zip_longest
from pathlib import Path

import charset_normalizer
import pandas as pd

from gpufeat.errors import GpufeatError

_SEPARATORS = "\t;|,"  # the comma is last: it also appears in decimals and in prose


def read_cells(path: Path | pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each sheet by a name for messages, without empty rows or columns, indexed by row number."""
    if isinstance(path, pd.DataFrame):
        return {"the labels": _parsed(path.to_csv(index=bool(path.index.name)), ",")}
    if path.is_dir():
        raise GpufeatError(f"{path} is a folder. Give --labels the file that holds the diagnoses.")
    if not path.is_file():
        raise GpufeatError(f"There is no label file {path}. Check the path given to --labels.")
    return _workbook(path) if zipfile.is_zipfile(path) else {path.name: _delimited(path)}


def _trimmed(cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.fillna("").astype(str).apply(lambda column: column.str.strip())
    cells.index += 1
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _unreadable(path: Path, cause: object) -> GpufeatError:
    return GpufeatError(f"Cannot read {path} as labels: {cause}. Save it as CSV (UTF-8) or xlsx.")


def _workbook(path: Path) -> dict[str, pd.DataFrame]:
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise _unreadable(path, error) from error
    return {
        f"{path.name} [{name}]" if len(sheets) > 1 else path.name: _trimmed(cells)
        for name, cells in sheets.items()
    }


def _delimited(path: Path) -> pd.DataFrame:
    text = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if text is None or "\0" in str(text):
        raise _unreadable(path, "it is neither text nor a workbook")
    try:
        return _parsed(str(text), _separator(str(text)))
    except csv.Error as error:
        raise _unreadable(path, f"a quotation mark is out of place ({error})") from error


def _parsed(text: str, separator: str) -> pd.DataFrame:
    lines = io.StringIO(text, newline=None)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    return _trimmed(pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype=str))


def _separator(text: str) -> str:
    """The one that splits most lines, and into most cells. Titles and legends are outvoted."""
    sample = [line for line in text[:100_000].splitlines() if line.strip()]
    widths = {
        mark: [len(row) for row in csv.reader(sample, delimiter=mark) if len(row) > 1]
        for mark in _SEPARATORS
    }
    most = max(map(len, widths.values()))
    if not most:
        return " "
    common = [mark for mark in _SEPARATORS if len(widths[mark]) >= 0.8 * most]
    return max(common, key=lambda mark: statistics.mode(widths[mark]))
