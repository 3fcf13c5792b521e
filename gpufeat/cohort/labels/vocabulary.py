"""What the words in a label file mean."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum

_SIGN = r"[<>≤≥]|\+(?!\d)|(?<=\w)-(?![\w-])|(?<=\w )-$"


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
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?(e[+-]\d\d)?", text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return " ".join(re.findall(r"[^\W_]+|\?", text))


def normalized_value(text: str) -> str:
    """`plain`, but with the signs that tell `<50` from `>50`, and `BRAF+` from `BRAF-`."""
    signed = unicodedata.normalize("NFKC", text).strip().casefold()
    signed = signed.replace("<=", "≤").replace(">=", "≥").replace("−", "-")
    if not re.search(_SIGN, signed):
        return normalized(text)
    return " ".join(re.findall(rf"[^\W_]+(?:{_SIGN})*|(?:{_SIGN})+|\?", signed))


def is_number(text: str) -> bool:
    """Every archive numbers from 1, so a plain number says nothing outside its own."""
    return text.removesuffix(".0").isdigit()


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.split(","))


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
_OF_A_GROUP = re.compile(
    r"pa[tcz]ient|subje[ck]t|participant|l[eaäé]si[oó]n|lesão|proband"
    r"|\b(pat|pt(?= \w)|pid|mrn|subj|person|individual|case)\b"
)
_ATTRIBUTES = re.compile(
    r"(?<!im)age\b|\b(sex|gender|race|ethnic|skin|histor|hx|smok|weight|height|birth|consent"
    r"|size|diam|area|width|length|thick|depth|mm\b|cm\b|site|loca|region|side|type|class|categ"
    r"|diagnos|dx|stage|grade|status|colou?r|shape|border|elevat|morph|mask|segm|count|number of"
    r"|score|confidence|date|duration|note|comment|descr|control)"
)
_MISSING = _phrases(
    ", ?, na, n a, nan, null, none, nil, unknown, unk, missing, pending, tbd, not available, "
    "not known, not recorded, no diagnosis, unlabeled, unlabelled, undetermined, indeterminate, "
    "indeterminate benign, indeterminate malignant, uncertain, unsure, unclear, inconclusive, "
    "div 0, ref, value, name ?, num"  # a spreadsheet's errors
)
_EXACT = {
    Meaning.YES: _phrases("1, true, yes, y, x, positive, pos"),
    Meaning.NO: _phrases("0, false, no, n, negative, neg"),
    Meaning.MALIGNANT: _phrases("malignant"),
    Meaning.MELANOMA: _phrases("mel, mm, ssm, lmm, alm, lentigo maligna, mm in situ, mel in situ"),
    Meaning.OTHER_CANCER: _phrases("akiec, non melanoma skin cancer, nmsc"),
    Meaning.BENIGN: _phrases(
        "benign, nv, nev, bkl, df, vasc, ak, ack, sk, sek, other, scar, normal, healthy, "
        "non melanoma, nonmelanoma, not melanoma, no melanoma, non mel, non malignant, "
        "others, miscellaneous, reed or spitz nevus, spitz or reed nevus"
    ),
    Meaning.MISSING: _MISSING,
}
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "melanoma": "mel, mm, melanomas, malignant melanoma",
        "basal cell carcinoma": "bcc",
        "squamous cell carcinoma": "scc",
        "actinic keratosis": "ak, ack",
        "seborrheic keratosis": "sk, sek, seborrhoeic keratosis",
        "nevus": "nv, nev, naevus, nevi, naevi, melanocytic nevus, melanocytic nevi",
        "dermatofibroma": "df",
        "vascular lesion": "vasc",
    }.items()
    for synonym in _phrases(synonyms)
}
_MELANOMA_KINDS = _phrases(
    "melanoma, melanomas, mel, mm, ssm, lmm, alm, malignant, invasive, in, situ, nos, nodular, "
    "superficial, spreading, acral, lentiginous, lentigo, maligna, metastasis, metastatic, "
    "amelanotic, desmoplastic"
)
_BENIGN_KINDS = re.compile(
    r"\b(na?ev(us|i)|keratos[ie]s|lentigo|melanosis|dermatofibroma|(ha?em)?angioma"
    r"|vascular lesions?|cafe au lait macule|atypical melanocytic proliferation)\b"
)
_OTHER_CANCERS = re.compile(r"carcinoma|sarcoma|basalioma|basal cell|bowen|\b(bcc|scc)\b")
_IN_DOUBT = re.compile(
    r"\?|\b(vs|versus|or|not|non|no|never|neg|negative|free|without|absent|r o|ro|ddx|maybe|query"
    r"|(suspe|suspic|possib|probab|exclu|rule|ruling|doubt|uncertain|unconfirm|differential)\w*)\b"
)
_NO_MELANOMA_YET = re.compile(
    r"\b(like|(un)?likely|hx|h o|prior|previous|past|family|risk|juvenile|benign|pseudo|false|pred"
    r"|(histor|mimic|simula|resembl|favou?r|suggest|concern|presum|screen|predict|ausgeschl)\w*)\b"
)
# These qualify a melanoma, though they have the words of a doubt or of another diagnosis.
_QUALIFIERS = re.compile(
    r"not otherwise specified|\b(no|non|not|without) (ulcer|regress|mito|invas|pigment|metast)\w*"
    r"|or (more|less|greater|thicker|equal)|lentigo maligna"
    r"|\b(arising|associated|in|on|within|from|ex)\b.* na?evus|na?evus associated"
)
_EITHER_KIND = re.compile(r"(?i)(melanoma\s*\([^)]*\w) or ")
_NEGATION = re.compile(
    r"\b(not|non|no|without) ?(mel|malig|cancer)|\b0 (mel|malig)|free|negative|control"
)


def is_missing(value: str) -> bool:
    return normalized(value) in _MISSING and "+" not in value


def link_kind(name: str) -> str | None:
    """What a column of this plain name identifies, if images can have it in common."""
    found = _LINK_COLUMN.fullmatch(name)
    return found and (found["person"] or found["other"])


def is_link_column(name: str) -> bool:
    return link_kind(name) is not None


def is_person_column(name: str) -> bool:
    return link_kind(name) not in (None, "lesion", "case")


def speaks_of_an_id(title: str) -> bool:
    """Of a patient or a lesion, as `PatientID (anon)` and `lesion_name` do."""
    name = _words(title)
    identifies = re.search(rf"\b({_ID_WORDS}|name|initials|ref)\d*\b(?! of)", name)
    return is_link_column(normalized(title)) or bool(_OF_A_GROUP.search(name) and identifies)


def speaks_of_a_group(title: str) -> bool:
    """Of a patient or a lesion, and not of something that they are known to have."""
    return bool(_OF_A_GROUP.search(name := _words(title)) and not _ATTRIBUTES.search(name))


def _words(title: str) -> str:
    return normalized(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title))


def split_part(value: str) -> str | None:
    """`train`, `valid` or `test`, if that is what a value or a folder's name says."""
    found = re.fullmatch(
        r"(?:(train)(?:ing)?|(val|valid|validation|dev)|(test)(?:ing)?)(?: ?(?:set|data|images))?",
        normalized(value),
    )
    return found and (found[1] or found[3] or "valid")


