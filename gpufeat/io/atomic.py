"""Replacing a file in one step."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block ends without an error."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        if sync:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)  # a private file stays private
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Clear what killed writers of `path` left. The caller knows that none is alive."""
    path = path.resolve()
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        partial.unlink()
