"""Reading a CSV table, which R or a spreadsheet may have saved again."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from gpufeat.io.delimited import SAMPLE, decode, find_separator, split_rows
from gpufeat.io.description import IDENTITY_COLUMNS, Description

_BLANKS = ["", "NA", "#N/A"]  # as we, R and spreadsheets write them
# A leading apostrophe keeps a spreadsheet from running text as a formula.
_GUARD = (r"^(['\s]*[=+\-@])", r"'\1")
_UNGUARD = (r"^'(['\s]*[=+\-@])", r"\1")


def csv_names(path: Path, description: Description | None) -> list[str]:
    return _options(path, description)["convert_options"].include_columns


def read_csv(path: Path, description: Description | None) -> pa.Table:
    return _rows_of(pyarrow.csv.read_csv(path, **_options(path, description)), description)


def read_csv_parts(
    path: Path, description: Description | None, columns: list[str]
) -> Iterator[pa.RecordBatch]:
    with pyarrow.csv.open_csv(path, **_options(path, description, {*columns, "status"})) as reader:
        yield from (_rows_of(part, description).select(columns) for part in reader)


def _rows_of(part: Any, description: Description | None) -> Any:
    """A table or batch, without the empty rows and totals that a spreadsheet may have added."""
    part = _restored(part)
    if "status" not in part.column_names:
        return part.filter(part[0].is_valid())
    if description and (odd := set(part["status"].unique().to_pylist()) - {"ok", "failed", None}):
        raise ValueError(f"a row's status is {min(odd)!r}, not ok or failed")
    return part.filter(part["status"].is_valid())


def guarded(part: Any) -> Any:
    """A table or batch whose text a spreadsheet will not run as a formula."""
    return _rewrite_text(part, *_GUARD)


def _rewrite_text(part: Any, pattern: str, replacement: str) -> Any:
    import pyarrow.compute as pc

    def rewritten(column: Any) -> Any:
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if column.type not in (pa.string(), pa.large_string()):
            return column
        return pc.replace_substring_regex(column, pattern, replacement)

    columns = [rewritten(column) for column in part.columns]
    return type(part).from_arrays(columns, names=part.schema.names)


def _restored(part: Any) -> Any:
    """Undo what saving did to a table or batch. An id may be NA, or end in a space."""
    import pyarrow.compute as pc

    def restored(name: str, column: Any) -> Any:
        if IDENTITY_COLUMNS.get(name) is int:
            return column.cast(pa.int64())
        if column.type != pa.string():
            return column
        if name in IDENTITY_COLUMNS and name != "id":
            column = pc.utf8_ltrim_whitespace(column)
        blanks = pa.array([""] if name == "id" else _BLANKS)
        column = pc.if_else(pc.is_in(column, blanks), None, column)
        return pc.utf8_lower(pc.utf8_rtrim_whitespace(column)) if name == "status" else column

    names = part.schema.names
    columns = list(map(restored, names, _rewrite_text(part, *_UNGUARD).columns))
    return type(part).from_arrays(columns, names=names)


def _options(
    path: Path, description: Description | None, wanted: set[str] | None = None
) -> dict[str, Any]:
    """PyArrow's options for the file, from a sample of it. A title may precede the header."""
    with path.open("rb") as file:
        data = file.read(SAMPLE)
        # A sample that is not UTF-16 ends with a whole line, and so with a whole character.
        text, encoding = decode(data if b"\0" in data else data + file.readline())
    separator = find_separator(text) or ","
    rows = [[cell.strip() for cell in row] for row in split_rows(text, separator)] or [[]]
    head = next((n for n, row in enumerate(rows) if "id" in map(str.lower, row)), 0)

    def spelled(name: str) -> str:
        ours = name.lower().replace(" ", "_")
        known = ours in IDENTITY_COLUMNS or (description and description.holds_number(ours))
        return ours if known and ours not in rows[head] else name

    commas = separator != "," and re.search(rf'[{separator}][ "]*-?\d+,\d', text)
    names = list(map(spelled, rows[head]))
    # Ids such as 007 stay as they are, and pandas writes a width of 600 as 600.0.
    types = {
        n: pa.string() if kind is str else pa.float64() for n, kind in IDENTITY_COLUMNS.items()
    }
    if description:
        types |= dict.fromkeys(filter(description.holds_number, names), pa.float64())
    return {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=head + 1, encoding=encoding.replace("utf_8", "utf8")
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if re.search(r"\w", row.text) else "skip",
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[*_BLANKS, " "],
            decimal_point="," if commas else ".",
            include_columns=[name for name in names if name and (not wanted or name in wanted)],
        ),
    }
