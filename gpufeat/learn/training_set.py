"""The rows that one classifier is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufeat.learn.libraries import Library

Choice = dict[str, Any]  # one setting of a classifier's hyperparameters, by name


@dataclass(frozen=True)
class TrainingSet:
    scaled: np.ndarray
    targets: np.ndarray  # the classes' numbers from 0, or an outcome's normal scores
    weights: np.ndarray
    library: Library = "scikit-learn"
    seed: int = 0

    @property
    def graded(self) -> bool:
        """True if the targets are an outcome's, so that a regressor is wanted."""
        return self.targets.dtype.kind == "f"
