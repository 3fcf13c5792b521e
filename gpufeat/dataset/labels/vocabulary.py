"""What the words in a label file mean."""

import re
import unicodedata
from decimal import Decimal
from enum import Enum


class Meaning(Enum):
    MELANOMA = "melanoma"
    OTHER_CANCER = "other cancer"
    BENIGN = "benign"
    MALIGNANT = "malignant"  # of no stated kind
    YES = "yes"
    NO = "no"
    MISSING = "missing"
    UNRECOGNISED = "unrecognised"


def plain(text: str) -> str:
    """A name or value without its letter case, punctuation or needless decimals."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?(e[+-]\d\d)?", text):
        return f"{Decimal(text.replace(',', '.')).normalize():f}"
    return " ".join(re.findall(r"[^\W_]+|\?", text))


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

_ID_WORDS = "id|ids|uid|uuid|guid|no|nr|num|number|code|identifier|key|hash"
_LINK_COLUMN = re.compile(
    rf"(({_ID_WORDS}|anon|anonymi[sz]ed|unique) ?)?"
    r"((?P<person>patient|pat|pt(?!$)|pid|mrn|subject|subj|participant|person)( ?name)?"
    rf"|(?P<other>lesion|case))( ?({_ID_WORDS}))?"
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
    Meaning.MELANOMA: _phrases("mel, mm, lentigo maligna"),
    Meaning.OTHER_CANCER: _phrases("bcc, scc, akiec"),
    Meaning.BENIGN: _phrases(
        "benign, nv, nev, bkl, df, vasc, ak, ack, sk, sek, other, scar, normal, healthy, "
        "non melanoma, nonmelanoma, not melanoma, no melanoma, non mel, non malignant"
    ),
    Meaning.MISSING: _MISSING,
}
# "Melanoma" with any other word may be "melanoma excluded" or "suspected melanoma".
_MELANOMA_WORDS = _phrases(
    "melanoma, melanomas, malignant, invasive, in, situ, nos, nodular, superficial, spreading, "
    "acral, lentiginous, lentigo, maligna, metastasis, metastatic, amelanotic, desmoplastic"
)
_BENIGN_KINDS = re.compile(
    r"\b(na?ev(us|i)|keratos[ie]s|lentigo|dermatofibroma|(ha?em)?angioma|vascular lesions?"
    r"|cafe au lait macule|atypical melanocytic proliferation)\b"
)
_IN_DOUBT = re.compile(r"\?|malign|\b(vs|or|not|non|no|suspect\w*|possibl\w|probabl\w|mm|mel)\b")


def is_missing(value: str) -> bool:
    return plain(value) in _MISSING


def link_kind(name: str) -> str | None:
    """What a column of this plain name identifies, if images can have it in common."""
    found = _LINK_COLUMN.fullmatch(name)
    return found and (found["person"] or found["other"])


def is_link_column(name: str) -> bool:
    return link_kind(name) is not None


def meaning(value: str) -> Meaning:
    text = plain(value)
    for found, phrases in _EXACT.items():
        if text in phrases:
            return found
    if "melanoma" in text:
        certain = set(text.split()) <= _MELANOMA_WORDS
        return Meaning.MELANOMA if certain else Meaning.UNRECOGNISED
    if _IN_DOUBT.search(text):
        return Meaning.UNRECOGNISED
    if "carcinoma" in text:
        return Meaning.OTHER_CANCER
    return Meaning.BENIGN if _BENIGN_KINDS.search(text) else Meaning.UNRECOGNISED


def names_a_diagnosis(value: str) -> bool:
    return meaning(value) in (
        Meaning.MELANOMA,
        Meaning.OTHER_CANCER,
        Meaning.BENIGN,
        Meaning.MALIGNANT,
    )
