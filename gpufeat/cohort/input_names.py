"""The names of a cohort's inputs, as a command that repeats the study would give them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class InputNames:
    tables: list[str]
    labels: list[str]
    extra: list[str] = field(default_factory=list)  # columns and files
    model: list[str] = field(default_factory=list)

    def as_flags(self) -> dict[str, list[str]]:
        """Those that were given, by command-line option."""
        flags = {"labels": self.labels, "with": self.extra, "model": self.model}
        return {"tables": self.tables} | {flag: names for flag, names in flags.items() if names}


def names_of(sources: Iterable[object], placeholder: str) -> list[str]:
    """What Python passed as an object has no name, and gets the placeholder."""
    return [str(one) if isinstance(one, Path) else placeholder for one in sources]
