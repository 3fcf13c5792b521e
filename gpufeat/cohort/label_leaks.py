"""Further inputs that hold the answer, or were written down only once it was known."""

import re

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.labels.vocabulary import is_listed, names_a_diagnosis, normalized, subject_of
from gpufeat.errors import GpufeatError, option

_AFTER_DIAGNOSIS = re.compile(
    r"dx type|diagnosis (\d|confirm type)|concomitant biopsy|biopse?d|management|nevus type"
    r"|mel (class|type|thick mm|ulcer|mitotic index)|breslow.*|histo(patho)?log.*"
)
_SAMPLE = 5000  # groups; enough to see a giveaway
_FEW_NUMBERS = 8  # so few may be codes
_BEYOND_CHANCE = 10  # images of other classes that a value should have had, and has none of


def refuse_label_leaks(extra: pd.DataFrame, cohort: Cohort) -> None:
    # One image of each class in each group, since a patient's images are not independent.
    rows = np.flatnonzero(~cohort.images[["group", "label"]].duplicated())
    rows = rows[:: len(rows) // _SAMPLE + 1]
    labels = cohort.labels[rows]
    for name, column in extra.iloc[rows].items():
        if extra[name].nunique(dropna=False) < 2 and extra.shape[1] == 1:
            raise GpufeatError(
                f"{option('--with')} {name} is the same for every image. Leave it out."
            )
        reason = _by_name(str(name), column, cohort) or _by_values(column, labels, cohort)
        if reason := reason or _is_a_copy(extra[name], cohort.labels):
            raise GpufeatError(
                f"{option('--with')} {str(name).replace(' ', '_')} leaks the label: "
                f"{reason}. Use only what is known before the diagnosis."
            )


def _by_name(name: str, column: pd.Series, cohort: Cohort) -> str | None:
    if name in cohort.label_columns:
        return "it is the label"
    is_group = subject_of(name) or name in map(normalized, cohort.group_columns)
    if is_group or is_listed("id header", name):
        return "it is an id, and archives are often numbered by diagnosis"
    if cohort.has_outcome:  # the diagnosis and its report may well be known before an outcome
        return None
    texts = column.dropna().unique() if column.dtype != float else ()
    if (is_listed("label header", name) and name != "y") or sum(map(names_a_diagnosis, texts)) > 1:
        return "it holds diagnoses"
    return "it is recorded with the diagnosis" if _AFTER_DIAGNOSIS.fullmatch(name) else None


def _is_a_copy(column: pd.Series, labels: np.ndarray) -> str | None:
    """However few the groups are, an input that tells a class on every image is no measurement."""
    step = len(labels) // (10 * _SAMPLE) + 1
    column, labels = column[::step], labels[::step]
    numbers = column.dtype == float and column.nunique() > _FEW_NUMBERS
    for values, known in ((column, labels), (column.dropna(), labels[column.notna()])):
        codes = pd.factorize(values, sort=True)[0]
        distinct = len(np.unique(codes))
        for label in np.unique(known):
            own, others = codes[known == label], codes[known != label]
            if (smaller := min(len(own), len(others))) < 3 or len(codes) < _BEYOND_CHANCE:
                continue
            if numbers and smaller > 3 and (own.min() > others.max() or own.max() < others.min()):
                return "a threshold on it separates one class from the rest"
            repeats = len(codes) >= 4 * distinct and len(own) >= 2 * len(np.unique(own))
            if repeats and not np.isin(own, others).any():
                return "its values alone separate one class from the rest"
    return None


def _by_values(column: pd.Series, labels: np.ndarray, cohort: Cohort) -> str | None:
    sizes = np.bincount(labels)
    if column.dtype == float and column.nunique() > _FEW_NUMBERS:
        stated = column.notna().to_numpy()
        ranks, known = column.rank().to_numpy()[stated], labels[stated]
        for label, size in enumerate(np.bincount(known)):
            others = len(known) - size
            wins = ranks[known == label].sum() - size * (size + 1) / 2
            if min(size, others) >= _BEYOND_CHANCE and abs(wins / size / others - 0.5) >= 0.495:
                return f"a threshold on it separates {cohort.classes[label]} from the rest"
        column = pd.Series(np.where(stated, "any number", "a blank"))
    codes, values = pd.factorize(column.astype(object).where(column.notna(), "a blank"))
    counts = np.zeros((len(values), len(sizes)))
    np.add.at(counts, (codes, labels), 1)
    for label, size in enumerate(sizes):
        own = counts[:, label]
        # The chance that so many images of one value all have this class.
        telling = (own == counts.sum(axis=1)) & (
            (size / len(labels)) ** own < np.exp(-_BEYOND_CHANCE)
        )
        if own[telling].sum() > size / 3:
            value = values[np.argmax(own * telling)]
            return f"every image for which it holds {value} is {cohort.classes[label]}"
    return None
