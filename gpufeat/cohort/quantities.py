"""Numbers as clinics write them: `1,2 mm`, `<0.8`, `40-49` or `85+`, put in order."""

import math
import re
import unicodedata
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.labels.vocabulary import normalized
from gpufeat.cohort.subsets import typed
from gpufeat.errors import GpufeatError
from gpufeat.wording import abridged

_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<sign>[<>]=?|[≤≥])? ?(?P<first>{_NUMBER})"
    rf"(?: ?(?:[-–]|to) ?(?:(?P<last>{_NUMBER})|(?P<open>inf))|(?P<plus>\+))?"
    r" ?(?P<unit>/?[mcμu]m2?|%|y(?:ea)?r?s?|months?|weeks?|days?)?"
)
_GOES_WITHOUT_SAYING = ("mm", "%", "years")


class _Span(NamedTuple):
    low: float
    high: float


def is_quantity(text: str) -> bool:
    return _match(text) is not None


def in_order(texts: list[str], column: str) -> dict[str, float]:
    """A number for each of these distinct quantities. A bound or a range gets one that sorts it
    rightly among the others, so only the numbers' order may be relied on."""
    found = {text: match for text in texts if (match := _match(text))}
    _require_one_unit(found, column)
    written = list({n for match in found.values() for n in match.group("first", "last") if n})
    numbers = dict(zip(written, typed(pd.Series(written, dtype=object, name=column)), strict=True))
    spans = {text: _span(match, numbers) for text, match in found.items()}
    for (one, lower), (other, upper) in pairwise(sorted(spans.items(), key=lambda item: item[1])):
        ranges_meet = lower.low < lower.high == upper.low < upper.high
        if lower != upper and lower.high >= upper.low and not ranges_meet:
            raise GpufeatError(
                f"The column {column!r} holds both {one!r} and {other!r}, and it is not certain "
                "which is higher. Write a plain number in place of a bound or range, or leave it "
                "blank, or write all the values that it covers in the same way."
            )
    return {
        text: high if math.isinf(low) else low if math.isinf(high) else (low + high) / 2
        for text, (low, high) in spans.items()
    }


def code_for_unknown(texts: Collection[str]) -> str | None:
    """A number that stands apart as such codes do: 9 beside 0 and 1, or -1 beside ages."""
    plain = {normalized(text): text for text in texts}
    numbers = sorted(float(name) for name in plain if re.fullmatch(r"-?\d+(\.\d+)?", name))
    if len(numbers) < 3:
        return None
    if numbers[0] in (-9999, -999, -99, -9, -1) and numbers[1] >= 0:
        return plain[f"{numbers[0]:g}"]
    *others, top = numbers
    apart = top > 3 * others[-1] or set(others) <= set(range(6))
    return plain[f"{top:g}"] if top in (9, 88, 98, 99, 888, 999, 9999) and apart else None


def _match(text: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    return _QUANTITY.fullmatch(" ".join(plain.split()))


def _span(match: re.Match[str], numbers: dict[str, float]) -> _Span:
    sign = match["sign"] or ("≥" if match["plus"] or match["open"] else "")
    first = float(numbers[match["first"]])
    last = float(numbers[match["last"] or match["first"]])
    if sign.startswith(("<", "≤")):
        return _Span(-math.inf, math.nextafter(last, -math.inf) if sign == "<" else last)
    if sign:
        return _Span(
            math.nextafter(first, math.inf) if sign == ">" else first,
            last if match["last"] else math.inf,
        )
    return _Span(*sorted((first, last)))


def _require_one_unit(found: dict[str, re.Match[str]], column: str) -> None:
    examples = {}
    for text, match in found.items():
        unit = (match["unit"] or "").replace("u", "μ")
        examples["years" if unit.startswith("y") else unit.removesuffix("s")] = text
    if len(examples) > 1 + ("" in examples and any(u in examples for u in _GOES_WITHOUT_SAYING)):
        raise GpufeatError(
            f"The column {column!r} mixes units, as in {abridged(map(repr, examples.values()))}. "
            "Write all its values in one unit."
        )
