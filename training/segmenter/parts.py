"""Which images train the network, which guide choices, and which only score it."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# By the last digit of HAM10000's lesion id. All others train.
HAM10000_PARTS = {"0": "test", "5": "test", "1": "validation"}


def ham10000_parts(metadata: Path) -> pd.DataFrame:
    """Each image's `dx` and `part`, by its id."""
    table = pd.read_csv(metadata, index_col="image_id")
    return table[["dx"]].assign(part=table["lesion_id"].str[-1].map(HAM10000_PARTS).fillna("train"))


def isic_parts(count: int) -> NDArray[np.str_]:
    """In the order of the ids."""
    return np.where(np.arange(count) % 4 == 3, "test", "train")
