"""How much each training row counts."""

import numpy as np

_FEW = 10  # fewer rows of a class cannot carry their archive's whole share of it


def archive_weights(labels: np.ndarray, archives: np.ndarray | int = 0) -> np.ndarray:
    """Weights with a mean of 1, under which all classes count alike within each archive.

    Recognising an archive then says nothing of the class. It counts by the root of its rows.
    """
    counts = np.zeros((np.max(archives) + 1, labels.max() + 1))
    np.add.at(counts, (archives, labels), 1)  # type: ignore[arg-type]
    each = np.sqrt(counts.sum(axis=1, keepdims=True)) / np.maximum(counts, _FEW)
    each /= (each * counts).sum(axis=0)  # an archive may lack a class
    return each[archives, labels] * len(labels) / counts.shape[1]
