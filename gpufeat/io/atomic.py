"""Replacing a file, or our files in a folder, whole or not at all."""

import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpufeat.errors import GpufeatError


@contextmanager
def writing_to(place: Path | str) -> Iterator[None]:
    """Turn a disk-full error into a message that names the file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise GpufeatError(
            f"The disk is full: {place} cannot be written ({os.strerror(error.errno)}). "
            "Free some space, and run the same command again."
        ) from error


@contextmanager
def replacing(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block ends without an error."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if sync:
                _sync(partial)
            _keep_mode(partial, path)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(
    folder: Path, owned: Collection[str], inputs: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files replace all in `folder` that match the globs `owned`.

    They do so together, or after an error not at all. `folder` itself stays, as do the other
    files in it: it may be the current folder, or hold an archive.
    """
    with writing_to(folder), ExitStack() as undo:
        if not folder.exists():
            folder.mkdir(parents=True)
            undo.callback(_remove_if_empty, folder)
        work = Path(tempfile.mkdtemp(".partial", ".", folder))
        draft, old = work / "new", work / "old"
        undo.callback(_remove_if_empty, work)
        undo.callback(_remove_if_empty, old)  # never with a file that could not be put back
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        draft.mkdir()
        old.mkdir()
        yield draft

        moves = {new: folder / new.relative_to(draft) for new in draft.rglob("*") if new.is_file()}
        replaced = matching(folder, owned) | set(filter(os.path.lexists, moves.values()))
        check_replaceable(replaced, inputs)
        for new, path in moves.items():
            _sync(new)
            _keep_mode(new, path)
            path.parent.mkdir(parents=True, exist_ok=True)
        # All old files go first, so that even a power cut cannot leave old ones beside new ones.
        aside = {path: old / str(number) for number, path in enumerate(replaced)}
        for source, target in (aside | moves).items():
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
    shutil.rmtree(work, ignore_errors=True)


def matching(folder: Path, globs: Collection[str]) -> set[Path]:
    return {path for pattern in globs for path in folder.glob(pattern)}


def check_replaceable(paths: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write where there is a folder, or one of the inputs under any name."""
    there = [path for path in paths if path.exists()]
    existing = {_identity(path) for path in inputs if path.exists()} if there else ()
    for path in there:
        if path.is_dir():
            raise GpufeatError(f"{path} is a folder, where a file must go. Write somewhere else.")
        if _identity(path) in existing:
            raise GpufeatError(f"{path} is one of the inputs. Write somewhere else.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _keep_mode(new: Path, old: Path) -> None:
    if old.exists():
        new.chmod(old.stat().st_mode)  # a private file stays private


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def remove_partials(path: Path) -> None:
    """Clear what killed writers of `path` left. The caller knows that none is alive."""
    path = path.resolve()
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        partial.unlink()
