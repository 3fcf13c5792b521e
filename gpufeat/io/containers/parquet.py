"""Parquet files with a column of encoded images: Hugging Face's `bytes` and `path`, or plain bytes.

A member's place counts the cells of the image column and of any mask columns, column by column.
"""

import json
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import accumulate, count, pairwise, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpufeat.errors import GpufeatError
from gpufeat.io import storage
from gpufeat.io.containers import sequential
from gpufeat.io.containers.interface import Container, Member, UnsupportedError
from gpufeat.io.formats.signatures import image_format
from gpufeat.io.ids import file_id, has_image_extension
from gpufeat.io.paths import absolute

if TYPE_CHECKING:
    import pandas as pd

_BATCH_BYTES, _BATCH_ROWS = 2**22, 256
_SAMPLE_ROWS = 16
_NO_BYTES = "the row has no image bytes; if it only names a file, give that file as the input"
_OF_MASKS = re.compile(r"mask|segm|annotation|label|(\b|_)(seg|gt)(\b|_)|ground.?truth", re.I)
_OF_IDS = re.compile(
    r"isic_id|(image|img|file)[ _]?(id|name|path)|path|image|__key__|name|id", re.I
)


class _Layout(NamedTuple):
    metadata: Any
    starts: list[int]  # each row group's first row, and then the number of rows
    columns: list[str]  # the images' and then the masks'; none in an ordinary table
    structs: set[str]  # those with `bytes` and `path`


class Parquet(Container):
    name = "Parquet file"
    endings = (".parquet", ".pq")

    def members(self) -> Iterator[Member]:
        """Yield the images and masks. It reads them all, since Parquet stores no cell's size."""
        stamp = storage.status(self.file).stamp
        layout = _layout(self.file, stamp)
        names = _names(self.file, layout) if layout.columns else []
        stem = _stem(self.file)
        for number, column in enumerate(layout.columns):
            for row, (size, problem) in enumerate(_sizes(self.file, layout, column)):
                name = f"{column}/{_mask_name(names[row])}" if number else names[row]
                if size or not number:
                    key = name if name == _numbered(stem, row) else ""
                    yield Member(name, number * len(names) + row, size, stamp, True, problem, key)

    def has_random_access(self, place: int) -> bool:
        return False

    def _unpack(self, member: Member) -> bytes:
        layout = _layout(self.file, member.stamp)
        number, row = divmod(member.place, layout.starts[-1])
        group, column = bisect_right(layout.starts, row) - 1, layout.columns[number]
        start = partial(_cells, self.file, layout, column, group)
        return sequential.read((self.file, member.stamp, column, group), row, start)


def label_columns(path: str | os.PathLike[str]) -> "pd.DataFrame | None":
    """Each image's name as `image`, and its other columns with Hugging Face's class names.

    None if the file has no column of images. The images themselves are not read.
    """
    import pyarrow as pa

    file = absolute(path)
    try:
        layout = _layout(file, storage.status(file).stamp)
        if not layout.columns:
            return None
        with _opened(file, layout.metadata) as parquet:
            flat = [
                field.name
                for field in parquet.schema_arrow
                if not (pa.types.is_nested(field.type) or _is_binary(field.type))
            ]
            table = parquet.read(flat, use_threads=False)
            features = _features(parquet.schema_arrow)
        names = _names(file, layout)
    except GpufeatError:
        raise
    except Exception as error:
        raise GpufeatError(f"{file} {storage.cannot_read(error)}.") from error
    frame = table.to_pandas(ignore_metadata=True).reindex(range(len(names)))
    for column in flat:
        if classes := features.get(column, {}).get("names"):
            frame[column] = frame[column].map(dict(enumerate(classes)))
    frame = frame.drop(columns="image", errors="ignore")
    frame.insert(0, "image", names)
    return frame


def folder_label_columns(folder: str | os.PathLike[str]) -> "pd.DataFrame | None":
    """`label_columns` of all files under a folder, with `image` as a path below that folder."""
    import pandas as pd

    root, frames = Path(absolute(folder)), []
    for file in sorted(file for ending in Parquet.endings for file in root.rglob(f"*{ending}")):
        below = file.relative_to(root).as_posix()
        is_shard = "/." not in f"/{below}" and file.is_file()
        if is_shard and (frame := label_columns(file)) is not None:
            frames.append(frame.assign(image=[f"{below}/{name}" for name in frame["image"]]))
    return pd.concat(frames, ignore_index=True) if frames else None


@contextmanager
def _opened(file: str, metadata: Any = None) -> Iterator[Any]:
    """Open the file so that a row group is read a page at a time, however large it is."""
    from pyarrow.parquet import ParquetFile

    with storage.open_file(file) as raw:
        yield ParquetFile(
            raw,
            metadata=metadata,
            buffer_size=_BATCH_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )


