"""Paths as users give them, and the URLs of object storage."""

import os
import re
from pathlib import Path

from gpufeat.errors import GpufeatError

_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
# `Path` leaves one slash of the two, and on Windows turns it.
_URL = re.compile(
    rf"({'|'.join(_STORES)}|https?|s?ftp):[/\\]+(.*)|([a-z][\w+:]+)://(.*)", re.I | re.S
)
_SECRET = re.compile(r"^[^/\\]*:.*@|\?.*=", re.S)


def is_url(path: str) -> bool:
    return ":" in path and bool(_URL.match(path))


def is_stored(path: str) -> bool:
    """Whether the path is a URL of object storage, and not of the web."""
    return is_url(path) and path.partition(":")[0].lower() in _STORES


def absolute(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path or a URL, which means the same in every process."""
    text = _expanded(path)
    return _url(text) if is_url(text) else os.path.abspath(text)


def user_path(path: str | os.PathLike[str]) -> Path:
    """A local path with `~` expanded. A URL is refused, since tables and outputs must be local."""
    if is_url(text := _expanded(path)):
        raise GpufeatError(f"Only images are read from URLs. Use a local path for {_url(text)}.")
    return Path(text)


def _expanded(path: str | os.PathLike[str]) -> str:
    if path == "":
        raise GpufeatError('A path is empty. Name the file or folder, or "." for the current one.')
    return os.path.expanduser(path)


def _url(text: str) -> str:
    """A URL goes into tables and messages, so one with a secret is refused and never repeated."""
    scheme, _, rest = text.partition(":")
    scheme, rest = scheme.lower(), rest.replace(os.sep, "/").strip("/")
    if scheme not in _STORES:
        raise GpufeatError(
            f"{scheme}:// URLs are not read. Download the files, or name an s3://, gs:// or az:// "
            "location."
        )
    if _SECRET.search(rest) or ("@" in rest.partition("/")[0] and not scheme.startswith("a")):
        raise GpufeatError(
            f"The {scheme}:// URL seems to hold credentials, which would be written into the "
            "table. Remove them, and set them in the environment, as in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY."
        )
    if not rest:
        raise GpufeatError(f"The URL names no bucket. Write it as {scheme}://bucket/folder.")
    return f"{scheme}://{rest}"
