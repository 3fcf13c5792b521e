"""Each column in plain words: the aspect of the lesion, what is measured, and where.

The words are in explanation_terms.toml. Twin columns, such as one measure in four directions, have
the same words and so count once.
"""

import re
import tomllib
from functools import cache
from math import inf
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from gpufeat.features.palette import PALETTE_COLOURS
from gpufeat.features.pyramid import RING_EDGES

LEAST_SHARE, LEAST_COUNT = 0.01, 3  # from less, no conclusion is drawn

Unit = Literal["share", "root of share", "count", "pixels"]


class Region(NamedTuple):
    words: str
    inner: float  # its signed distances from the border, in the lesion's radii
    outer: float


REGIONS = {
    "image": Region("the whole image", -inf, inf),
    "lesion": Region("the lesion", -inf, 0),
    "core": Region("the lesion's centre", -inf, RING_EDGES[1]),
    "rim": Region("the lesion's rim", RING_EDGES[1], 0),
    "outline": Region("the outline", -inf, 0),
    "border": Region("the border", RING_EDGES[2], RING_EDGES[4]),
    "halo": Region("the skin next to the border", 0, RING_EDGES[5]),
    "skin": Region("the surrounding skin", RING_EDGES[4], RING_EDGES[6]),
}
NEED_THE_WHOLE_LESION = {"outline", "rim", "border", "halo", "skin"}


class Term(NamedTuple):
    aspect: str
    words: str
    sign: int = 1  # -1 if the column falls as what the words name rises
    region: str = "lesion"
    pattern: str = ""  # the map that it is measured on, if any
    unit: Unit | None = None  # of an amount

    def amount(self, value: float) -> float:
        return value**2 if self.unit == "root of share" else value


_TERMS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_GROUPS = {name: f"(?P<{name}>{'|'.join(keys)})" for name, keys in _TERMS["parts"].items()}
ASPECTS = tuple(_TERMS["aspects"])
_UNITS: dict[str, Unit] = {"area": "pixels", "count": "count", "globules": "count"}
_UNITS |= dict.fromkeys(("share", "core", "rim", "peak"), "share")


@cache
def term_of(column: str) -> Term:
    """A column that no pattern knows keeps its name, and counts as texture."""
    if colour := PALETTE_COLOURS.get(column):
        return Term("colours", colour.name, unit="root of share")
    region = next((name for name, key in _TERMS["regions"].items() if re.search(key, column)), "")
    for aspect, patterns in _TERMS["aspects"].items():
        for key, words in patterns.items():
            if found := re.fullmatch(key.removeprefix("-").format(**_GROUPS), column):
                keys = found.groupdict()
                parts = {name: _TERMS["parts"][name][keys[name]] for name in keys}
                sign, pattern = -1 if key[0] == "-" else 1, keys.get("pattern", "")
                unit = _UNITS.get(column.removeprefix(f"{pattern}_"))
                return Term(aspect, words.format(**parts), sign, region or "lesion", pattern, unit)
    return Term("texture", column)


def is_found(pattern: str, row: pd.Series) -> bool:
    """Whether an image's row has enough of a pattern to speak of it."""
    if pattern == "dots":
        return bool(row.get("dots_count", 0) >= LEAST_COUNT)
    return bool(row.get(f"{pattern}_share", 0) >= LEAST_SHARE)
