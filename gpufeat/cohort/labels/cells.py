"""A label file's cells, as text."""

import csv
import json
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpufeat.cohort.labels.vocabulary import is_listed
from gpufeat.errors import GpufeatError
from gpufeat.io.containers.parquet import folder_label_columns, label_columns
from gpufeat.io.delimited import WHOLE_LINE, decode, find_separator, split_rows

PARQUET = (".parquet", ".pq")

_MERGED = re.compile(rb"""mergeCell [^>]*ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_cells(path: Path | pd.DataFrame, whole_lines: bool = False) -> dict[str, pd.DataFrame]:
    """Each sheet by a name for messages, without empty rows or columns, indexed by row number.

    With `whole_lines`, each line of a text is one cell.
    """
    if isinstance(path, pd.DataFrame):
        return {"the labels": frame_cells(path)}
    if path.is_dir():
        shards = folder_label_columns(path)
        return {} if shards is None else {f"{path.name}/": frame_cells(shards)}
    if not path.is_file():
        raise GpufeatError(f"There is no file {path}. Check its path.")
    if (frame := read_records(path)) is not None:
        return {path.name: frame_cells(frame)}
    return _workbook(path) if zipfile.is_zipfile(path) else {path.name: _text(path, whole_lines)}


def read_records(path: Path) -> pd.DataFrame | None:
    """A Parquet, JSON or JSON Lines file. None for any other."""
    try:
        if path.suffix.lower() in PARQUET:
            if (beside_images := label_columns(path)) is not None:
                return beside_images
            flat = (f for f in pq.read_schema(path) if not pa.types.is_nested(f.type))
            return pd.read_parquet(
                path, columns=[f.name for f in flat if "binary" not in str(f.type)]
            )
        if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
            text = decode(path.read_bytes())[0].strip()
            if not text.startswith("["):  # one record a line
                text = "[" + re.sub(r"(?<=})(?=\s*[\r\n]\s*{)", ",", text) + "]"
            records = json.loads(text)
            return pd.json_normalize(
                _records_in(dict(records[0])) if len(records) == 1 else records
            )
    except GpufeatError:
        raise
    except (ValueError, TypeError, OSError, NotImplementedError) as error:
        raise _unreadable(path, error) from error
    return None


def _records_in(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of a lone JSON object: a list within it, its columns, itself, or its entries by id."""
    if isinstance(whole.get("labels"), dict) and "classes" in whole:  # FiftyOne's labels.json
        names = dict(enumerate(whole["classes"] or ()))
        given = {k: v.get("label") if type(v) is dict else v for k, v in whole["labels"].items()}
        return [{"id": key, "label": names.get(label, label)} for key, label in given.items()]
    parts = whole.values()
    if lists := [one for one in parts if isinstance(one, list) and one and type(one[0]) is dict]:
        return max(lists, key=len)
    if any(is_listed("id header", name) for name in list(whole)[:100]):
        by_column = all(isinstance(one, dict | list) for one in parts)
        return pd.DataFrame(whole).to_dict("records") if by_column else [whole]
    return [{"id": k} | (v if isinstance(v, dict) else {"value": v}) for k, v in whole.items()]


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """An index counts as a column unless it only numbers the rows."""
    indexed = bool(frame.index.name) or frame.index.dtype.kind not in "iu"
    return _parsed(frame.to_csv(index=indexed), ",")


def map_distinct(values: pd.Series, function: Callable[[str], object]) -> pd.Series:
    """`map`, with one call for each distinct value."""
    codes, distinct = values.factorize(use_na_sentinel=False)
    results = pd.Series(list(map(function, distinct.tolist())), dtype=object)
    return results.take(codes).set_axis(values.index)


def _unreadable(path: Path, cause: object) -> GpufeatError:
    return GpufeatError(f"Cannot read {path}: {cause}. Save it as CSV (UTF-8) or xlsx.")


def _workbook(path: Path) -> dict[str, pd.DataFrame]:
    from openpyxl.reader.excel import ExcelReader

    try:
        # It warns of the styles and extensions that it drops.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            reader = ExcelReader(file, read_only=True, data_only=True)
            reader.read()
            parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            sheets = {
                one.title: _worksheet(one, reader.archive.read(parts[one.title]))
                for one in reader.wb.worksheets
            }
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise _unreadable(path, error) from error
    return {
        f"{path.name} [{name}]" if len(sheets) > 1 else path.name: cells
        for name, cells in sheets.items()
    }


def _worksheet(sheet: Any, xml: bytes) -> pd.DataFrame:
    """Only filled cells are held, so one in a far corner costs nothing."""
    from openpyxl.utils import range_boundaries

    sheet.reset_dimensions()
    columns: dict[int, dict[int, str]] = defaultdict(dict)
    for row, values in enumerate(sheet.values, 1):
        for column, value in enumerate(values, 1):
            if value is not None and (text := str(value).strip()):
                columns[column][row] = text.removesuffix(".0") if type(value) is float else text
    rows = pd.Index(sorted(set().union(*columns.values())), dtype=int)
    merged = _MERGED.findall(xml)  # a sheet that is streamed does not list its merged cells
    # Downwards only: a title that is merged across the columns must not pass for their header.
    for left, top, _, bottom in (range_boundaries(span.decode()) for span in merged):
        if top in columns.get(left, ()):
            spanned = rows[rows.slice_indexer(top, bottom)]
            columns[left] |= dict.fromkeys(spanned, columns[left][top])
    filled = {n: [columns[n].get(row, "") for row in rows] for n in sorted(columns)}
    return pd.DataFrame(filled, rows, dtype=object)


def _text(path: Path, whole_lines: bool) -> pd.DataFrame:
    try:
        text = decode(path.read_bytes())[0]
        return _parsed(text, WHOLE_LINE if whole_lines else find_separator(text) or " ")
    except UnicodeError as error:
        raise _unreadable(path, "it is neither text nor a workbook") from error
    except csv.Error as error:
        raise _unreadable(path, f"a quotation mark is out of place ({error})") from error


def _parsed(text: str, separator: str) -> pd.DataFrame:
    rows = [tuple(map(str.strip, row)) for row in split_rows(text, separator, strict=True)]
    columns = filter(any, zip_longest(*rows, fillvalue=""))
    cells = pd.DataFrame(dict(enumerate(columns)), range(1, len(rows) + 1), dtype=object)
    return cells.loc[list(map(any, rows))]