def meaning(value: str) -> Meaning:
    text = normalized(value)
    for found, phrases in _EXACT.items():
        if text in phrases:
            return found
    if mentions_melanoma(text):
        rest = _QUALIFIERS.sub("", normalized(_EITHER_KIND.sub(r"\1 ", value)))
        doubts = (_IN_DOUBT, _NO_MELANOMA_YET, _BENIGN_KINDS, _OTHER_CANCERS)
        named = re.search(r"\b(melanomas?|lentigo maligna)\b", text)
        certain = named and not any(doubt.search(rest) for doubt in doubts)
        return Meaning.MELANOMA if certain else Meaning.UNRECOGNISED
    if _IN_DOUBT.search(text) or "malign" in text:
        return Meaning.UNRECOGNISED
    if _OTHER_CANCERS.search(text):
        return Meaning.OTHER_CANCER
    return Meaning.BENIGN if _BENIGN_KINDS.search(text) else Meaning.UNRECOGNISED


def mentions_melanoma(value: str) -> bool:
    return bool(
        re.search(r"m[eé]lanom|lentigo maligna|\b(mel|(?<!\d )mm|ssm|lmm|alm)\b", normalized(value))
    )


def usual_name(value: str) -> str:
    """A value under the name that it has in every archive."""
    return _SYNONYMS.get(text := normalized_value(value), text)


def is_yes_or_no(values: Iterable[str]) -> bool:
    return all(meaning(value) in (Meaning.YES, Meaning.NO, Meaning.MISSING) for value in values)


def heads_a_class(title: str) -> bool:
    """`Melanoma (in situ)` does. `melanoma_ulcerated` may only describe another column's."""
    if meaning(title) is Meaning.MELANOMA:
        return set(normalized(title.split("(")[0]).split()) <= _MELANOMA_KINDS
    return normalized(title) == "unk" or meaning(title) in (Meaning.OTHER_CANCER, Meaning.BENIGN)


def heads_the_negative_class(name: str) -> bool:
    """Whether a yes under this plain name may well mean that there is no melanoma."""
    words = name.removeprefix("is").split() if name not in MALIGNANCY_COLUMNS else []
    benign = any(meaning(word) is Meaning.BENIGN for word in words)
    return bool(benign or _NEGATION.search(name))


def names_a_diagnosis(value: str) -> bool:
    return meaning(value) in (
        Meaning.MELANOMA,
        Meaning.OTHER_CANCER,
        Meaning.BENIGN,
        Meaning.MALIGNANT,
    )
