"""What a card has passed in earlier runs, kept in the user's cache."""

import shutil
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gpufeat.jit import cache_home
from gpufeat.run.rows import digest
from gpufeat.settings import Settings


class PassRecord:
    """An empty file for each family and kind of image, so that processes need no lock."""

    def __init__(self, identity: str, settings: Settings) -> None:
        self._folder = Path(cache_home(), "gpufeat", "passed", f"{digest(identity):016x}")
        self._families = [replace(settings, families=(name,)) for name in settings.families]

    def covers(self, kinds: Iterable[Hashable]) -> bool:
        with suppress(OSError):
            return all(mark.exists() for mark in self._marks(kinds))
        return False

    def add(self, kinds: Iterable[Hashable]) -> None:
        with suppress(OSError):  # without a record, the next run checks in full
            self._folder.mkdir(parents=True, exist_ok=True)
            for mark in self._marks(kinds):
                mark.touch()

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _marks(self, kinds: Iterable[Hashable]) -> list[Path]:
        return [self._folder / f"{digest(repr(key)):016x}" for key in (*self._families, *kinds)]
