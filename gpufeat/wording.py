"""Counts and lists as they stand in a sentence."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def listed(parts: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def abridged(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a list, for a message."""
    texts = list(map(str, items))
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more
