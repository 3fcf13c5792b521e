"""The three feature selectors of Kruk et al., as scikit-learn transformers."""

import heapq
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gpufeat.learn.information import discretise, symmetrical_uncertainty
from gpufeat.learn.scaling import fill_undefined

FISHER_CUT = 0.18


def fisher_scores(values: np.ndarray, member: np.ndarray) -> np.ndarray:
    """|mean_A − mean_B| / (SD_A + SD_B) of each column, where A is the rows of `member`."""
    sides = values[member], values[~member]
    gap = np.abs(sides[0].mean(axis=0) - sides[1].mean(axis=0))
    spread = sum(side.std(axis=0, ddof=int(len(side) > 1)) for side in sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        # A constant column's gap and spread are rounding noise.
        return np.where(np.ptp(values, axis=0) > 0, gap / spread, 0.0)


class _Selector(SelectorMixin, BaseEstimator):
    """Undefined values count as their column's median, and pass through `transform` unchanged."""

    scores_: np.ndarray

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        names, classes = np.unique(labels, return_inverse=True)
        if len(names) < 2:
            raise ValueError("Selection needs at least two classes, but y has one class.")
        chosen = self._choose(fill_undefined(values), classes)
        self.support_ = np.zeros(values.shape[1], bool)
        self.support_[chosen or self.scores_.argmax()] = True
        return self

    @abstractmethod
    def _choose(self, values: np.ndarray, classes: np.ndarray) -> list[int]:
        """Set `scores_` and return the columns to keep."""

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _one_against_rest(classes: np.ndarray) -> list[np.ndarray]:
    count = classes.max() + 1
    return [classes == k for k in range(count if count > 2 else 1)]


def best_fisher_scores(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.max([fisher_scores(values, member) for member in _one_against_rest(classes)], 0)


class FisherSelector(_Selector):
    """Keep the columns whose ``|mean_A − mean_B| / (SD_A + SD_B)`` reaches `threshold`.

    With more than two classes a column scores its best class against the rest.

    Parameters
    ----------
    threshold : float
        The least score that is kept. If none reaches it, the best column stays.

    Attributes
    ----------
    scores_ : numpy.ndarray
        Each column's score.

    Examples
    --------
    >>> import gpufeat
    >>> X = [[0, 5], [1, 6], [8, 6], [9, 5]]
    >>> gpufeat.FisherSelector().fit(X, [0, 0, 1, 1]).get_support()
    array([ True, False])
    """

    def __init__(self, threshold: float = FISHER_CUT) -> None:
        self.threshold = threshold

    def _choose(self, values: np.ndarray, classes: np.ndarray) -> list[int]:
        self.scores_ = best_fisher_scores(values, classes)
        return np.flatnonzero(self.scores_ >= self.threshold).tolist()


class CFSSelector(_Selector):
    """Correlation-based selection: columns that follow the class but not each other.

    The merit of k columns is k·r_cf / sqrt(k + k(k−1)·r_ff), where r_cf and r_ff are their mean
    absolute Pearson correlations with the class and with each other.

    Parameters
    ----------
    patience : int
        The forward best-first search stops after so many expansions without gain.

    Attributes
    ----------
    scores_ : numpy.ndarray
        Each column's r_cf.

    Examples
    --------
    >>> import gpufeat
    >>> X = [[0, 5], [1, 6], [8, 6], [9, 5]]
    >>> gpufeat.CFSSelector().fit(X, [0, 0, 1, 1]).get_support()
    array([ True, False])
    """

    def __init__(self, patience: int = 5) -> None:
        self.patience = patience

    def _choose(self, values: np.ndarray, classes: np.ndarray) -> list[int]:
        columns = _unit_columns(values)
        targets = _unit_columns(np.column_stack(_one_against_rest(classes)).astype(float))
        self.scores_ = np.abs(columns.T @ targets).max(axis=1)
        between = np.abs(columns.T @ columns)
        np.fill_diagonal(between, 1)

        best: tuple[int, ...] = ()
        self.merit_, stale = 0.0, 0
        queue: list[Any] = [(0.0, best)]
        seen = set()
        while queue and stale < self.patience:
            subset = list(heapq.heappop(queue)[1])
            overlap = between[subset].sum(axis=0)
            merits = (self.scores_[subset].sum() + self.scores_) / np.sqrt(
                overlap[subset].sum() + 2 * overlap + 1
            )
            stale += 1
            for column in np.setdiff1d(np.flatnonzero(self.scores_), subset).tolist():
                child = tuple(sorted([*subset, column]))
                if child not in seen:
                    seen.add(child)
                    heapq.heappush(queue, (-merits[column], child))
                    if merits[column] > self.merit_ + 1e-12:
                        best, self.merit_, stale = child, merits[column], 0
        return list(best)


def _unit_columns(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    varies = np.ptp(values, axis=0) > 0
    return centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf)


class FCBFSelector(_Selector):
    """Yu and Liu's fast correlation-based filter, on MDL-discretised columns.

    Columns are ranked by their symmetrical uncertainty (SU) with the class. A column q goes
    where a better one p has SU(p, q) ≥ SU(q, class).

    Parameters
    ----------
    relevance : float
        Only columns whose SU exceeds it are ranked.
    redundancy : float, optional
        A fixed cut-off in place of SU(q, class), as Kruk et al. used.

    Attributes
    ----------
    scores_ : numpy.ndarray
        Each column's SU with the class.

    Examples
    --------
    >>> import gpufeat
    >>> X = [[0, 5], [1, 6], [8, 6], [9, 5]]
    >>> gpufeat.FCBFSelector().fit(X, [0, 0, 1, 1]).get_support()
    array([ True, False])
    """

    def __init__(self, relevance: float = 0.0, redundancy: float | None = None) -> None:
        self.relevance = relevance
        self.redundancy = redundancy

    def _choose(self, values: np.ndarray, classes: np.ndarray) -> list[int]:
        codes = [discretise(column, classes) for column in values.T]
        self.scores_ = np.array([symmetrical_uncertainty(code, classes) for code in codes])
        if not self.scores_.any():
            # No column earned a cut, so SU cannot say which is best.
            return [int(FisherSelector().fit(values, classes).scores_.argmax())]
        limits = self.scores_ if self.redundancy is None else np.full(len(codes), self.redundancy)
        ranked = np.argsort(-self.scores_, kind="stable")
        waiting = ranked[self.scores_[ranked] > self.relevance].tolist()
        kept = []
        while waiting:
            kept.append(waiting.pop(0))
            waiting = [
                q
                for q in waiting
                if symmetrical_uncertainty(codes[kept[-1]], codes[q]) < limits[q] - 1e-12
            ]
        return kept


SELECTORS = {"fisher": FisherSelector, "cfs": CFSSelector, "fcbf": FCBFSelector}
