"""What the words in a label file mean."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import Path

TICKS, CROSSES = "✓✔☑✅√🗸", "✗✘✕✖☐❌"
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


def normalized(text: str) -> str:
    """A name or value without its letter case, punctuation or needless decimals."""
    if text.isascii() and text.isalnum() and not text[0].isdigit():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]\d\d)?", text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return " ".join(re.findall(r"[^\W_]+|\?", text))


def normalized_value(text: str) -> str:
    """`normalized`, but with the signs that tell `<50` from `>50`, and `BRAF+` from `BRAF-`."""
    signed = unicodedata.normalize("NFKC", text).strip().casefold()
    signed = signed.replace("<=", "≤").replace(">=", "≥").replace("−", "-")
    if not re.search(_SIGN, signed):
        return normalized(text)
    return " ".join(re.findall(rf"[^\W_]+(?:{_SIGN})*|(?:{_SIGN})+|\?", signed))


def is_number(text: str) -> bool:
    """Every archive numbers from 1, so a plain number says nothing outside its own."""
    return text.removesuffix(".0").isdigit()


def _phrases(text: str) -> frozenset[str]:
    return frozenset(" ".join(phrase.split()) for phrase in text.split(","))


ID_COLUMNS = _phrases(
    "isic id, image id, imageid, image name, image, img id, img, file name, filename, file, "
    "image path, file path, filepath, path, name, id"
)
LABEL_COLUMNS = _phrases(
    "target, dx, diagnosis, diagnostic, clinical diagnosis, label, class, y, ground truth, truth, "
    "is melanoma, melanoma, mel, outcome"
)
MALIGNANCY_COLUMNS = _phrases("benign malignant, malignant, is malignant")
SOURCE_COLUMNS = ("attribution", "dataset", "source", "clinic", "hospital", "centre", "center")
SUBFOLDER = "subfolder"  # of labels that are folders: what lies between a class and its images
DICOM_PATIENT = "PatientID"
FINGERPRINT = "fingerprint"

_ID_WORDS = "id|ids|uid|uuid|guid|no|nr|num|number|code|identifier|key|hash"
_LINK_COLUMN = re.compile(
    rf"(({_ID_WORDS}|anon|anonymi[sz]ed|unique) ?)?"
    r"((?P<person>patient|pat|pt(?!$)|pid|mrn|subject|subj|participant|person)( ?name)?"
    rf"|(?P<other>lesion|case))( ?({_ID_WORDS}))?"
)
_ID_WORD = rf"({_ID_WORDS}|n|nº|num+er|numero|ref)\d*"
_SUBJECT = re.compile(
    rf"(anon\w* |{_ID_WORD} (\w\w\w? )?)?"
    r"((?P<patient>pa[tcz]+i?ent|pat|pt(?!$)|pid|mrn|subj(e[ck]t)?|participant|person|proband)"
    r"|(?P<lesion>l[ea]+sion|lesao|case))(e|en|s)?"
    rf"(( ?({_ID_WORD}|name|initials))( (?!of)\w+)?| anon\w*)?"
)

# Spellings that differ between languages become one, so that a stem serves them all.
_LATIN = str.maketrans(
    "абвгдезиіклмнопрстуфхцыαβγδεζηθικλμνξοπρστυφχωıłøk",  # noqa: RUF001
    "abvgdeziiclmnoprstufhciavgdeziticlmnxoprstifcoiloc",
)
_RESPELLED = {
    "ph": "f",
    "ch": "c",
    "th": "t",
    "rh": "r",
    "qu": "c",
    "y": "i",
    "ae": "e",
    "æ": "e",
    "oo": "o",
}


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _folded(text: str) -> str:
    text = _unaccented(text)
    for spelling, plain in _RESPELLED.items():
        text = text.replace(spelling, plain)
    return text.translate(_LATIN)


def _any_of(terms: str) -> re.Pattern[str]:
    stems = sorted(_phrases(_folded(terms)), key=len, reverse=True)
    return re.compile(r"\b(?:" + "|".join(stems).replace("*", r"\w*") + r")\b")


_TERMS = tomllib.loads(Path(__file__).with_name("terms.toml").read_text(encoding="utf-8"))
_WHOLE = {
    value: Meaning(kind) for kind, values in _TERMS["whole"].items() for value in _phrases(values)
}
_SYNONYMS = {one: name for name, ones in _TERMS["synonyms"].items() for one in _phrases(ones)}
_CODES = {Meaning(kind): re.compile(pattern) for kind, pattern in _TERMS["codes"].items()}
# "Unknown" and its like also count within a phrase that names no diagnosis.
_TERMS["words"]["awaited"] += "".join(
    f", {value}" for value, kind in _WHOLE.items() if kind is Meaning.MISSING and len(value) > 6
)
_WORDS = {kind: _any_of(terms) for kind, terms in _TERMS["words"].items()}
_PATTERNS = {kind: words.pattern for kind, words in _WORDS.items()}
_RULED_OUT = re.compile(
    "{denial}(( {filler})* ({finding}|({malignant} )?{melanoma}|{malignant})( or\\b)?)"
    "((?<= or) ({melanoma}|{malignant}|{finding})( or\\b)?)*".format_map(_PATTERNS)
)
_NO_RESULT = re.compile(  # but "negative biopsy" and "no diagnostic abnormality" are results
    r"{awaited}|(?!neg){denial}( \w+)? {examination}((?<!ic)(?<!ical)|$)".format_map(_PATTERNS)
)
# These qualify a melanoma, though they have the words of a doubt or of another diagnosis.
_QUALIFIERS = re.compile(
    r"not oterwise specified|or (more|less|greater|ticcer|ecal)|lentigo malign\w*"
    r"|\b(arising|associated|in(?! situ)|on|witin|from|ex|sur?|sobre|auf)\b.* n[ea]v(us|o)"
    r"|nevus associated|margins? (are )?(free|negative|not)|(free|negative) margins?"
)
# Medical names of tumours and inflammations, unless they could be a misspelt melanoma.
_ANOTHER_DISEASE = re.compile(
    r"\b(?!m\w?l|m[ea]n|\w*lano|\w*gnos|si[mn])(\w{3,}oma|\w{5,}ome?|\w{4,}(iti|osi)s)\b"
)
_SNOMED = re.compile(r"^(m-?\d{4})(?=\d\b)")  # it writes ICD-O's 8743/3 as M87433
_EITHER_KIND = re.compile(r"(?i)(melanoma\s*\([^)]*\w) or ")


def is_missing(value: str) -> bool:
    text = normalized(value)
    return _WHOLE.get(text) is Meaning.MISSING and not re.search(f"[+{TICKS}{CROSSES}]", value)


def link_kind(name: str) -> str | None:
    """What a column of this plain name identifies, if images can have it in common."""
    found = _LINK_COLUMN.fullmatch(name)
    return found and (found["person"] or found["other"])


def is_person_column(name: str) -> bool:
    return link_kind(name) not in (None, "lesion", "case")


def subject_of(title: str) -> str | None:
    """`patient` or `lesion`, if a header names one and no attribute of it, as `Pat.-Nr.` does."""
    found = _SUBJECT.fullmatch(_unaccented(_words(title)))
    if is_person_column(normalized(title)) or (found and found["patient"]):
        return "patient"
    return "lesion" if found or link_kind(normalized(title)) else None


def has_id_word(title: str) -> bool:
    """`Hospital No` and `Chart #` do. `No. of naevi` is a count."""
    word = re.search(rf"\b{_ID_WORD}$|\b(id|no|nr)\b(?! of)", _words(title))
    return bool(word) or title.endswith("#")


def _words(title: str) -> str:
    return normalized(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))


def split_part(value: str) -> str | None:
    """`train`, `valid` or `test`, if that is what a value or a folder's name says."""
    found = re.fullmatch(
        r"(?:(train)(?:ing)?|(val|valid|validation|dev)|(test)(?:ing)?)(?: ?(?:set|data|images))?",
        normalized(value),
    )
    return found and (found[1] or found[3] or "valid")


