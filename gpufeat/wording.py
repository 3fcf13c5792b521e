"""Counts and lists as they stand in a sentence."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def counted(number: int, noun: str) -> str:
    """As in "1 image" and "2,000 images"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def abridged(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a list, for a message."""
    texts = list(map(str, items))
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def tallied(values: "pd.Series") -> str:
    """The commonest values with their counts, as in "nevus (105), melanoma (35)"."""
    counts = values.value_counts().items()
    return abridged((f"{value or 'blank'} ({count:,})" for value, count in counts), 8) or "none"
