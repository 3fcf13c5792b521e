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
_COMMON_WORDS = 30


def file_formats(paths: pd.Series) -> pd.Series:
    """The extension in lower case, or an empty text."""
    endings = paths.astype("string[pyarrow]").str.replace(r"(?s)^.*\.", "", regex=True).str.lower()
    return endings.where(endings.isin(IMAGE_EXTENSIONS), "")


def name_patterns(ids: pd.Series, class_names: Iterable[str] | None = None) -> pd.Series:
    """Each name as a pattern such as `aug_#_*`, in which # is a number and * an uncommon word.

    With `class_names`, the words that name or abbreviate a class all become one /. A user who wrote
    the label into the names has not changed the images.
    """
    plain = ids.astype("string[pyarrow]").str.lower().str.replace(_NUMBER, "#", regex=True)
    codes, distinct = pd.factorize(plain, sort=True)
    words = pd.Series([_WORD.findall(name) for name in distinct]).explode().dropna()
    uses = pd.Series(np.bincount(codes)[words.index]).groupby(words.to_numpy()).sum()
    shown = {word: word for word in uses[uses > 1].nlargest(_COMMON_WORDS).index}
    if class_names is not None:
        own = {word for name in class_names for word in _WORD.findall(name.lower())}
        starts = {word[:end] for word in own for end in range(1, len(word) + 1)}
        shown |= {word: "/" for word in uses.index if word in starts or names_a_diagnosis(word)}
    texts = (_WORD.sub(lambda word: shown.get(word[0], "*"), name) for name in distinct)
    patterns = np.array([re.sub(r"/(?:[-_. ]*/)*", "/", text) for text in texts], object)
    return pd.Series(patterns[codes], ids.index, object)
