"""Which of a study's tables are different archives, whose shares of each class may differ."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from gpufeat.cohort.cohort import Cohort

_SHARED = 0.05  # of a table's images; a few copies in another archive do not make the two one
_ALIKE = 0.01  # a p-value


def mixed_archives(cohort: Cohort) -> np.ndarray:
    """Each image's archive, from 0.

    Tables are one archive if they share lesions or patients, or if one file labels both and
    their classes are alike: there is then no difference to unlearn.
    """
    tables = pd.factorize(cohort.images["table"])[0]
    parts = [rows for _, rows in cohort.images[["group", "label", "sheet"]].groupby(tables)]
    archive = np.arange(len(parts))
    for one, other in combinations(range(len(parts)), 2):
        if archive[one] != archive[other] and _same_archive(parts[one], parts[other]):
            archive[archive == archive[other]] = archive[one]
    return pd.factorize(archive)[0][tables]


def _same_archive(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    smaller, larger = sorted((one, other), key=len)
    if smaller["group"].isin(larger["group"]).mean() > _SHARED:
        return True
    if not smaller["sheet"].isin(larger["sheet"]).any():
        return False
    counts = (
        pd.DataFrame([part["label"].value_counts() for part in (one, other)]).fillna(0).to_numpy()
    )
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = max(counts.shape[1] - 1, 1)
    return bool(chdtrc(freedom, np.sum((counts - expected) ** 2 / expected)) > _ALIKE)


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
