"""Lists of images: one path a line, or a CSV in which one column holds paths."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from gpufeat.errors import GpufeatError
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import MAX_FILE_BYTES
from gpufeat.io.walk import locate

_SAMPLE_ROWS = 200
_WHOLE_LINE = "\x1f"  # a separator that no list has
_OF_MASKS = re.compile(r"mask|segm|superpixel|_lesion\.bmp", re.IGNORECASE)


def read_path_list(path: Path) -> list[str]:
    """The column is told by what its cells name, so headers and titles may say anything.

    Relative paths start at the list's folder or, if they name nothing there, at the current one.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise csv.Error("it is too large")
        lines = [line for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
        base, separator, column = _layout(lines, path)
        cells = [row[column] for row in _rows(lines, separator) if any(row[column : column + 1])]
    except (UnicodeError, csv.Error) as error:
        raise GpufeatError(
            f"{path} is no image, no ZIP and no list of paths ({error}). Save a list as UTF-8 text."
        ) from error

    def is_path(cell: str) -> bool:
        return has_image_extension(cell) or os.path.lexists(_located(base, cell))

    first = next(index for index, cell in enumerate(cells) if is_path(cell))
    headings = set(cells[:first])
    return [
        _located(base, cell)
        for cell in cells[first:]
        if cell not in headings and (cell[0] != "#" or os.path.lexists(_located(base, cell)))
    ]


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _located(base: Path, cell: str) -> str:
    path = os.path.join(base, os.path.expanduser(cell.replace("\\", "/")))
    if path.isascii():
        return path
    # An accent has two encodings, and the list may have the one that the disk does not.
    forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next(filter(os.path.lexists, forms), path)


def _layout(lines: list[str], path: Path) -> tuple[Path, str, int]:
    """The folder, separator and column under which the most cells name something that exists."""
    sample = lines[:_SAMPLE_ROWS] + lines[_SAMPLE_ROWS :: len(lines) // _SAMPLE_ROWS + 1]
    best, layout, rivals = 0, None, []
    for base in (path.parent, Path.cwd()):
        for separator in (_WHOLE_LINE, ",", ";", "\t", "|"):
            columns = list(zip_longest(*_rows(sample, separator), fillvalue=""))
            found = {
                index: count
                for index, cells in enumerate(columns)
                if (count := sum(_names_input(base, cell, len(columns) == 1) for cell in cells))
            }
            images = [n for n in found if not all(map(_OF_MASKS.search, filter(None, columns[n])))]
            if len(images) > 1:
                images = [n for n in images if not _OF_MASKS.search(columns[n][0])] or images
            if len(images) > 1:
                images = [n for n in images if "path" in map(str.lower, columns[n])] or images
            rivals_here = images or list(found)
            if rivals_here and found[rivals_here[0]] > best:
                best, rivals = found[rivals_here[0]], rivals_here
                layout = (base, separator, rivals[0])
        if layout:
            break
    if layout is None:
        raise GpufeatError(
            f"{path} was read as a list of paths, but names no image that exists. Paths must be "
            "absolute, or relative to the list or the current folder, with their extensions. "
            "If it is no list, leave it out."
        )
    if len(rivals) > 1:
        numbers = " and ".join(str(index + 1) for index in rivals)
        raise GpufeatError(f"Columns {numbers} of {path} hold paths. Head the images' one `path`.")
    return layout


def _names_input(base: Path, cell: str, alone: bool) -> bool:
    """Beside other columns a folder's name is more likely a label than an input."""
    path = _located(base, cell)
    return bool(cell) and (not locate(path).problem or (alone and os.path.isdir(path)))
