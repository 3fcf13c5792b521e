"""The ROC curve of one order of scores, its area and its thresholds."""

import numpy as np


class Ranking:
    """`true` and `false` count the positives called at each distinct score, from the highest."""

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        self.positive = labels == 1
        falling, self.places = np.unique(-scores, return_inverse=True)
        self.cuts = -falling
        self.true, self.false = (
            np.cumsum(np.bincount(self.places, side)) for side in (self.positive, ~self.positive)
        )

    def auc(self) -> float:
        beaten = self.false[-1] - self.false + np.diff(self.false, prepend=0) / 2
        return float(np.diff(self.true, prepend=0) @ beaten / (self.true[-1] * self.false[-1]))

    def by_row(self, if_positive: np.ndarray, if_negative: np.ndarray) -> np.ndarray:
        """Give each row the value of its score, from the array of its class."""
        return np.where(self.positive, if_positive[self.places], if_negative[self.places])

    def first_reaching(self, sensitivity: float) -> int:
        return int(np.searchsorted(self.true, sensitivity * self.true[-1] - 1e-9))

    def threshold(self, sensitivity: float | None) -> float:
        """The highest cut that reaches `sensitivity`, or that with the best balanced accuracy."""
        if sensitivity is None:
            place = int(np.argmax(self.true / self.true[-1] - self.false / self.false[-1]))
        else:
            place = self.first_reaching(sensitivity)
        return float(self.cuts[place : place + 2].mean())


def mean_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The AUC of one score or, with a score for each class, the mean of their AUCs."""
    if scores.ndim == 1:
        return Ranking(labels, scores).auc()
    return float(np.mean([Ranking(labels == k, scores[:, k]).auc() for k in np.unique(labels)]))
