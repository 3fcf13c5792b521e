"""Further inputs that hold the answer, or were written down only once it was known."""

import re

import numpy as np
import pandas as pd

from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.labels.vocabulary import (
    ID_COLUMNS,
    LABEL_COLUMNS,
    MALIGNANCY_COLUMNS,
    is_link_column,
    names_a_diagnosis,
)
from gpufeat.errors import GpufeatError, option

_AFTER_DIAGNOSIS = re.compile(
    r"dx type|diagnosis (\d|confirm type)|concomitant biopsy|biopse?d|management|nevus type"
    r"|mel (class|type|thick mm|ulcer|mitotic index)|breslow.*|histo(patho)?log.*"
)
_SAMPLE = 5000  # groups; enough to see a giveaway
_FEW_NUMBERS = 8  # so few may be codes
_BEYOND_CHANCE = 10  # images of other classes that a value should have had, and has none of


def refuse_giveaways(extra: pd.DataFrame, dataset: Dataset) -> None:
    rows = np.unique(dataset.groups, return_index=True)[1]  # one image of each
    rows = rows[:: len(rows) // _SAMPLE + 1]
    labels = dataset.labels[rows]
    for name, column in extra.iloc[rows].items():
        if extra[name].nunique(dropna=False) < 2 and extra.shape[1] == 1:
            raise GpufeatError(
                f"{option('--with')} {name} is the same for every image. Leave it out."
            )
        if reason := _by_name(str(name), column, dataset) or _by_values(column, labels, dataset):
            raise GpufeatError(
                f"{option('--with')} {str(name).replace(' ', '_')} gives the answer away: "
                f"{reason}. Use only what is known before the diagnosis."
            )


def _by_name(name: str, column: pd.Series, dataset: Dataset) -> str | None:
    if name in dataset.label_columns:
        return "it is the label"
    if is_link_column(name) or name in ID_COLUMNS:
        return "it is an id, and archives are often numbered by diagnosis"
    texts = column.dropna().unique() if column.dtype != float else ()
    if (
        name in (LABEL_COLUMNS | MALIGNANCY_COLUMNS) - {"y"}
        or sum(map(names_a_diagnosis, texts)) > 1
    ):
        return "it holds diagnoses"
    return "it is recorded with the diagnosis" if _AFTER_DIAGNOSIS.fullmatch(name) else None


def _by_values(column: pd.Series, labels: np.ndarray, dataset: Dataset) -> str | None:
    sizes = np.bincount(labels)
    if column.dtype == float and column.nunique() > _FEW_NUMBERS:
        stated = column.notna().to_numpy()
        ranks, known = column.rank().to_numpy()[stated], labels[stated]
        for label, size in enumerate(np.bincount(known)):
            others = len(known) - size
            wins = ranks[known == label].sum() - size * (size + 1) / 2
            if min(size, others) >= _BEYOND_CHANCE and abs(wins / size / others - 0.5) >= 0.495:
                return f"its order alone tells {dataset.classes[label]} from the rest"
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
            return f"every image with {value} there is {dataset.classes[label]}"
    return None
