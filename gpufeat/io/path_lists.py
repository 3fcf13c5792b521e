"""Lists of images: one path a line, or a CSV in which one column holds paths, and one masks."""

import csv
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from gpufeat.errors import GpufeatError
from gpufeat.io.containers import CONTAINER_END
from gpufeat.io.delimited import WHOLE_LINE, decode, find_separator, split_rows
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import MAX_FILE_BYTES
from gpufeat.io.paths import is_stored, is_url
from gpufeat.io.walk import locate

_SAMPLE_ROWS = 200
_OF_MASKS = re.compile(r"mask|segm|_lesion\.bmp|(\b|_)(seg|gt)(\b|_)|ground.?truth", re.IGNORECASE)
_OF_OVERLAYS = re.compile(r"superpixel", re.IGNORECASE)
_KIND_OF_PHOTOGRAPH = re.compile(
    r"(?:(derm|dermo|dermoscop(?:ic|y)|dermatoscop(?:ic|y))|clinic|clinical|macro)"
    r"(?:[ _-]?(?:image|img|photo|file|path|name|id))*",
    re.IGNORECASE,
)

_Finder = Callable[[str], str]  # from a cell to the path that it means


class _Layout(NamedTuple):
    find: _Finder
    separator: str
    images: int
    masks: int | None


def dermoscopic_and_clinical(header: Iterable[str]) -> tuple[int, int] | None:
    """The places of two columns that give each case's photographs, as Derm7pt's do."""
    kinds = [found and bool(found[1]) for found in map(_KIND_OF_PHOTOGRAPH.fullmatch, header)]
    return (kinds.index(True), kinds.index(False)) if {True, False} <= set(kinds) else None


def read_path_list(path: Path) -> list[tuple[str, str | None]]:
    """Each image and its mask, which is None without such a column, and "" where that is blank.

    The column is told by what its cells name, so headers and titles may say anything. Relative
    paths start at the list's folder or, if they name nothing there, at the current one.
    """
    lines, (find, separator, images, masks) = _open(path)
    if masks is not None and not path.is_file():  # it is read twice: first for the settings
        raise GpufeatError(f"{path} has a column of masks, so it must be a file, not a pipe.")
    rows = [row for row in _rows(lines, separator) if any(row[images : images + 1])]

    def is_path(cell: str) -> bool:
        named = has_image_extension(cell) or is_stored(cell) or CONTAINER_END.search(cell)
        return bool(named) or os.path.lexists(find(cell))

    def mask_of(row: list[str]) -> str | None:
        return None if masks is None else "".join(map(find, filter(None, row[masks : masks + 1])))

    first = next(index for index, row in enumerate(rows) if is_path(row[images]))
    last = next(index for index in range(len(rows))[::-1] if is_path(rows[index][images]))
    headings = {row[images] for row in rows[:first]}
    # Totals and notes follow the last path.
    rows = rows[first : last + 1] + [row for row in rows[last + 1 :] if "/" in row[images]]
    return [
        (find(cell), mask_of(row))
        for row in rows
        if (cell := row[images]) not in headings and (cell[0] != "#" or os.path.lexists(find(cell)))
    ]


def has_mask_column(path: Path) -> bool:
    return _open(path)[1].masks is not None


def _open(path: Path) -> tuple[list[str], _Layout]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise csv.Error("it is too large")
        lines = [line for line in re.split(r"[\r\n]", decode(path.read_bytes())[0]) if line.strip()]
        return lines, _layout(lines, path)
    except (UnicodeError, csv.Error) as error:
        raise GpufeatError(
            f"{path} is not an image, a container or a list of paths ({error}). "
            "Save a list as UTF-8 text."
        ) from error


def _rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in split_rows("\n".join(lines), separator)]


