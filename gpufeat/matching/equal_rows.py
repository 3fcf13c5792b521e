"""What recognises an exact copy in a table without fingerprints."""

import numpy as np
import pandas as pd

# A row of features tells an image if its first columns hold some different values.
FIRST_COLUMNS, LEAST_VALUES = 64, 6


def row_digests(features: pd.DataFrame) -> pd.Series:
    """A hash of each row, without those of blank images, which hold little but 0 and NaN."""
    steps = np.diff(np.sort(features.iloc[:, :FIRST_COLUMNS].to_numpy(float), axis=1), axis=1)
    telling = (steps > 0).sum(axis=1) + 1 >= LEAST_VALUES
    if not telling.any():
        return pd.Series([], dtype=np.uint64)
    return pd.util.hash_pandas_object(features, index=False)[telling]
