"""Requests to object storage, through fsspec. Each has a time limit and is retried.

A server's or a library's own words may quote a key or a signed URL, so they are never passed on.
"""

import errno
import io
import os
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import xxhash

from gpufeat.errors import GpufeatError, install_command
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import absolute

T = TypeVar("T")

ABSENT = "there is no such object"
PARALLEL_REQUESTS = 32
PAUSES = (0.5, 1, 2, 4)  # in seconds, between the attempts
PATIENCE = 15  # seconds for a first attempt at a small object; each further one gets twice as long
FAILURES_IN_A_ROW = 64  # then the server is taken to be down, and the run stops

_SLOWEST_BYTES_A_SECOND = 200_000
_CACHED_BLOCKS = 32
_PACKAGES = {"s3": install_command("s3"), "gs": "pip install gcsfs", "gc": "pip install gcsfs"}
_connecting = threading.Lock()
_failures = 0


class StorageError(ImageError):
    """The store gave no answer, so nothing is known of the object."""


class StorageDownError(GpufeatError):
    """It would be of no use to try the remaining objects."""


class Status(NamedTuple):
    size: int
    stamp: int  # changes whenever the bytes may have


def status(url: str) -> Status:
    details = _request(url, lambda store, path, limit: store.info(path, **limit))
    if details["type"] == "directory":
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    return _status(details)


def objects_under(url: str) -> list[tuple[str, Status]]:
    """By their names below the URL, in the order in which a folder is walked."""

    def listed(store: Any, path: str, _: object) -> list[tuple[str, Status]]:
        return [
            (name[len(path) :].removeprefix("/"), _status(details))
            for name, details in store.find(path, detail=True).items()
            if details["type"] != "directory" and not name.endswith("/")
        ]

    return sorted(_request(url, listed), key=lambda found: found[0].replace("/", "\0"))


def fetch(url: str, size: int, start: int | None = None) -> bytes:
    """`size` bytes from `start`, or else the whole object, whose size may have changed."""
    if start is not None and not size:
        return b""
    span = {} if start is None else {"start": start, "end": start + size}
    return _request(url, lambda store, path, limit: store.cat_file(path, **span, **limit), size)


def reconnect() -> None:
    """Credentials and endpoints may have been set since the last run."""
    global _failures
    _failures = 0
    _store.cache_clear()


class RemoteFile(io.RawIOBase):
    """Read in whole blocks, of which the latest are kept, or with `block=0` exactly as asked."""

    def __init__(self, url: str, size: int, block: int) -> None:
        self._url, self._size, self._block, self._at = url, size, block, 0
        self._cached = lru_cache(_CACHED_BLOCKS)(lambda at: fetch(url, min(block, size - at), at))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, "it is too short")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        done, wanted = 0, min(len(view), self._size - self._at)
        while done < wanted:
            if self._block:
                skip = self._at % self._block
                data = self._cached(self._at - skip)[skip : skip + wanted - done]
            else:
                data = fetch(self._url, wanted - done, self._at)
            if not data:
                break
            view[done : done + len(data)] = data
            done, self._at = done + len(data), self._at + len(data)
        return done

    def readall(self) -> bytes:
        return self.read(max(self._size - self._at, 0)) or b""


def _status(details: dict[str, Any]) -> Status:
    version = str(details.get("ETag") or details.get("etag") or time.time_ns()).strip('"')
    return Status(details["size"], xxhash.xxh3_64_intdigest(version.encode()))


def _request(url: str, call: Callable[[Any, str, dict[str, float]], T], size: int = 0) -> T:
    global _failures
    try:
        url = absolute(url)  # a table's `path` may be any text
    except GpufeatError as error:
        raise StorageError(str(error)) from None
    bucket = "/".join(url.split("/", 3)[:3])
    for attempt, pause in enumerate((0, *PAUSES)):
        if _failures >= FAILURES_IN_A_ROW:
            _failures = 0  # a cluster's worker lives on, to serve the next run
            raise StorageDownError(
                f"{bucket} has stopped answering. Check the connection, and run the same command "
                "again to continue."
            )
        time.sleep(pause)
        limit = {"timeout": (PATIENCE + size / _SLOWEST_BYTES_A_SECOND) * 2**attempt}
        try:
            with _connecting:
                store, root = _store(bucket, os.getpid())
            answer = call(store, root + url[len(bucket) :], limit)
        except Exception as error:
            kind = type(error).__name__
            refusal = _refusal(error, bucket)
        else:
            _failures = 0
            return answer
        if refusal:
            raise refusal  # out here, it carries no trace of the library's error
    _failures += 1
    raise StorageError(
        f"{bucket} did not answer in {len(PAUSES) + 1} attempts ({kind}). Check the connection "
        "and the endpoint, and run the same command again."
    )


def _refusal(error: Exception, bucket: str) -> Exception | None:
    """The answers that asking again would not change."""
    if isinstance(error, ImportError):
        install = _PACKAGES.get(bucket[:2], "pip install adlfs")
        return StorageError(f"Reading {bucket} needs another package: {install}")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, ABSENT)
    if isinstance(error, PermissionError):
        return PermissionError(errno.EACCES, "access was denied; check the credentials")
    if "Credential" in type(error).__name__:
        return StorageError(
            f"No credentials were found for {bucket}. Set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or for a public bucket FSSPEC_S3_ANON=true."
        )
    return None


@lru_cache(maxsize=16)
def _store(bucket: str, _process: int) -> tuple[Any, str]:
    import fsspec

    options: dict[str, Any] = {"skip_instance_cache": True, "use_listings_cache": False}
    if not bucket.startswith("s3"):
        return fsspec.url_to_fs(bucket, **options)
    # Three layers of retries would multiply, and a mistyped endpoint would take minutes to fail.
    ours = {"max_pool_connections": PARALLEL_REQUESTS, "retries": {"total_max_attempts": 2}}
    theirs = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    store, root = fsspec.url_to_fs(bucket, config_kwargs=ours | theirs, **options)
    store.retries = 1
    return store, root