@lru_cache(maxsize=2**16)
def meaning(value: str) -> Meaning:
    text = normalized(value)
    if not text and (sign := re.search(f"([+{TICKS}])|[{CROSSES}]", value)):
        return Meaning.YES if sign[1] else Meaning.NO
    if text in _WHOLE:
        return _WHOLE[text]
    if _WHOLE.get(_without("subtype", text)) is Meaning.MELANOMA:  # as in "nodular MM"
        return Meaning.MELANOMA
    for kind, codes in _CODES.items():
        if codes.match(_SNOMED.sub(r"\1/", value.strip().casefold())):
            return kind
    worded = re.search(r"[^\W\d]{2}|[^\x00-\x7f]", text)
    return _meaning_of_words(value) if worded else Meaning.UNRECOGNISED


def _meaning_of_words(value: str) -> Meaning:
    """A denial ends with its clause. Doubts, and diagnoses of two kinds, are left unrecognised."""
    parts = re.split(r"[,;\n]|\.\s", _EITHER_KIND.sub(r"\1 ", value))
    clauses = [clause for part in parts if (clause := _folded(normalized(part)))]
    text = " ".join(clauses)
    stated = " ".join(_RULED_OUT.sub("", one) for one in clauses if not _denies_a_finding(one))
    rest = _QUALIFIERS.sub("", stated)
    melanoma = _has("melanoma", stated)
    if _NO_RESULT.search(text) and not _has_diagnosis(text):
        return Meaning.MISSING
    if "?" in rest or any(_has(kind, rest) for kind in ("doubt", "denial", "absent", "elsewhere")):
        return Meaning.UNRECOGNISED
    if melanoma or mentions_melanoma(stated):
        mixed = any(_has(kind, rest) for kind in ("resemblance", "benign", "other cancer"))
        return Meaning.MELANOMA if melanoma and not mixed else Meaning.UNRECOGNISED
    if _has("other cancer", stated):
        either = _has("resemblance", rest) and _has("benign", rest)
        return Meaning.UNRECOGNISED if either else Meaning.OTHER_CANCER
    if _has("malignant", stated) or re.search("malign|[恶悪惡]性", stated):
        bare = _WORDS["malignant"].fullmatch(_without("filler", stated))
        return Meaning.MALIGNANT if bare else Meaning.UNRECOGNISED
    denied = not stated.strip() and not _has("finding", text)
    benign = denied or _has("benign", stated) or _ANOTHER_DISEASE.search(stated)
    return Meaning.BENIGN if benign else Meaning.UNRECOGNISED


