"""The checks on where results go. They come before the work, so that none of it is wasted."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from gpufeat.errors import GpufeatError, option
from gpufeat.io import atomic
from gpufeat.io.containers import is_container
from gpufeat.io.sources import Source
from gpufeat.io.walk import walk


def check_file(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Raise unless this file may be written. An input is never replaced, nor is a container of
    images, since a Hugging Face archive has the same extension as a table."""
    atomic.check_replaceable([path], inputs)
    if path.exists():
        entries = walk(str(path)) if is_container(path.name) else ()
        if any(isinstance(entry, Source) and entry.member is not None for entry in entries):
            raise GpufeatError(f"{path} holds images, which would be lost. Write somewhere else.")
        if not overwrite:
            raise GpufeatError(f"{path} exists. Name another file, or use {option('--overwrite')}.")
    check_writable(path.parent)


def check_folder(
    folder: Path, owned: Collection[str], overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Raise unless the files that match the globs `owned` may be written in this folder."""
    if folder.exists() and not folder.is_dir():
        raise GpufeatError(f"{folder} is a file. Name a folder to write to.")
    atomic.check_replaceable(atomic.matching(folder, owned), inputs)
    if not overwrite and (there := [name for name in owned if any(folder.glob(name))]):
        raise GpufeatError(
            f"{folder} already holds {', '.join(there)}. Name another folder, or use "
            f"{option('--overwrite')}."
        )
    check_writable(folder)


def check_writable(folder: Path) -> None:
    existing = next(
        path for path in (folder, *folder.absolute().parents) if os.access(path, os.F_OK)
    )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = "it is read-only for you" if existing.is_dir() else "it is a file"
        raise GpufeatError(f"Cannot write in {existing}: {cause}. Name another place.")
