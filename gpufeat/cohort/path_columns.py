"""The columns `folder` and `name_prefix`, which every image has from its path."""

import re
from itertools import filterfalse

import pandas as pd

from gpufeat.cohort.archives import shared_folders
from gpufeat.cohort.labels.groups import MANY
from gpufeat.cohort.labels.vocabulary import PATTERNS, names_a_diagnosis, part_in

TITLES = {"folder": "folder", "name prefix": "name_prefix"}

_DATE = PATTERNS["date"]
_SHARD = re.compile(r"(?i).*\.(tar(\.\w+)?|t[gbx]z2?|parquet|pq|h5|hdf5)")
_WORD = r"[ [:punct:]]*(?:[0-9a-f-]{16,}|[^ [:punct:]\d]+|\d+)"  # a hash is one word
_MOST_WORDS = 8


def path_columns(images: pd.DataFrame) -> pd.DataFrame:
    """Each is cut where patients would be: at the outermost level with many recurring values."""
    paths = images["path"].astype("string[pyarrow]").str.replace("\\", "/")
    places = paths.str.replace(r"/?[^/]*$", "", regex=True)
    folders = places.map(_folders(places.unique().tolist()))
    # A Parquet file without names gives its rows the file's name and a number.
    names = images["id"].astype("string[pyarrow]")
    names = names.str.replace(r".*\d-of-\d+-\d{6}$", "", regex=True)
    distinct = names.drop_duplicates()
    starts = _starts(distinct)
    starts = starts.mask((starts == distinct) & ~starts.duplicated(keep=False), "")  # a whole name
    prefixes = starts.array.take(names.factorize()[0])
    columns = pd.DataFrame({"folder": folders, "name prefix": prefixes}, dtype=object)
    return columns.mask(columns.isin([""]))


def _folders(places: list[str]) -> pd.Series:
    """By the whole path of a folder. Classes, parts of a split, dates and shards name no patient,
    so they count only where there is nothing else."""
    shared = shared_folders(places).count("/")
    own = pd.Series([place.rpartition("/")[2] for place in places], places, object)
    below = [place.split("/")[shared:] for place in places]
    plain = set(filter(is_plain_folder, set().union(*below)))
    levels = pd.DataFrame(
        [dict(enumerate(filterfalse(plain.__contains__, one))) for one in below], places
    )
    if levels.empty:
        return own
    levels = levels.ffill(axis=1)
    best = max(levels, key=lambda level: min(levels[level].nunique(), MANY))
    return levels[best].fillna(own)


def is_plain_folder(name: str) -> bool:
    """Whether it is known to hold the images of many patients."""
    words = not any(map(str.isdigit, name)) and names_a_diagnosis(name)
    return bool(words or part_in(name) or _SHARD.fullmatch(name) or re.fullmatch(_DATE, name))


def _starts(names: pd.Series) -> pd.Series:
    """The fewest first words of each name that give many recurring values, or else the most.
    Dates are passed over."""
    names = names.str.replace(rf"(^|\D){_DATE}(?:[-_ T]\d{{6}})?([-_ ]|$)", r"\1", regex=True)
    by_count: dict[int, pd.Series] = {}
    for words in range(1, _MOST_WORDS):
        starts = names.str.replace(rf"^((?:{_WORD}){{1,{words}}}).*", r"\1", regex=True)
        by_count.setdefault(recurring := starts[starts.duplicated()].nunique(), starts)
        if not 0 < recurring < MANY:
            break
    return by_count[max(by_count)]
