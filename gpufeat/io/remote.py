"""Requests to object storage. fsspec sends them, and sends them again if they fail.

A server's or a library's own words may quote a key or a signed URL, so they are never passed on.
"""

import errno
import io
import os
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import IO, Any, NamedTuple

import xxhash

from gpufeat.errors import GpufeatError, install_command
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import absolute

PARALLEL_REQUESTS = 32
FAILURES_IN_A_ROW = 64  # then the server is taken to be down, and the run stops

_PACKAGES = {"s3": install_command("s3"), "gs": "pip install gcsfs", "gc": "pip install gcsfs"}
_connecting = threading.Lock()
_failures = 0


class StorageError(ImageError):
    """The store gave no answer, so nothing is known of the object."""


class Status(NamedTuple):
    size: int
    stamp: int  # changes whenever the bytes may have


@lru_cache(maxsize=1024)
def status(url: str, _period: float) -> Status:
    """Cached, since asking before each member of a container would double the requests."""
    details = _request(url, _info)
    if details["type"] == "directory":
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    return _status(details)


def objects_under(url: str) -> list[tuple[str, Status]]:
    """The objects by their names below the URL, in the order in which a folder is walked."""

    def listed(store: Any, path: str) -> list[tuple[str, Status]]:
        return [
            (name[len(path) :].removeprefix("/"), _status(details))
            for name, details in store.find(path, detail=True).items()
            if details["type"] != "directory" and not name.endswith("/")
        ]

    return sorted(_request(url, listed), key=lambda found: found[0].replace("/", "\0"))


def fetch(url: str, start: int | None = None, end: int | None = None) -> bytes:
    """The bytes from `start` to `end`, or else the whole object."""
    if start is not None and start == end:
        return b""
    return _request(url, lambda store, path: store.cat_file(path, start=start, end=end))


def open_object(url: str, size: int, cache_type: str, block_size: int) -> IO[bytes]:
    """A file with one of fsspec's caches, whose errors are those of `fetch`."""
    from fsspec.spec import AbstractBufferedFile

    class File(AbstractBufferedFile):
        def _fetch_range(self, start: int, end: int) -> bytes:  # fsspec's hook for subclasses
            return fetch(url, start, end)

    if size < 100:  # zipfile seeks before the start of an empty ZIP, which fsspec refuses
        return io.BytesIO(fetch(url))
    return File(None, url, size=size, cache_type=cache_type, block_size=block_size)


def reconnect() -> None:
    """Forget the connections and answers, since credentials and objects may have changed."""
    global _failures
    _failures = 0
    _store.cache_clear()
    status.cache_clear()


def _info(store: Any, path: str) -> dict[str, Any]:
    try:
        return store.info(path)
    except PermissionError:  # S3 refuses a HEAD of `folder` to a key that may read `folder/*`
        if "s3" in store.protocol:
            bucket, _, key = path.partition("/")
            asked = {"Bucket": bucket, "Prefix": key and f"{key}/", "MaxKeys": 1}
            if store.call_s3("list_objects_v2", **asked).get("Contents"):
                return {"type": "directory"}
        raise


def _status(details: dict[str, Any]) -> Status:
    version = str(details.get("ETag") or details.get("etag") or time.time_ns()).strip('"')
    return Status(details["size"], xxhash.xxh3_64_intdigest(version.encode()))


def _request[T](url: str, call: Callable[[Any, str], T]) -> T:
    global _failures
    try:
        url = absolute(url)  # a table's `path` may be any text
    except GpufeatError as error:
        raise StorageError(str(error)) from None
    bucket = "/".join(url.split("/", 3)[:3])
    if _failures >= FAILURES_IN_A_ROW:
        _failures = 0  # a cluster's worker lives on, to serve the next run
        raise GpufeatError(
            f"{bucket} has stopped answering. Check the connection, and run the same command "
            "again to continue."
        )
    try:
        with _connecting:
            store, root = _store(bucket, os.getpid())
        answer = call(store, root + url[len(bucket) :])
    except Exception as error:
        kind, refusal = type(error).__name__, _refusal(error, bucket)
    else:
        _failures = 0
        return answer
    if refusal:
        raise refusal  # out here, it carries no trace of the library's error
    _failures += 1
    raise StorageError(
        f"{bucket} did not answer in several attempts ({kind}). Check the connection and the "
        "endpoint, and run the same command again."
    )


def _refusal(error: Exception, bucket: str) -> Exception | None:
    """Our own error for an answer that asking again would not change."""
    if isinstance(error, ImportError):
        install = _PACKAGES.get(bucket[:2], "pip install adlfs")
        return StorageError(f"Reading {bucket} needs another package: {install}")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, "there is no such object")
    if isinstance(error, PermissionError):
        return PermissionError(errno.EACCES, "access was denied; check the credentials")
    if bucket.startswith("s3"):
        from botocore.exceptions import NoCredentialsError, PartialCredentialsError

        if isinstance(error, NoCredentialsError | PartialCredentialsError):
            return StorageError(
                f"No credentials were found for {bucket}. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or for a public bucket FSSPEC_S3_ANON=true."
            )
    return None


@lru_cache(maxsize=16)
def _store(bucket: str, _process: int) -> tuple[Any, str]:
    import fsspec

    fsspec.config.set_conf_env(fsspec.config.conf)  # by itself it reads them only at its import
    options: dict[str, Any] = {"skip_instance_cache": True, "use_listings_cache": False}
    if not bucket.startswith("s3"):
        return fsspec.url_to_fs(bucket, **options)
    ours = {"max_pool_connections": PARALLEL_REQUESTS, "retries": {"total_max_attempts": 5}}
    options["config_kwargs"] = ours | fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    # With more concurrency, s3fs would ask for each object's size before it reads it.
    store, root = fsspec.url_to_fs(bucket, max_concurrency=1, **options)
    store.retries = 2  # s3fs repeats an answer that was cut short, and multiplies those attempts
    return store, root
