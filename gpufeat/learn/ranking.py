"""The figures and thresholds that one order of scores gives."""

import numpy as np

HIGH_SENSITIVITY = 0.95


class Ranking:
    """Scores sorted once, so that each resample's figures take one pass."""

    def __init__(
        self, labels: np.ndarray, scores: np.ndarray, predicted: np.ndarray | None = None
    ) -> None:
        self.order = np.argsort(-scores, kind="stable")
        self.positive = labels[self.order] == 1
        self.ends = np.flatnonzero(np.r_[np.diff(scores[self.order]), 1])
        self.cuts = scores[self.order][self.ends]
        self.called = None if predicted is None else predicted[self.order] == 1

    def _reached(self, weights: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """True and false positives at each distinct score, from the highest."""
        true, false = (np.cumsum(weights * side) for side in (self.positive, ~self.positive))
        return true[self.ends], false[self.ends]

    def figures(self, weights: np.ndarray | None = None) -> dict[str, float]:
        """NaN where a figure needs a class that is absent."""
        weights = np.ones(len(self.order)) if weights is None else weights[self.order]
        true, false = self._reached(weights)
        positives, negatives = true[-1], false[-1]
        gained = np.diff(true, prepend=0)
        both = 1.0 if positives and negatives else np.nan
        with np.errstate(invalid="ignore"):
            beaten = negatives - false + np.diff(false, prepend=0) / 2
            found = {
                "auc": gained @ beaten / (positives * negatives),
                "pr_auc": both * gained @ (true / np.maximum(true + false, 1)) / positives,
                "specificity_at_95_sensitivity": both
                - false[_first_reaching(true, HIGH_SENSITIVITY)] / negatives,
            }
            if self.called is not None:
                hits = weights[self.called & self.positive].sum()
                passes = weights[~self.called & ~self.positive].sum()
                found |= {
                    "accuracy": (hits + passes) / (positives + negatives),
                    "sensitivity": hits / positives,
                    "specificity": passes / negatives,
                    "balanced_accuracy": (hits / positives + passes / negatives) / 2,
                }
        return found

    def threshold(self, sensitivity: float | None) -> float:
        """The highest cut that reaches `sensitivity`, or that with the best balanced accuracy."""
        true, false = self._reached(1.0)
        if sensitivity is None:
            place = int(np.argmax(true / true[-1] - false / false[-1]))
        else:
            place = _first_reaching(true, sensitivity)
        return float(self.cuts[place : place + 2].mean())


def _first_reaching(true: np.ndarray, sensitivity: float) -> int:
    return int(np.searchsorted(true, sensitivity * true[-1] - 1e-9))
