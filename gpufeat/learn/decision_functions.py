"""Fitted classifiers as plain arrays. They score without scikit-learn or cuML.

Their names and fields are part of the model file's format.
"""

from dataclasses import dataclass

import numpy as np

from gpufeat.learn.scaling import Scaling
from gpufeat.learn.trees import Trees

_BLOCK = 2048  # rows scored at once


def squared_distances(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = rows @ (-2 * centres).T
    distances += np.square(rows).sum(axis=1)[:, None]
    distances += np.square(centres).sum(axis=1)
    return distances


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    bias: float

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return scaled @ self.weights.astype(float) + self.bias


@dataclass(frozen=True)
class Kernel:
    """Σ weight · exp(−gamma · |x − centre|²) + bias."""

    centres: np.ndarray
    weights: np.ndarray
    gamma: float
    bias: float

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        centres = self.centres.astype(float)
        blocks = np.array_split(scaled.astype(float), len(scaled) // _BLOCK + 1)
        kernels = (np.exp(-self.gamma * squared_distances(block, centres)) for block in blocks)
        return np.concatenate([kernel @ self.weights for kernel in kernels]) + self.bias


@dataclass(frozen=True)
class Blend:
    members: list["DecisionFunction"]
    weights: list[float]

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return np.dot(self.weights, [member(scaled) for member in self.members])


DecisionFunction = Linear | Kernel | Trees | Blend


@dataclass(frozen=True)
class Predictor:
    """From a table's values to a calibrated score between 0 and 1."""

    selected: np.ndarray  # indices of the columns that are used
    scaling: Scaling
    scorer: DecisionFunction
    slope: float
    intercept: float
    threshold: float  # a score that reaches it is positive

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty(0)
        margins = self.scorer(self.scaling(values[:, self.selected]))
        return sigmoid(self.slope * margins.astype(float) + self.intercept)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))
