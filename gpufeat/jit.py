"""The one way in which the project compiles Python loops."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba import extending
from numba.core import event

from gpufeat.first_run import announce_compilation

# Numba's annotations lack some options, and want the typing context that callers leave out.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic(prefer_literal=True)
_config: Any = numba.config
_njit: Any = numba.njit
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # compiles sooner
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from gpufeat\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the project's modules that it imports."""
    text, imported = path.read_bytes(), []
    for module, names in _IMPORT.findall(text):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        inside = (place / name for name in re.findall(r"\w+", names.decode()))
        imported += [each.with_suffix(".py") for each in (inside if place.is_dir() else [place])]
    return hashlib.sha256(text).digest(), [each for each in imported if each.is_file()]


@cache
def _cache_folder(module: Path) -> str | None:
    """A folder that is named for a module and all that it imports, or None if none is writable.

    Numba itself would miss a change to a constant or a helper in another file.
    """
    reached = [module]
    for path in reached:
        reached += [each for each in dict.fromkeys(_source(path)[1]) if each not in reached]
    digest = hashlib.sha256(b"".join(_source(path)[0] for path in reached))
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for base in (_config.CACHE_DIR or home, _PACKAGE / "__pycache__"):
        folder = Path(base, "gpufeat", digest.hexdigest()[:16])
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return str(folder)
    return None


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and run without the GIL. 0/0 is NaN, as in NumPy."""
    folder, theirs = _cache_folder(Path(function.__code__.co_filename)), _config.CACHE_DIR
    # Numba's documented NUMBA_CACHE_DIR would move the cache of the caller's own functions too.
    _config.CACHE_DIR = folder
    try:
        return _njit(nogil=True, cache=bool(folder), **_OPTIONS)(function)
    finally:
        _config.CACHE_DIR = theirs


def inlined(function: Callable[..., Any]) -> Any:
    """A small helper of compiled loops, merged into them so that they vectorise."""
    return _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


class _Compilations(event.TimingListener):
    """Stays registered, since Numba's listeners are not safe to change while threads compile."""

    def on_start(self, started: event.Event) -> None:
        if started.kind == "numba:compile":
            announce_compilation()
        super().on_start(started)


_compilations = _Compilations()
event.register("numba:compile", _compilations)
event.register("gpufeat:compile", _compilations)


def compiling_seconds() -> float:
    """How long this process has spent compiling, which a rate of images leaves out."""
    return _compilations.duration if _compilations.done else 0.0


def compiling() -> AbstractContextManager[None]:
    """Add the time that another compiler takes, such as NVRTC, to `compiling_seconds`."""
    return event.trigger_event("gpufeat:compile")
