"""A label file's cells, as text."""

import csv
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from xml.etree.ElementTree import XML

import pandas as pd
import pyarrow.parquet as pq

from gpufeat.cohort.labels.vocabulary import is_listed
from gpufeat.errors import GpufeatError
from gpufeat.io.containers.parquet import Parquet, label_columns
from gpufeat.io.delimited import WHOLE_LINE, decode, find_separator, split_rows

_MERGED = re.compile(rb"""mergeCell [^>]*ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_WORKBOOK_INDEX = re.compile(r"xl/workbook\d*\.xml")
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def map_distinct(values: pd.Series, function: Callable[[str], object]) -> pd.Series:
    """`map`, with one call for each distinct value."""
    codes, distinct = values.factorize(use_na_sentinel=False)
    results = pd.Series(list(map(function, distinct.tolist())), dtype=object)
    return results.take(codes).set_axis(values.index)


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name the file in whatever error a library raises for it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of the styles that openpyxl drops
            yield
    except GpufeatError:
        raise
    except Exception as error:
        cause = "a quotation mark is out of place" if isinstance(error, csv.Error) else error
        raise GpufeatError(f"Cannot read {path}: {cause}. Save it as CSV (UTF-8).") from error


def read_cells(source: Path | pd.DataFrame, whole_lines: bool = False) -> dict[str, pd.DataFrame]:
    """Each sheet by a name for messages, without empty rows or columns, indexed by row number.
    With `whole_lines`, each line of a text is one cell."""
    if isinstance(source, pd.DataFrame):
        indexed = bool(source.index.name) or source.index.dtype.kind not in "iu"
        return {"the labels": _parsed(source.to_csv(index=indexed), ",")}
    if not source.is_file():
        raise GpufeatError(f"There is no file {source}. Check its path.")
    with reading(source):
        if (records := read_records(source)) is not None:
            return {source.name: read_cells(records)["the labels"]}
        if zipfile.is_zipfile(source):
            return _workbook(source)
        text = decode(source.read_bytes())[0]
        separator = WHOLE_LINE if whole_lines else find_separator(text) or " "
        return {source.name: _parsed(text, separator)}


def _parsed(text: str, separator: str) -> pd.DataFrame:
    rows = [tuple(map(str.strip, row)) for row in split_rows(text, separator, strict=True)]
    columns = filter(any, zip_longest(*rows, fillvalue=""))
    cells = pd.DataFrame(dict(enumerate(columns)), range(1, len(rows) + 1), dtype=object)
    return cells.loc[list(map(any, rows))]


def read_records(path: Path) -> pd.DataFrame | None:
    """A Parquet, JSON or JSON Lines file. None for any other."""
    if path.suffix.lower() in Parquet.endings:
        if (beside_images := label_columns(path)) is not None:
            place = f"{path.absolute().parent.name}/{path.name}/"  # shards may share their names
            return beside_images.assign(image=[place + name for name in beside_images["image"]])
        flat = (one for one in pq.read_schema(path) if not one.type.num_fields)
        return pd.read_parquet(path, columns=[f.name for f in flat if "binary" not in str(f.type)])
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return None
    if not (text := decode(path.read_bytes())[0].strip()).startswith("["):  # one record a line
        text = "[" + re.sub(r"(?<=})(?=\s*[\r\n]\s*{)", ",", text) + "]"
    records = json.loads(text)
    return pd.json_normalize(_records_in(records[0]) if len(records) == 1 else records)


def _records_in(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of a lone JSON object: a list within it, its columns, itself, or its entries by id."""
    names = {}
    if isinstance(whole.get("labels"), dict) and "classes" in whole:  # FiftyOne's labels.json
        names, whole = dict(enumerate(whole["classes"] or ())), whole["labels"]
    if lists := [v for v in whole.values() if isinstance(v, list) and v and type(v[0]) is dict]:
        return max(lists, key=len)
    if any(is_listed("id header", name) for name in list(whole)[:100]):
        by_column = all(isinstance(one, dict | list) for one in whole.values())
        return pd.DataFrame(whole).to_dict("records") if by_column else [whole]
    entries = (v if isinstance(v, dict) else {"label": names.get(v, v)} for v in whole.values())
    return [{"id": key} | entry for key, entry in zip(whole, entries, strict=True)]


def _workbook(path: Path) -> dict[str, pd.DataFrame]:
    """Only filled cells are held, so one in a far corner costs nothing."""
    from openpyxl import load_workbook
    from openpyxl.utils import range_boundaries

    sheets, merged = {}, _merged_ranges(path)
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            filled = {
                (row, column): text.removesuffix(".0") if type(value) is float else text
                for row, values in enumerate(sheet.values, 1)
                for column, value in enumerate(values, 1)
                if value is not None and (text := str(value).strip())
            }
            cells = pd.Series(filled).unstack(fill_value="") if filled else pd.DataFrame()
            # Downwards only: a title that is merged across the columns must not pass for a header.
            for left, top, _, bottom in map(range_boundaries, merged[sheet.title]):
                if (top, left) in filled:
                    cells.loc[top:bottom, left] = filled[top, left]
            name = f"{path.name} [{sheet.title}]" if len(merged) > 1 else path.name
            sheets[name] = cells.astype(object)
    return sheets


def _merged_ranges(path: Path) -> dict[str, list[str]]:
    """By worksheet. openpyxl gives them only after it has made an object for each covered cell."""
    ranges = {}
    with zipfile.ZipFile(path) as archive:
        index = next(filter(_WORKBOOK_INDEX.fullmatch, archive.namelist()), "xl/workbook.xml")
        links = XML(archive.read(index.replace("/", "/_rels/") + ".rels"))
        parts = {link.get("Id"): urljoin("/" + index, link.get("Target"))[1:] for link in links}
        for sheet in XML(archive.read(index)).iterfind("{*}sheets/*"):
            found = _MERGED.findall(archive.read(parts[sheet.get(_LINK_ID)]))
            ranges[sheet.attrib["name"]] = [span.decode() for span in found]
    return ranges