@lru_cache(maxsize=64)
def _layout(file: str, _stamp: int) -> _Layout:
    import pyarrow as pa

    with _opened(file) as parquet:
        metadata, schema = parquet.metadata, parquet.schema_arrow
        features = _features(schema)
        structs = {
            field.name
            for field in schema
            if pa.types.is_struct(field.type)
            and any(part.name == "bytes" and _is_binary(part.type) for part in field.type)
            and features.get(field.name, {}).get("_type", "Image") == "Image"
        }
        columns = [
            field.name
            for field in schema
            if field.name in structs
            or (_is_binary(field.type) and _has_images(parquet, field.name))
        ]
    rows = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
    return _Layout(metadata, [0, *accumulate(rows)], _by_role(columns), structs)


def _by_role(columns: list[str]) -> list[str]:
    masks = list(filter(_OF_MASKS.search, columns)) if len(columns) > 1 else []
    images = [column for column in columns if column not in masks]
    images = [column for column in images if column.lower() == "image"] or images
    if columns and len(images) != 1:
        raise UnsupportedError(
            f"its columns {' and '.join(columns)} hold images, so name the dermoscopic one `image`"
        )
    return images + masks


def _is_binary(kind: Any) -> bool:
    return str(kind) in ("binary", "large_binary", "binary_view")


def _has_images(parquet: Any, column: str) -> bool:
    """True if one of the column's first filled cells holds an image file."""
    seen = 0
    for batch in parquet.iter_batches(_SAMPLE_ROWS, columns=[column], use_threads=False):
        cells = list(filter(None, batch[0].to_pylist()))
        if any(map(image_format, cells)):
            return True
        if (seen := seen + len(cells)) >= _SAMPLE_ROWS:
            break
    return False


def _features(schema: Any) -> dict[str, dict[str, Any]]:
    notes = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = notes.get("info", {}).get("features") or {}
    return {name: feature for name, feature in features.items() if isinstance(feature, dict)}


def _names(file: str, layout: _Layout) -> list[str]:
    """The files' names, else a column of ids, else the Parquet file's name and the row's number."""
    given: list[str] = [""] * layout.starts[-1]
    with _opened(file, layout.metadata) as parquet:
        for cells in _name_columns(parquet, layout):
            names = [_file_name(cell) for cell in cells]
            if 2 * len(set(names) - {""}) > len(names):  # unlike `image.jpg` in every row
                given = names
                break
    stem = _stem(file)
    given = [name or _numbered(stem, row) for row, name in enumerate(given)]
    counts = Counter(given)
    return [name if counts[name] == 1 else f"{row}/{name}" for row, name in enumerate(given)]


def _stem(file: str) -> str:
    stem = file_id(file)
    if stem.isdigit():  # as in `train/0000.parquet` and `test/0000.parquet`
        stem = f"{Path(file).parent.name}-{stem}"
    return stem.replace(".", "_")


def _numbered(stem: str, row: int) -> str:
    return f"{stem}-{row:06}"


def _name_columns(parquet: Any, layout: _Layout) -> Iterator[list[Any]]:
    schema, image = parquet.schema_arrow, layout.columns[0]
    columns = [
        field.name
        for field in schema
        if _OF_IDS.fullmatch(field.name) and re.search("string|int", str(field.type))
        if not field.type.num_fields
    ]
    columns.sort(key=lambda name: name.lower() in ("name", "id"))
    if image in layout.structs and schema.field(image).type.get_field_index("path") >= 0:
        columns.insert(0, f"{image}.path")
    for column in columns:
        yield parquet.read([column], use_threads=False).flatten()[0].to_pylist()


def _file_name(cell: object) -> str:
    """The file name in a cell, which may hold a whole path or `zip://name::URL`."""
    text = "" if cell is None else str(cell).partition("::")[0].partition("?")[0]
    name = text.replace("\\", "/").rpartition("/")[2].lstrip(".")
    # An id such as `case.left` must not be taken for a name and its extension.
    return name if has_image_extension(name) or file_id(name) == name else f"{name}.jpg"


def _mask_name(image: str) -> str:
    return f"{image[: image.rfind('/') + 1]}{file_id(image)}_mask.png"


def _cells(file: str, layout: _Layout, column: str, group: int) -> sequential.Stream:
    facts = layout.metadata.row_group(group)
    rows = min(_BATCH_BYTES * facts.num_rows // (facts.total_byte_size + 1) + 1, _BATCH_ROWS)
    is_struct, places = column in layout.structs, count(layout.starts[group])
    with _opened(file, layout.metadata) as parquet:
        wanted = [f"{column}.bytes" if is_struct else column]
        for batch in parquet.iter_batches(rows, [group], wanted, use_threads=False):
            for cell in (batch[0].flatten()[0] if is_struct else batch[0]).to_pylist():
                yield next(places), cell or b""


def _sizes(file: str, layout: _Layout, column: str) -> Iterator[tuple[int, str | None]]:
    """Yield each cell's size and problem. Damage fails only the rest of its row group."""
    for group, (start, stop) in enumerate(pairwise(layout.starts)):
        sizes: list[int] = []
        damage = "the Parquet file's row group is cut short"
        try:
            for _, cell in _cells(file, layout, column, group):
                sizes.append(len(cell))
        except GpufeatError:
            raise
        except Exception as error:
            damage = f"its row group in the Parquet file {storage.cannot_read(error)}"
        for size in sizes[: stop - start]:
            yield size, None if size else _NO_BYTES
        yield from repeat((0, damage), stop - start - len(sizes))
