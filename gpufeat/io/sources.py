"""Where an image's bytes are: in a file, or in a member of a ZIP."""

import os
import re
import stat
import threading
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import xxhash

from gpufeat.io.ids import file_id
from gpufeat.io.limits import ImageError, check_file_size

_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a name that is not UTF-8
_HASHED_WITH_GIL = 2**15
_opening = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not find it held by a thread that it lacks
    os.register_at_fork(
        before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
    )


class Source(NamedTuple):
    file: str  # absolute, so that it means the same to a rerun and to a cluster's workers
    size: int
    stamp: int  # changes whenever the bytes may have
    member: int | None = None  # its place in the ZIP's directory, where names may repeat
    member_name: str = ""
    problem: str | None = None  # known before reading: the row will fail with it

    @classmethod
    def of_file(cls, path: str | os.PathLike[str]) -> "Source":
        file = os.path.abspath(path)  # a link keeps its own name, and so its id
        try:
            status = os.stat(file)
        except (OSError, ValueError) as error:
            return cls(file, 0, 0, problem=cannot_read(error))
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would wait for ever
            return cls(file, 0, 0, problem="not a regular file")
        return cls(file, status.st_size, status.st_mtime_ns + status.st_ctime_ns)

    @property
    def path(self) -> str:
        """As it stands in the table: valid text, even where the name's bytes are not."""
        path = self.file if self.member is None else f"{self.file}/{self.member_name}"
        return path if path.isascii() else _STRAY_BYTE.sub(lambda m: f"%{ord(m[0]) & 255:X}", path)

    @property
    def id(self) -> str:
        return file_id(self.path)

    def open(self) -> IO[bytes]:
        if self.problem:
            raise ImageError(self.problem)
        if self.member is None:
            return open(self.file, "rb", buffering=0)
        archive = open_zip(self.file)
        return archive.open(archive.filelist[self.member])

    def read(self) -> bytes:
        check_file_size(self.size)
        try:
            if self.member is None and not self.problem:
                return _read_file(self.file, self.size)
            with self.open() as member:  # gives no more than its ZIP's directory declared
                return member.read(self.size + 1)
        except ImageError:
            raise
        except Exception as error:  # a ZIP adds its decompressors' own errors
            raise ImageError(cannot_read(error)) from error


# Many threads load at once, and each call that lets go of the GIL has to queue for it again.
# On 16 cores that costs more than the calls' work, so the next two functions make few.


def _read_file(path: str, size: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        data = os.read(descriptor, size + 1)
    finally:
        os.close(descriptor)
    return data if len(data) == size else Path(path).read_bytes()  # a short read, or it changed


def content_hash(data: Any) -> str:
    """XXH3-128 in hex, as `xxhsum -H2` prints it."""
    view, hasher = memoryview(data).cast("B"), xxhash.xxh3_128()
    piece = _HASHED_WITH_GIL if len(view) <= 16 * _HASHED_WITH_GIL else len(view)
    for start in range(0, len(view), piece):
        hasher.update(view[start : start + piece])
    return hasher.hexdigest()


def cannot_read(error: Exception) -> str:
    return f"cannot be read: {getattr(error, 'strerror', None) or error}"


def open_zip(file: str) -> zipfile.ZipFile:
    """A ZIP's directory is parsed once, for all its members and all threads."""
    with _opening:
        return _open_zip(Source.of_file(file), os.getpid())


@lru_cache(maxsize=16)
def _open_zip(version: Source, _process: int) -> zipfile.ZipFile:
    """A forked process opens its own, or it would share its parent's place in the file."""
    if version.problem:
        raise OSError(version.problem.removeprefix("cannot be read: "))
    return zipfile.ZipFile(version.file)
