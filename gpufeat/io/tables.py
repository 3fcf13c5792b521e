"""Tables on disk: Parquet, or CSV with its description in a JSON file beside it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import replacing
from gpufeat.io.csv_tables import csv_names, guarded, read_csv, read_csv_parts
from gpufeat.io.description import Description
from gpufeat.io.parallel import in_order
from gpufeat.io.paths import user_path

if TYPE_CHECKING:
    import pandas as pd

PART_ROWS = 4096

_ATTRS_KEY = b"PANDAS_ATTRS"  # where plain pandas reads and writes `DataFrame.attrs`


def is_csv(path: Path) -> bool:
    """Tell a table's format from its extension, or refuse the name."""
    extension = path.suffix.lower()
    if extension not in (".csv", ".parquet", ".pq"):
        raise GpufeatError(f"{path} cannot be the name of a table. End it in .parquet or .csv.")
    return extension == ".csv"


def sidecar(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def read_notes(path: Path) -> dict[str, Any]:
    """What is stored with the rows: the description under "gpufeat", and any further notes."""
    with _explaining(path):
        if is_csv(path):
            notes = json.loads(sidecar(path).read_bytes()) if sidecar(path).exists() else {}
        else:
            stored = pq.read_metadata(path).metadata or {}
            notes = json.loads(stored.get(_ATTRS_KEY, "{}"))
            notes |= json.loads(stored.get(b"gpufeat.notes", "{}"))
        if "gpufeat" in notes:
            Description.from_dict(notes["gpufeat"], path)  # refuses a newer format
    return notes


def read_table(path: str | PathLike[str], columns: list[str] | None = None) -> pd.DataFrame:
    """Read a table, or some of its columns. `attrs` is empty if it has lost its description."""
    path = user_path(path)
    if not path.is_file():
        if path.is_dir():
            raise GpufeatError(f"{path} is a folder. `gpufeat extract` makes a table of images.")
        raise GpufeatError(f"There is no table at {path}. `gpufeat extract` writes one.")
    notes = read_notes(path)
    with _explaining(path):
        if is_csv(path):
            table = read_csv(path, _description(path))
        else:
            with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file:
                table = file.read(columns)
        frame = (table if columns is None else table.select(columns)).to_pandas()
    frame.attrs = {"gpufeat": notes["gpufeat"]} if "gpufeat" in notes else {}
    return frame


def write_table(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Replace `path` in one step. `frame.attrs["gpufeat"]`, if there is one, goes with it."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    write_parts([table], table.schema, user_path(path), frame.attrs.get("gpufeat"), {})


def write_parts(
    parts: Iterable[pa.Table],
    schema: pa.Schema,
    path: Path,
    description: Mapping[str, Any] | None,
    notes: Mapping[str, Any],
) -> None:
    """Write a table that need not fit in memory. `notes` is read after the last part."""
    attrs = {"gpufeat": description} if description else {}
    as_csv = is_csv(path)
    with replacing(path) as partial:
        if as_csv:
            _write_csv(parts, schema, partial)
            _write_sidecar(path, {**attrs, **notes})
            return
        schema = schema.with_metadata({_ATTRS_KEY: json.dumps(attrs)})
        # Dictionaries, statistics and compression gain nothing on descriptors and triple the time.
        plain = [field.name for field in schema if not pa.types.is_floating(field.type)]
        with pq.ParquetWriter(
            partial,
            schema,
            use_dictionary=False,
            write_page_checksum=True,
            write_statistics=plain,
            compression=dict.fromkeys(plain, "snappy"),
        ) as writer:
            _write_behind(parts, writer.write_table)
            writer.add_key_value_metadata({"gpufeat.notes": json.dumps(dict(notes))})


def _write_csv(parts: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    schema = guarded(schema.empty_table()).schema
    # Given a path, the writer would keep it open, and Windows could not rename the file.
    with pa.OSFile(str(path), "wb") as file, pyarrow.csv.CSVWriter(file, schema) as writer:
        _write_behind(parts, lambda part: writer.write_table(guarded(part)))


def _write_behind(parts: Iterable[pa.Table], write: Callable[[pa.Table], None]) -> None:
    """Write each part on another thread while the next is made."""
    with ThreadPoolExecutor(1) as thread:
        list(in_order(thread, write, parts, lambda: 2))


def _write_sidecar(path: Path, notes: Mapping[str, Any]) -> None:
    """Write a CSV's description. If it changes, the old rows are deleted first."""
    if not notes:
        sidecar(path).unlink(missing_ok=True)
        return
    with replacing(sidecar(path)) as partial:
        partial.write_text(json.dumps(notes, indent=2), encoding="utf-8")
        try:
            old, new = (
                Description.from_dict(n["gpufeat"], path) for n in (read_notes(path), notes)
            )
            same = old == new
        except (GpufeatError, KeyError):
            same = False
        if not same:
            path.unlink(missing_ok=True)


def read_parts(path: Path, columns: list[str]) -> Iterator[pa.RecordBatch]:
    """Some columns of a table that need not fit in memory."""
    with _explaining(path):
        if is_csv(path):
            yield from read_csv_parts(path, _description(path), columns)
        else:
            with pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file:
                yield from file.iter_batches(PART_ROWS, columns=columns, use_threads=False)


def column_names(path: Path) -> list[str]:
    with _explaining(path):
        return csv_names(path, _description(path)) if is_csv(path) else pq.read_schema(path).names


def _description(path: Path) -> Description | None:
    stored = read_notes(path).get("gpufeat")
    return Description.from_dict(stored, path) if stored else None


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except GpufeatError:
        raise
    except UnicodeError as error:
        raise GpufeatError(f"{path} is not in UTF-8. Save it as CSV (UTF-8).") from error
    except (ValueError, TypeError, KeyError, OSError, pa.ArrowException) as error:
        raise GpufeatError(
            f"{path} is damaged, or cannot be read as a table from `gpufeat extract` ({error}). "
            "Copy it again, or delete it and extract again."
        ) from error
