"""Text with separators, as people and spreadsheets save it: labels, lists and CSV tables."""

import csv
import io
import re
import statistics
from collections.abc import Iterator
from math import inf

from charset_normalizer import from_bytes

SAMPLE = 100_000  # characters
WHOLE_LINE = "\x1f"  # a separator that no text has

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the comma is last: it also appears in decimals and in prose


def decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding."""
    # With a sample of one character, valid UTF-8 wins. Judged as prose, a column of ✓ would not.
    text = from_bytes(data, steps=1, chunk_size=1, threshold=inf, cp_isolation=_ENCODINGS).best()
    if text is None or "\0" in str(text):
        raise UnicodeError("it is not text in Unicode or Windows-1252")
    return str(text), text.encoding


def find_separator(text: str) -> str | None:
    """The one that splits most lines, and into most cells. Titles and legends are outvoted."""
    sample = [line for line in re.split(r"[\r\n]+", text[:SAMPLE]) if line.strip()]
    widths = {
        mark: [len(row) for row in csv.reader(sample, delimiter=mark) if len(row) > 1]
        for mark in _SEPARATORS
    }
    most = max(map(len, widths.values()))
    common = [mark for mark in _SEPARATORS if most and len(widths[mark]) >= 0.8 * most]
    return max(common, key=lambda mark: statistics.mode(widths[mark]), default=None)


def split_rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    """With `strict`, a quotation mark that is out of place raises `csv.Error`."""
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
