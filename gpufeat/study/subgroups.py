"""Who the images are of: the cohort table, and whether subgroups fare differently."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from gpufeat.cohort.cohort import Cohort
from gpufeat.learn.figures import p_as_text
from gpufeat.study.intervals import effective_sample_size
from gpufeat.study.metrics import Scored

_EMBEDDING = 20  # a source with more columns is taken for one


def clinical_inputs(cohort: Cohort) -> pd.DataFrame:
    """The columns of `--with`, but for embeddings."""
    sources = cohort.extra_sources.values()
    return cohort.extra[[name for names in sources if len(names) <= _EMBEDDING for name in names]]


def cohort_table(cohort: Cohort, columns: pd.DataFrame) -> dict[str, dict[str, list[Any]]]:
    """By column and value, the images of each class and last of all. Numbers get `quartiles`."""
    labels = range(0 if cohort.has_outcome else len(cohort.classes))
    sides = [*(cohort.labels == label for label in labels), np.ones(len(columns), bool)]
    sizes = {"images": [int(side.sum()) for side in sides]}
    table = {"": sizes | {"groups": [len(np.unique(cohort.groups[side])) for side in sides]}}
    outcome = [(cohort.target["column"], cohort.images["outcome"])] if cohort.has_outcome else []
    for name, column in [*outcome, *columns.items()]:
        rows: dict[str, list[Any]] = {}
        if column.dtype == float and column.nunique() > 2:
            each = (column[side].dropna() for side in sides)
            rows["quartiles"] = [
                np.percentile(own, [25, 50, 75]).tolist() if len(own) else None for own in each
            ]
        else:
            for value in column.dropna().sort_values().unique():
                rows[str(value)] = [int((column[side] == value).sum()) for side in sides]
        if column.isna().any():
            rows["not stated"] = [int(column[side].isna().sum()) for side in sides]
        table[str(name)] = rows
    return table


def differences(scored: Scored, column: str, names: pd.Series) -> list[str]:
    """Sentences on a sensitivity or specificity that differs between subgroups beyond chance.

    Each subgroup meets the rest in Fisher's exact test, on their effective sample sizes.
    Bonferroni's correction covers the subgroups and both figures.
    """
    right = (scored.predicted == scored.labels).mean(axis=0)
    images = pd.DataFrame({"name": names, "group": scored.groups.of_row, "right": right})
    sentences = []
    for label, figure in ((1, "Sensitivity"), (0, "Specificity")):
        parts = images[scored.labels == label].groupby("name", observed=True)
        if len(shares := parts["right"].mean()) < 2:
            continue
        sizes = parts["group"].apply(lambda own: effective_sample_size(own.value_counts())).round()
        hits = (shares * sizes).round()
        margins = sizes.sum(), hits.sum(), sizes
        lower, higher = hypergeom.cdf(hits, *margins), hypergeom.sf(hits - 1, *margins)
        tests = 2 * (len(shares) if len(shares) > 2 else 1)
        if (p := 2 * tests * min(lower.min(), higher.min())) < 0.05:
            worst, best = lower.argmin(), higher.argmin()
            sentences.append(
                f"{figure} differs by {column} beyond chance ({p_as_text(p)}). It is "
                f"{shares.iloc[worst]:.3f} where {column} is {shares.index[worst]}, and "
                f"{shares.iloc[best]:.3f} where it is {shares.index[best]}."
            )
    return sentences
