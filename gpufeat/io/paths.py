"""Paths as users give them."""

import os
from pathlib import Path

from gpufeat.errors import GpufeatError


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(_expanded(path))


def user_path(path: str | os.PathLike[str]) -> Path:
    return Path(_expanded(path))


def _expanded(path: str | os.PathLike[str]) -> str:
    if path == "":
        raise GpufeatError('A path is empty. Name the file or folder, or "." for the current one.')
    return os.path.expanduser(path)
