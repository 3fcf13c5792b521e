"""Fitted classifiers as plain arrays. They score without scikit-learn or cuML.

Two classes get one margin a row, that of the second. More get one for each class: weights and
biases then have a last axis of classes. Names and fields are part of the model file's format.

The large products have the precision of the rows. A `Predictor` scores in double precision, so
that an image's score does not depend on its batch. Single precision serves while fitting.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gpufeat.learn.scaling import Scaling
from gpufeat.learn.trees import Trees

_BLOCK = 2048  # rows scored at once
_CACHED_ROWS = 48  # of a kernel, which stay in the cache from one pass to the next

Numbers = float | np.ndarray  # one, or one for each class


def margin_classes(labels: np.ndarray) -> int | np.ndarray:
    """The class that has a margin, or the classes."""
    return 1 if labels.max() < 2 else np.arange(labels.max() + 1)


def memberships(labels: np.ndarray) -> np.ndarray:
    """Whether each row is of each class that has a margin, in the margins' shape."""
    return np.equal.outer(labels, margin_classes(labels))


def gaussian_kernel(rows: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    """exp(−gamma · |row − centre|²), as (rows, centres)."""
    kernel = rows @ centres.T  # half the work, if they are one array
    of_rows, of_centres = (np.vecdot(each, each) / 2 for each in (rows, centres))
    for start in range(0, len(rows), _CACHED_ROWS):
        block = kernel[start : start + _CACHED_ROWS]
        block -= of_rows[start : start + _CACHED_ROWS, None]
        block -= of_centres
        block *= 2 * float(gamma)
        np.exp(block, out=block)
    return kernel


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    bias: Numbers

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return scaled @ self.weights.astype(scaled.dtype, copy=False) + self.bias


@dataclass(frozen=True)
class Kernel:
    """Σ weight · exp(−gamma · |x − centre|²) + bias."""

    centres: np.ndarray
    weights: np.ndarray
    gamma: float
    bias: Numbers

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        centres = self.centres.astype(scaled.dtype, copy=False)
        blocks = np.array_split(scaled, len(scaled) // _BLOCK + 1)
        kernels = (gaussian_kernel(block, centres, self.gamma) for block in blocks)
        return np.concatenate([kernel @ self.weights for kernel in kernels]) + self.bias


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units."""

    hidden: Linear
    output: Linear

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return self.output(np.maximum(self.hidden(scaled), 0))


@dataclass(frozen=True)
class Projected:
    projection: np.ndarray
    member: "DecisionFunction"

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return self.member(scaled @ self.projection.astype(scaled.dtype))


@dataclass(frozen=True)
class OnColumns:
    """A member that sees one source's columns alone."""

    start: int
    stop: int
    member: "DecisionFunction"

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return self.member(scaled[:, self.start : self.stop])


@dataclass(frozen=True)
class Blend:
    members: list["DecisionFunction"]
    weights: list[float]

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, [member(scaled) for member in self.members], 1)


DecisionFunction = Linear | Kernel | Trees | Network | Projected | OnColumns | Blend


@dataclass(frozen=True)
class Member:
    """A decision function, with the columns of a table that it reads and their scaling."""

    selected: np.ndarray
    scaling: Scaling
    scorer: DecisionFunction

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return self.scaling(values[:, self.selected]).astype(float)

    @property
    def parts(self) -> tuple[np.ndarray, Scaling, DecisionFunction]:
        return self.selected, self.scaling, self.scorer


def combined(members: list[Member], weights: list[float]) -> Member:
    """The weighted sum of their margins. A column that several read is selected once for each."""
    selected, scalings, scorers = zip(*(each.parts for each in members), strict=True)
    edges = pairwise(np.cumsum([0, *map(len, selected)]).tolist())
    parts = [OnColumns(a, z, scorer) for (a, z), scorer in zip(edges, scorers, strict=True)]
    return Member(np.concatenate(selected), Scaling.joined(scalings), Blend([*parts], weights))


@dataclass(frozen=True)
class Predictor(Member):
    """From a table's values to calibrated scores between 0 and 1."""

    slope: float
    intercept: Numbers
    # A score that reaches it is positive. Of several classes, the one that exceeds its own by
    # the greatest factor is called.
    threshold: Numbers

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return probabilities(self.slope * self.margins(values) + self.intercept)

    def margins(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty((0, *np.shape(self.intercept)))
        return self.scorer(self.scaled(values)).astype(float)

    def calls(self, scores: np.ndarray) -> np.ndarray:
        if scores.ndim == 1:
            return (scores >= self.threshold).astype(int)
        return np.argmax(scores / self.threshold, axis=1)


@dataclass(frozen=True)
class OutcomePredictor(Predictor):
    """From a table's values to an outcome's, within the range that it was trained on."""

    bounds: list[float]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (self.slope * self.margins(values) + self.intercept).clip(*self.bounds)


def by_class(scores: np.ndarray) -> np.ndarray:
    """Give scores the shape (rows, classes), also if there are two classes."""
    return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.ndim == 1:
        return sigmoid(logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
