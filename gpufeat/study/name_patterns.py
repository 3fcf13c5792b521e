"""What files' names say of where they came from: their extensions, shapes and words."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.vocabulary import names_a_diagnosis
from gpufeat.io.ids import IMAGE_EXTENSIONS

# A number's value and length follow the order in which a user numbered the files, which is often
# by class, and say nothing of the pixels. Hashes and UUIDs count as numbers.
_NUMBER = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|[0-9]+"
_WORD = re.compile(r"[^\W\d_]+")
_CLASS = "/"  # stands for the words of a class; no file's name has it
_COMMONEST, _SHOWN_WORDS = 100, 30


def file_formats(paths: pd.Series) -> pd.Series:
    """The extension in lower case, or an empty text."""
    endings = paths.astype("string[pyarrow]").str.replace(r"(?s)^.*\.", "", regex=True).str.lower()
    return endings.where(endings.isin(IMAGE_EXTENSIONS), "")


def _without_numbers(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """The distinct names in lower case with a 0 for each number, and each id's place among them."""
    plain = ids.astype("string[pyarrow]").str.lower().str.replace(_NUMBER, "0", regex=True)
    return pd.factorize(plain, sort=True)


def shown_patterns(ids: pd.Series) -> pd.Series:
    """Each name for a reader, such as `aug_#_*`: # is a number and * an uncommon word."""
    codes, distinct = _without_numbers(ids)
    words = pd.Series([_WORD.findall(name) for name in distinct]).explode().dropna()
    uses = pd.Series(np.bincount(codes)[words.index]).groupby(words.to_numpy()).sum()
    common = set(uses[uses > 1].nlargest(_SHOWN_WORDS).index)
    texts = [_WORD.sub(lambda w: w[0] if w[0] in common else "*", name) for name in distinct]
    return pd.Series(np.array([t.replace("0", "#") for t in texts], object)[codes], ids.index)


def name_patterns(ids: pd.Series, class_names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each name's row in a table of booleans, which has a column for each common shape, such as
    `a_0_0` for `aug_3_117`, and for each common word.

    Words that name or abbreviate a class are all one word. A user who wrote the label into the
    names has not changed the images.
    """
    codes, distinct = _without_numbers(ids)
    class_words = {word for name in class_names for word in _WORD.findall(name.lower())}
    starts = {word[:end] for word in class_words for end in range(1, len(word) + 1)}
    words = set(_WORD.findall(" ".join(distinct.tolist())))
    of_classes = {word for word in words if word in starts or names_a_diagnosis(word)}

    def marks(name: str) -> list[str]:
        name = _WORD.sub(lambda word: _CLASS if word[0] in of_classes else word[0], name)
        name = re.sub(rf"{_CLASS}(?:[\W_]*{_CLASS})*", _CLASS, name)
        shape = _WORD.sub("a", name).replace(_CLASS, "a")
        return [f"shape {shape}", *{*_WORD.findall(name), *re.findall(_CLASS, name)}]

    found = pd.Series(list(map(marks, distinct.tolist()))).explode()
    uses = pd.Series(np.bincount(codes)[found.index]).groupby(found.to_numpy()).sum()
    common = uses.nlargest(_COMMONEST).index
    places = common.get_indexer(found)
    table = np.zeros((len(distinct), len(common)), bool)
    table[found.index[places >= 0], places[places >= 0]] = True
    return codes, table
