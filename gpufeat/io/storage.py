"""A file's size and bytes, whether it is on disk or in object storage."""

import ctypes
import errno
import os
import stat
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from gpufeat.io import remote
from gpufeat.io.paths import is_url
from gpufeat.io.remote import Status

_TRUSTED_SECONDS = 30


def status(file: str) -> Status:
    """A file's size and stamp. Raises OSError if it is missing, or is no regular file."""
    if is_url(file):
        return remote.status(file, time.monotonic() // _TRUSTED_SECONDS)
    found = os.stat(file)
    if not stat.S_ISREG(found.st_mode):  # reading a pipe would wait for ever
        raise OSError(errno.EINVAL, "not a regular file")
    return Status(found.st_size, found.st_mtime_ns + _change_time(file, found))


def _change_time(file: str, found: os.stat_result) -> int:
    """When the file last changed, even if the program that changed it kept its date."""
    if sys.platform == "win32":  # where `st_ctime` is the time of its creation
        system, basic_info = ctypes.windll.kernel32, (ctypes.c_int64 * 5)()
        read_attributes, share_all, open_existing = 0x80, 7, 3
        handle = system.CreateFileW(file, read_attributes, share_all, None, open_existing, 0, None)
        system.GetFileInformationByHandleEx(handle, 0, basic_info, ctypes.sizeof(basic_info))
        system.CloseHandle(handle)
        return basic_info[3]
    return found.st_ctime_ns


def open_file(file: str, block: int = 0, ahead: int = 0) -> IO[bytes]:
    """Object storage is asked for cached blocks of `block` bytes, or `ahead` bytes at a time."""
    if not is_url(file):
        status(file)
        return open(file, "rb")
    cache_type = "blockcache" if block else "readahead"
    return remote.open_object(file, status(file).size, cache_type, block or ahead)


def read_file(file: str, size: int) -> bytes:
    """The whole file, which is expected to have this size but may have changed."""
    if is_url(file):
        return remote.fetch(file)
    data = read_range(file, 0, size + 1)
    return data if len(data) == size else Path(file).read_bytes()  # a short read, or it changed


def read_range(file: str, start: int, size: int) -> bytes:
    """Read a part of a file in few calls: on 16 cores, regaining the GIL costs more than each."""
    if is_url(file):
        return remote.fetch(file, start, start + size)
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        if start:
            os.lseek(descriptor, start, os.SEEK_SET)
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)


def threads_for(paths: Iterable[str]) -> int:
    """Looking files up takes many threads if that waits for object storage, and otherwise one."""
    return remote.PARALLEL_REQUESTS if any(map(is_url, paths)) else 1


def cannot_read(error: Exception) -> str:
    return f"cannot be read: {getattr(error, 'strerror', None) or error}"
