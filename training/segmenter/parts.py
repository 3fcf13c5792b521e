"""Which images train the segmentation network, which guide choices, and which only score it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpufeat.run.items import find_items
from gpufeat.run.rows import Item

# By the last digit of HAM10000's lesion id. All others train.
HAM10000_PARTS = {"0": "test", "5": "test", "1": "validation"}
# The acral set has images of these lesions too, and trains the network, so they score nothing.
ALSO_ACRAL = [f"HAM_{number:07}" for number in (5740, 7005)]


def sorted_items(images: Sequence[Path], masks: Path | None = None) -> list[Item]:
    items = find_items(list(images), masks and masks.absolute()).items
    return sorted(items, key=lambda item: item.image.id)


def ham10000_parts(metadata: Path) -> pd.DataFrame:
    """Each image's `dx` and `part`, by its id."""
    table = pd.read_csv(metadata, index_col="image_id")
    parts = table["lesion_id"].str[-1].map(HAM10000_PARTS).fillna("train")
    return table[["dx"]].assign(part=parts.mask(table["lesion_id"].isin(ALSO_ACRAL), "unused"))


def isic_parts(count: int) -> NDArray[np.str_]:
    """In the order of the ids."""
    return np.where(np.arange(count) % 4 == 3, "test", "train")
