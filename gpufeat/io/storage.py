"""A file's size and bytes, whether it is on disk or in object storage."""

import errno
import io
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import IO, TypeVar

from gpufeat.io import remote
from gpufeat.io.paths import is_url
from gpufeat.io.remote import Status

T = TypeVar("T")
R = TypeVar("R")

_TRUSTED_SECONDS = 30


def status(file: str) -> Status:
    if is_url(file):
        return _recent_status(file, time.monotonic() // _TRUSTED_SECONDS)
    found = os.stat(file)
    if not stat.S_ISREG(found.st_mode):  # reading a pipe would wait for ever
        raise OSError(errno.EINVAL, "not a regular file")
    return Status(found.st_size, found.st_mtime_ns + found.st_ctime_ns)


@lru_cache(maxsize=1024)
def _recent_status(url: str, _period: float) -> Status:
    """Asking before each member is read would double the requests."""
    return remote.status(url)


def refresh() -> None:
    """Forget what is known of object storage, before a new search."""
    _recent_status.cache_clear()
    remote.reconnect()


def open_file(file: str, block: int = 0, ahead: int = 0) -> IO[bytes]:
    """Object storage is asked for cached blocks of `block` bytes, or `ahead` bytes at a time."""
    if not is_url(file):
        status(file)
        return open(file, "rb")
    return io.BufferedReader(remote.RemoteFile(file, status(file).size, block), ahead or 1)


def read_file(file: str, size: int) -> bytes:
    """All of it, though its size may have changed."""
    if is_url(file):
        return remote.fetch(file, size)
    data = read_range(file, 0, size + 1)
    return data if len(data) == size else Path(file).read_bytes()  # a short read, or it changed


def read_range(file: str, start: int, size: int) -> bytes:
    """Many threads load at once, and each call that lets go of the GIL has to queue for it again.

    On 16 cores that costs more than the calls' work, so this makes few.
    """
    if is_url(file):
        return remote.fetch(file, size, start)
    descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        if start:
            os.lseek(descriptor, start, os.SEEK_SET)
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)


def map_requests(function: Callable[[T], R], things: Sequence[T], parallel: bool) -> Iterator[R]:
    """`map`, with many calls at once if they wait for object storage."""
    if not parallel:
        yield from map(function, things)
        return
    step = 32 * remote.PARALLEL_REQUESTS
    with ThreadPoolExecutor(remote.PARALLEL_REQUESTS) as pool:
        for start in range(0, len(things), step):
            yield from pool.map(function, things[start : start + step])


def cannot_read(error: Exception) -> str:
    return f"cannot be read: {getattr(error, 'strerror', None) or error}"
