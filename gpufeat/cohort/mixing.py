"""Which of a study's tables are different archives, whose shares of each class may differ."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from gpufeat.cohort.cohort import Cohort
from gpufeat.matching.graph import connected

_SHARED = 0.05  # of a table's images; a few copies in another archive do not make the two one
_ALIKE = 0.01  # a p-value


def mixed_archives(cohort: Cohort) -> np.ndarray:
    """Each image's archive, from 0.

    Tables are one archive if they share lesions or patients, or if one file labels both and
    their classes are alike: there is then no difference to unlearn.
    """
    tables = pd.factorize(cohort.images["table"])[0]
    parts = [rows for _, rows in cohort.images[["group", "label", "sheet"]].groupby(tables)]
    same = [(a, b) for a, b in combinations(range(len(parts)), 2) if _is_one(parts[a], parts[b])]
    return connected(len(parts), pd.DataFrame(same, columns=["a", "b"], dtype=int))[tables]


def _is_one(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    smaller, larger = sorted((one, other), key=len)
    if smaller["group"].isin(larger["group"]).mean() > _SHARED:
        return True
    if not smaller["sheet"].isin(larger["sheet"]).any():
        return False
    counts = pd.DataFrame([part["label"].value_counts() for part in (one, other)]).fillna(0)
    return bool(chi2_contingency(counts, correction=False).pvalue > _ALIKE)


def describe_mixing(cohort: Cohort, archives: np.ndarray) -> list[str]:
    if not archives.any():
        return []
    names = cohort.images.groupby(archives)["table"].unique().map(" + ".join)
    lines = [
        f"Training balances the classes within each of {len(names)} archives, and weights each "
        f"archive by the square root of its size: {'; '.join(names)}."
    ]
    if lone := list(names[cohort.images.groupby(archives)["label"].nunique() == 1]):
        lines.append(
            f"There is only one class in {'; '.join(lone)}. No weighting can keep a model from "
            "recognising such images by their source."
        )
    return lines
