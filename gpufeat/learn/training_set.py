"""The rows that one classifier is fitted to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufeat.learn.libraries import Library

Choice = dict[str, Any]  # one setting of a classifier's hyperparameters, by name


@dataclass(frozen=True)
class TrainingSet:
    scaled: np.ndarray
    targets: np.ndarray  # the numbers of the classes, from 0
    weights: np.ndarray
    library: Library = "scikit-learn"
    seed: int = 0
