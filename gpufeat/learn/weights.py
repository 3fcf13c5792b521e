"""How much each training row counts. The classes always count alike."""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

Weights = np.ndarray | None  # None: all rows of a class are equal

_FEW = 10  # fewer rows of a class cannot carry their archive's whole share of it


def class_weight(weights: Weights) -> str | None:
    return "balanced" if weights is None else None


def row_weights(labels: np.ndarray, weights: Weights) -> np.ndarray:
    return compute_sample_weight("balanced", labels) if weights is None else weights


def archive_weights(labels: np.ndarray, archives: np.ndarray) -> Weights:
    """Equal classes within each archive, so that recognising it says nothing of the class.

    An archive counts by the root of its rows. The mean weight is 1.
    """
    if np.ptp(archives) == 0:
        return None
    counts = np.zeros((archives.max() + 1, labels.max() + 1))
    np.add.at(counts, (archives, labels), 1)
    each = np.sqrt(counts.sum(axis=1, keepdims=True)) / np.maximum(counts, _FEW)
    each /= (each * counts).sum(axis=0)  # an archive may lack a class
    return each[archives, labels] * len(labels) / counts.shape[1]
