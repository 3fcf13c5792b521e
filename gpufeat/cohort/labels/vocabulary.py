"""What the words in a label file mean. The lists themselves are in terms.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import Path

DICOM_PATIENT = "PatientID"
FINGERPRINT = "fingerprint"
TICKS, CROSSES = "✓✔☑✅√🗸", "✗✘✕✖☐❌"
_WORD = re.compile(r"[^\W_]+|\?")
_SIGN = rf"[<>≤≥{TICKS}{CROSSES}]|\+(?!\d)|(?<=\w)-(?![\w-])|(?<=\w )-$"


class Meaning(Enum):
    MELANOMA = "melanoma"
    OTHER_CANCER = "other cancer"
    BENIGN = "benign"
    MALIGNANT = "malignant"  # of no stated kind
    YES = "yes"
    NO = "no"
    MISSING = "missing"
    UNRECOGNISED = "unrecognised"


CANCERS = Meaning.MELANOMA, Meaning.OTHER_CANCER, Meaning.MALIGNANT


def normalized(text: str) -> str:
    """A name or value without its letter case, punctuation or needless decimals."""
    if text.isascii() and text[:1].isalpha():  # as most ids are, so this is kept quick
        return text.lower() if text.isalnum() else " ".join(_WORD.findall(text.lower()))
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]\d\d)?", text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return " ".join(_WORD.findall(text))


def normalized_id(text: str) -> str:
    """`normalized`, but with a decimal's last zeros, since 2023.1 and 2023.10 are two patients."""
    found = text.endswith("0") and re.fullmatch(r"\d*[.,]\d*[1-9](0+)", text)
    return normalized(text) + found[1] if found else normalized(text)


def normalized_value(text: str) -> str:
    """`normalized`, but with the signs that tell `<50` from `>50`, and `BRAF+` from `BRAF-`."""
    signed = unicodedata.normalize("NFKC", text).strip().casefold()
    signed = signed.replace("<=", "≤").replace(">=", "≥").replace("−", "-")
    if not re.search(_SIGN, signed):
        return normalized(text)
    return " ".join(re.findall(rf"[^\W_]+(?:{_SIGN})*|(?:{_SIGN})+|\?", signed))


def _phrases(text: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in text.split(",")]


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


@lru_cache(maxsize=2**12)
def _folded(text: str) -> str:
    """In a spelling that several languages share."""
    text = _unaccented(text)
    for spelling, plain in _TERMS["spellings"]["pairs"].items():
        text = text.replace(spelling, plain)
    return text.translate(_LATIN)


def _any_of(terms: str) -> re.Pattern[str]:
    stems = sorted(_phrases(_folded(terms)), key=len, reverse=True)
    return re.compile(r"\b(?:" + "|".join(stems).replace("*", r"\w*") + r")\b")


_TERMS = tomllib.loads(Path(__file__).with_name("terms.toml").read_text(encoding="utf-8"))
_LATIN = str.maketrans(*_TERMS["spellings"]["letters"])
_WHOLE = {one: Meaning(kind) for kind, ones in _TERMS["whole"].items() for one in _phrases(ones)}
_SYNONYMS = {one: name for name, ones in _TERMS["synonyms"].items() for one in _phrases(ones)}
_WORDS = {kind: _any_of(terms) for kind, terms in _TERMS["words"].items()}
PATTERNS = {k: v.replace("{id}", _TERMS["patterns"]["id"]) for k, v in _TERMS["patterns"].items()}


@lru_cache(maxsize=2**12)
def _words(title: str) -> str:
    """A header in plain form, with `camelCase` as two words."""
    return normalized(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))


def bare_header(title: str) -> str:
    """In plain form, without `is` or `true`, a remark such as `(yes/no)`, or a repeat's number."""
    return re.sub(r"^(is|true) | true$", "", _words(re.sub(PATTERNS["remark"], "", title)))


def has_word(kind: str, text: str) -> bool:
    """Whether a header or value contains a word of this list in terms.toml."""
    return bool(_WORDS[kind].search(_folded(_words(text))))


def is_listed(kind: str, title: str) -> bool:
    """Whether a whole header or value is on this list in terms.toml."""
    return bool(_WORDS[kind].fullmatch(_folded(bare_header(title))))


