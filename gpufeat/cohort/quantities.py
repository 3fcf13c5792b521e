"""Numbers as clinics write them: `1,2 mm`, `<0.8`, `40-49` or `85+`, put in order."""

import math
import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from gpufeat.cohort.subsets import typed
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_QUANTITY = re.compile(
    rf"(?P<sign>[<>]=?|[≤≥])? ?(?P<first>{_NUMBER})"
    rf"(?: ?(?:[-–]|to) ?(?P<last>{_NUMBER})|(?P<plus>\+))?"
    r" ?(?P<unit>/?[mcμu]m2?|%|y(?:ea)?r?s?|months?|weeks?|days?)?"
)
_GOES_WITHOUT_SAYING = ("mm", "%", "years")
_CODES_FOR_UNKNOWN = (-9999, -999, -99, -9, -1, 99, 999, 9999)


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
    _refuse_codes(sorted({low for low, high in spans.values() if low == high}), column)
    return {
        text: high if math.isinf(low) else low if math.isinf(high) else (low + high) / 2
        for text, (low, high) in spans.items()
    }


def _match(text: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    return _QUANTITY.fullmatch(" ".join(plain.split()))


def _span(match: re.Match[str], numbers: dict[str, float]) -> _Span:
    first, sign = float(numbers[match["first"]]), match["sign"] or ("≥" if match["plus"] else "")
    last = float(numbers[match["last"] or match["first"]])
    if sign.startswith(("<", "≤")):
        return _Span(-math.inf, math.nextafter(last, -math.inf) if sign == "<" else last)
    if sign:
        return _Span(math.nextafter(first, math.inf) if sign == ">" else first, math.inf)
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


def _refuse_codes(numbers: list[float], column: str) -> None:
    """Such as -1 below values that are never negative, or 999 far above them."""
    if len(numbers) < 3:
        return
    lone = [numbers[0]] * (numbers[0] < 0 <= numbers[1])
    lone += [numbers[-1]] * (numbers[-1] > 3 * numbers[-2])
    if codes := [number for number in lone if number in _CODES_FOR_UNKNOWN]:
        raise GpufeatError(
            f"In the column {column!r}, {codes[0]:g} may be a code for an unknown value. If it is, "
            f"leave those cells blank. If it is a real value, write it as {codes[0] + 0.001:.3f}, "
            f"or list an outcome's values with {option('--order')}."
        )
