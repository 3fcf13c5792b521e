"""Listing the image files under a folder or in a ZIP, in a stable order."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from gpufeat.io.formats.signatures import SIGNATURE_BYTES, image_format
from gpufeat.io.ids import has_image_extension
from gpufeat.io.sources import Source, cannot_read, open_zip

HIDDEN = "hidden"
NOT_IMAGES = "not images"
NESTED_ZIPS = "ZIPs inside a ZIP"

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DEFLATE64 = 9
_METHODS = {0, 8, 12, 14, getattr(zipfile, "ZIP_ZSTANDARD", 0)}  # those that zipfile unpacks
_ZIP_ENDING = re.compile(r"\.zip[/\\]", re.IGNORECASE)


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name != ".") or name == "__MACOSX"


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def holds_image(source: Source) -> bool:
    """A file named as an image counts, so that a broken one gets its failed row."""
    if has_image_extension(source.path):
        return True
    try:
        with source.open() as file:
            return image_format(file.read(SIGNATURE_BYTES)) is not None
    except Exception:  # neither named as an image nor readable as one
        return False


def walk_folder(folder: str, passed_over: Counter[str], seen: set[str]) -> Iterator[Source]:
    """Links are followed, but no folder is entered twice. `seen` holds those entered."""
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
    except OSError as error:
        yield Source(folder, 0, 0, problem=f"the folder {cannot_read(error)}")
        return
    while entries:
        entry = entries.pop()
        if is_hidden(entry.name):
            passed_over[HIDDEN] += 1
        elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from walk_folder(entry.path, passed_over, seen)
        elif is_zip(entry.name):
            yield from walk_zip(entry.path, passed_over)
        elif holds_image(source := Source.of_file(entry.path)):
            yield source
        else:
            passed_over[NOT_IMAGES] += 1


def walk_zip(file: str, passed_over: Counter[str]) -> Iterator[Source]:
    try:
        members = _members(file)
    except Exception as error:  # zipfile has no one error for a damaged directory
        yield Source(file, 0, 0, problem=f"the ZIP {cannot_read(error)}; is it whole?")
        return
    refused = []
    for source in members:
        name = source.member_name
        if any(map(is_hidden, name.split("/"))):
            passed_over[HIDDEN] += 1
        elif source.problem and (has_image_extension(name) or _lacks_extension(name)):
            refused.append(source.problem)
        elif holds_image(source):
            yield source
        else:
            passed_over[NESTED_ZIPS if is_zip(name) else NOT_IMAGES] += 1
    if refused:
        yield Source(
            file, 0, 0, problem=f"{len(refused):,} of its files are not read: {refused[0]}"
        )


def _lacks_extension(name: str) -> bool:
    """As DICOM files often do. Their content cannot be looked at here."""
    return not os.path.splitext(name)[1].strip(".0123456789")


def locate(path: str) -> Source:
    """A file, or the member of a ZIP that a table's `path` names."""
    source = Source.of_file(path)
    for ending in _ZIP_ENDING.finditer(path) if source.problem else ():
        file, name = path[: ending.end() - 1], path[ending.end() :].replace(os.sep, "/")
        with suppress(OSError, zipfile.BadZipFile, KeyError):
            return _members_by_name(Source.of_file(file))[name]
    return source


def exists(path: str) -> bool:
    return os.path.lexists(path) or locate(path).member is not None


@lru_cache(maxsize=4)
def _members_by_name(archive: Source) -> dict[str, Source]:
    return {member.member_name: member for member in _members(archive.file)}


def _members(file: str) -> list[Source]:
    members = open_zip(file).infolist()
    named = sorted((_member_name(member), index, member) for index, member in enumerate(members))
    return [
        Source(file, member.file_size, member.CRC, index, name, _why_unreadable(member))
        for name, index, member in named
        if not name.endswith("/")
    ]


def _why_unreadable(member: zipfile.ZipInfo) -> str | None:
    if member.flag_bits & _ENCRYPTED_FLAG:
        return "the ZIP has a password; unpack it first"
    if (method := member.compress_type) in _METHODS:
        return None
    name = "Deflate64, as Windows packs large ones" if method == _DEFLATE64 else f"method {method}"
    return f"the ZIP is compressed with {name}; unpack it first"


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without saying so
            name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")