def link_kind(name: str) -> str | None:
    """What a column of this plain name identifies, in the word that models store."""
    found = re.fullmatch(PATTERNS["kind"], name)
    return found and found["kind"]


def subject_of(title: str) -> str | None:
    """`patient` or `lesion`, if a header names one and no attribute of it, as `Pat.-Nr.` does."""
    found = re.fullmatch(PATTERNS["subject"], _unaccented(_words(title)))
    return found and ("patient" if found["patient"] else "lesion")


def has_id_word(title: str) -> bool:
    """`Hospital No` and `Chart #` do. `No. of naevi` is a count."""
    return bool(re.search(PATTERNS["has id"], _words(title))) or title.endswith("#")


def split_part(value: str) -> str | None:
    """`train`, `valid` or `test`, if that is what a value or a folder's name says."""
    found = re.fullmatch(PATTERNS["part"], normalized(value))
    return found and (found[1] or found[3] or "valid")


def part_in(name: str) -> str | None:
    """The one part of a split that a name such as `test_labels` mentions."""
    parts = set(map(split_part, _words(name).split())) - {None}
    return parts.pop() if len(parts) == 1 else None


@lru_cache(maxsize=2**16)
def meaning(value: str) -> Meaning:
    """What a cell says, as far as terms.toml knows."""
    if not (text := normalized(value)) and (sign := re.search(f"([+{TICKS}])|[{CROSSES}]", value)):
        return Meaning.YES if sign[1] else Meaning.NO
    is_plain = re.fullmatch(PATTERNS["plain"], unicodedata.normalize("NFKC", value).strip())
    if text in _WHOLE and (is_plain or _WHOLE[text] not in CANCERS):
        return _WHOLE[text]
    for name, codes in _TERMS["codes"].items():
        if re.match(codes, value.strip().casefold()):
            return Meaning(name)
    text = _folded(text)
    for kind in CANCERS:
        rest, found = _WORDS[kind.value].subn("", text)
        if found and is_plain and _are_qualifiers(rest):
            return kind
    harmless = _WORDS["benign"].search(text) and "?" not in text and not _may_be_cancer(value)
    if harmless or _WORDS["no cancer"].fullmatch(text):
        return Meaning.BENIGN
    return Meaning.MISSING if _WORDS["no result"].fullmatch(text) else Meaning.UNRECOGNISED


def _are_qualifiers(words: str) -> bool:
    """A number may come first, as in a list of classes, or state a measure. It may else mean no."""
    number = r"\b[0-9]+" if _WORDS["measure"].search(words) else "^[0-9]+"
    return not _WORDS["qualifier"].sub("", re.sub(rf"{number}\b", "", words)).strip()


def _may_be_cancer(value: str) -> bool:
    kinds = ("alarming", "other cancer", "malignant")
    return mentions_melanoma(value) or any(has_word(kind, value) for kind in kinds)


def mentions_melanoma(value: str) -> bool:
    """Whether the text has a word for melanoma, even misspelt, whatever it says about it."""
    return has_word("melanoma", value) or has_word("like melanoma", value)


def mentions_a_diagnosis(value: str) -> bool:
    return names_a_diagnosis(value) or _may_be_cancer(value) or has_word("benign", value)


def names_a_diagnosis(value: str) -> bool:
    return meaning(value) in (*CANCERS, Meaning.BENIGN)


def is_missing(value: str) -> bool:
    text = normalized(value)
    return _WHOLE.get(text) is Meaning.MISSING and not re.search(f"[+{TICKS}{CROSSES}]", value)


def is_yes_or_no(values: Iterable[str]) -> bool:
    return all(meaning(value) in (Meaning.YES, Meaning.NO, Meaning.MISSING) for value in values)


def usual_name(value: str) -> str:
    """A value under the name that it has in every archive."""
    return _SYNONYMS.get(text := normalized_value(value), text)


def spelled_in_full(value: str) -> str:
    """The user's own text, unless it is a known abbreviation or spelling of a diagnosis."""
    return usual_name(value) if usual_name(value) in _TERMS["synonyms"] else value