def _has(kind: str, folded: str) -> bool:
    return bool(_WORDS[kind].search(folded))


def _without(kind: str, folded: str) -> str:
    return _WORDS[kind].sub("", folded).strip()


def _has_diagnosis(folded: str) -> bool:
    named = _has("benign", folded) or _has("other cancer", folded) or mentions_melanoma(folded)
    return named or bool(_ANOTHER_DISEASE.search(folded))


def _denies_a_finding(clause: str) -> bool:
    """As "margins not involved" does, which leaves the diagnosis as it is."""
    denies = _has("finding", clause) and (_has("denial", clause) or _has("absent", clause))
    says_more = any(_has(kind, clause) for kind in ("malignant", "doubt", "resemblance"))
    return denies and not says_more and not _has_diagnosis(clause)


def mentions_melanoma(value: str) -> bool:
    text = _folded(normalized(value))
    loosely = (
        r"m[ea]l+[ea]?[nm]o([nm]|[cs]arc|blast)|lentigo m|hutcinson|\b(mel|mis|[ln]m|(?<!\d )mm)\b"
    )
    return _has("melanoma", text) or bool(re.search(loosely, text))


def is_of_another_lesion(title: str) -> bool:
    """As `Family history` and `previous_skin_cancer` are."""
    return _has("elsewhere", _folded(_words(title)))


def usual_name(value: str) -> str:
    """A value under the name that it has in every archive."""
    return _SYNONYMS.get(text := normalized_value(value), text)


def is_yes_or_no(values: Iterable[str]) -> bool:
    return all(meaning(value) in (Meaning.YES, Meaning.NO, Meaning.MISSING) for value in values)


def heads_the_label(title: str) -> bool:
    """As `label`, `true_label` and `isMel` do. A header that recurs ends in # and its place."""
    name = re.sub(r"\b(is|true)\b", "", _words(title.split("#")[0])).strip()
    return name in LABEL_COLUMNS | MALIGNANCY_COLUMNS


def heads_a_class(title: str) -> bool:
    """`Melanoma (in situ)` does. `Melanoma (clinical)` may contradict another column."""
    if meaning(title) is Meaning.MELANOMA:
        rest = _without("subtype", _without("melanoma", _folded(normalized(title))))
        return rest in ("", "mel", "mm")
    return normalized(title) == "unk" or meaning(title) in (Meaning.OTHER_CANCER, Meaning.BENIGN)


def asks_for_melanoma(title: str) -> bool:
    """As `Melanoma on histology? (yes/no)` does. `melanoma_ulcerated` only describes one."""
    question = re.sub(r"\?|\([^)]*[/=][^)]*\)", "", title)
    text = _folded(normalized(question))
    describes = _has("finding", text) or _has("subtype", text.replace("malign", ""))
    return meaning(question) in (Meaning.MELANOMA, Meaning.MALIGNANT) and not describes


def heads_the_negative_class(name: str) -> bool:
    """Whether a yes under this plain name may well mean that there is no melanoma."""
    words = name.removeprefix("is").split() if name != "benign malignant" else []
    negation = r"\b(not|non|no|without) ?(mel|malig|cancer)|\b0 (mel|malig)|free|negative|control"
    benign = Meaning.BENIGN in map(meaning, [*words, " ".join(words)])
    return benign or bool(re.search(negation, name))


def names_a_diagnosis(value: str) -> bool:
    return meaning(value) not in (Meaning.YES, Meaning.NO, Meaning.MISSING, Meaning.UNRECOGNISED)
