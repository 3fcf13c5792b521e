"""ZIP files. A member's place is that of its header, and its stamp is its CRC."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io import storage
from gpufeat.io.containers.interface import Container, Member, is_image, may_be_image
from gpufeat.io.ids import has_image_extension
from gpufeat.io.paths import is_url

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DEFLATE64 = 9
_METHODS = {0, 8, 12, 14, getattr(zipfile, "ZIP_ZSTANDARD", 0)}  # those that zipfile unpacks
_HEADER = struct.Struct("<4s4xH16xHH")  # signature, method, and the lengths of name and extras
_SLACK = 4096  # for a header, and for compression that made the member larger


class Zip(Container):
    name = "ZIP"
    endings = (".zip",)
    fails_as_one = True

    def members(self) -> Iterator[Member]:
        with storage.open_file(self.file) as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
        entries.reverse()
        while entries:
            entry = entries.pop()  # an entry takes more memory than its member
            if not (name := _name(entry)).endswith("/"):
                facts = name, entry.header_offset, entry.file_size, entry.CRC
                problem = _why_unreadable(entry)
                image = has_image_extension(name) or self._is_image(Member(*facts), problem)
                yield Member(*facts, image, problem)

    def read(self, member: Member) -> bytes:
        return self._first_bytes(member, member.size + 1)

    def _is_image(self, member: Member, problem: str | None) -> bool:
        if problem or is_url(self.file):
            return may_be_image(member.name)
        try:
            return is_image(member.name, partial(self._first_bytes, member))
        except GpufeatError:
            raise
        except Exception:  # it is damaged
            return may_be_image(member.name)

    def _first_bytes(self, member: Member, count: int) -> bytes:
        """Unpack at most `count` bytes. A whole member is checked against its CRC."""
        with storage.open_file(self.file, ahead=count + _SLACK) as file:
            file.seek(member.place)
            signature, method, *lengths = _HEADER.unpack(file.read(_HEADER.size))
            if signature != b"PK\3\4":
                raise zipfile.BadZipFile("its header in the ZIP is damaged")
            file.seek(sum(lengths), 1)
            entry = zipfile.ZipInfo(member.name)
            entry.compress_type, entry.file_size, entry.CRC = method, member.size, member.stamp
            entry.compress_size = 2 * member.size + _SLACK if method else member.size
            return zipfile.ZipExtFile(file, "r", entry).read(count)


def unpack_in_place(room: Any, size: int, crc: int) -> int:
    """Check a stored or deflated member that was read into `room` from its header on.

    Gives where in `room` its own bytes now begin, or 0 if it has to be read by `Zip.read`.
    """
    signature, method, name_bytes, extra_bytes = _HEADER.unpack_from(room)
    start = _HEADER.size + name_bytes + extra_bytes
    data = room[start : start + size]
    if signature != b"PK\3\4" or method not in (0, 8) or len(data) < size:
        return 0
    if method:
        try:
            data[:] = np.frombuffer(
                zlib.decompressobj(-15).decompress(room[start:], size), np.uint8
            )
        except (zlib.error, ValueError):
            return 0
    return start if zlib.crc32(data) == crc else 0


def _why_unreadable(entry: zipfile.ZipInfo) -> str | None:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        return "the ZIP has a password; unpack it first"
    if (method := entry.compress_type) in _METHODS:
        return None
    name = "Deflate64, as Windows packs large ones" if method == _DEFLATE64 else f"method {method}"
    return f"the ZIP is compressed with {name}; unpack it first"


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not (name.isascii() or entry.flag_bits & _UTF8_FLAG):
        with suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without saying so
            name = name.encode("cp437").decode("utf-8")
    return name.replace("\\", "/")