def _finder(base: Path) -> _Finder:
    """A list may not have the disk's letter case, or its one of the two encodings of an accent."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name.casefold())

    @cache
    def spellings(folder: str) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        with suppress(OSError, ValueError):
            for name in os.listdir(folder):
                found[folded(name)] = None if folded(name) in found else name
        return found

    def on_disk(path: str) -> str:
        folder, name = os.path.split(path)
        if not name or os.path.lexists(path):
            return path
        folder = on_disk(folder)
        return os.path.join(folder, spellings(folder).get(folded(name)) or name)

    root = os.path.abspath(base)

    def find(cell: str) -> str:
        path = os.path.expanduser(cell.replace("\\", "/"))
        return cell if is_url(cell) else on_disk(os.path.join(root, path))

    return find


def _layout(lines: list[str], path: Path) -> _Layout:
    """The folder, separator and column under which the most cells name something that exists."""
    sample = lines[:_SAMPLE_ROWS] + lines[_SAMPLE_ROWS :: len(lines) // _SAMPLE_ROWS + 1]
    separators = filter(None, (WHOLE_LINE, find_separator("\n".join(sample))))
    tables = {separator: _rows(sample, separator) for separator in separators}
    pairs = (dermoscopic_and_clinical(row) for rows in tables.values() for row in rows)
    pair = next(filter(None, pairs), None)
    bases = [path.parent, Path.cwd()]
    if pair:
        bases += [path.absolute().parent.parent / "images", path.parent / "images"]
    # A column of URLs often only records where the files beside it came from.
    searches = [(base, _names_input) for base in bases] + [(bases[0], _is_one_url)]
    for base, names_input in searches:
        find = _finder(base)
        readings = []
        for separator, rows in tables.items():
            columns = list(zip_longest(*rows, fillvalue=""))
            found = {
                index: count
                for index, cells in enumerate(columns)
                if (count := sum(names_input(find, cell, len(columns) == 1) for cell in cells))
            }
            if pair:
                found.pop(pair[1], None)
            readings.append((max(found.values(), default=0), separator, columns, list(found)))
        count, separator, columns, paths = max(readings, key=lambda reading: reading[0])
        if count:
            return _Layout(find, separator, *_roles(columns, paths, path))
    raise GpufeatError(
        f"{path} was read as a list of paths, but names no image that exists. Paths must be "
        "absolute, or relative to the list or the current folder, with their extensions. "
        "If it is not a list, leave it out."
    )


def _roles(columns: list[tuple[str, ...]], paths: list[int], path: Path) -> tuple[int, int | None]:
    """Of the images and of the masks, which count even if none of their files exists."""
    files = {n: list(filter(has_image_extension, cells)) for n, cells in enumerate(columns)}
    names = [n for n in files if files[n] or n in paths]
    start = min(columns[n].index(files[n][0]) if files[n] else 1 for n in names)
    headers = {n: columns[n][start - 1].lower() if start else "" for n in names}

    def saying(words: re.Pattern[str]) -> list[int]:
        """By their headers, else by their files' names, else by their whole paths."""
        for says in (
            lambda n: words.search(headers[n]),
            lambda n: files[n] and all(words.search(os.path.basename(cell)) for cell in files[n]),
            lambda n: files[n] and all(map(words.search, files[n])),
        ):
            if 0 < len(found := list(filter(says, names))) < len(names):
                return found
        return []

    masks = saying(_OF_MASKS)
    images = [n for n in paths if n not in masks + saying(_OF_OVERLAYS)]
    if not images:
        raise GpufeatError(f"{path} names masks that exist, but no image. Check the images' paths.")
    for role, found, header in (("images", images, "path"), ("masks", masks, "mask")):
        found[:] = [n for n in found if headers[n] == header] or found
        if len(found) > 1:
            numbers = " and ".join(str(index + 1) for index in found)
            raise GpufeatError(
                f"Columns {numbers} of {path} hold paths. Head the {role}' one `{header}`."
            )
    return images[0], masks[0] if masks else None


def _is_one_url(find: _Finder, cell: str, alone: bool) -> bool:
    """Not a whole line that only begins with one. The store is not asked."""
    first, *others = re.split(r"[,;\t|]", cell)
    in_name = has_image_extension(cell) and not has_image_extension(first.strip())
    return is_stored(cell) and (not others or in_name)


def _names_input(find: _Finder, cell: str, alone: bool) -> bool:
    """Beside other columns a folder's name is more likely a label than an input."""
    if not cell or is_url(cell):
        return False
    path = find(cell)
    return not locate(path).problem or (alone and os.path.isdir(path))
