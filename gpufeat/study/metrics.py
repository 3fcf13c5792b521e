"""Figures of merit of held-out scores, for two classes or several."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpufeat.learn.decision_functions import by_class
from gpufeat.learn.figures import MULTICLASS_TITLES, TITLES, Figures
from gpufeat.study.estimates import Groups, ranked, share
from gpufeat.study.intervals import Estimate, difference, mean_of

NO_CALL = -1  # outside scores may come without a threshold


def are_chances(scores: np.ndarray) -> bool:
    return bool(((scores >= 0) & (scores <= 1)).all())


@dataclass(frozen=True)
class Scored:
    """Images with their held-out scores."""

    labels: np.ndarray
    groups: Groups
    scores: np.ndarray  # (repeats, rows), or (repeats, rows, classes) for several classes
    predicted: np.ndarray  # (repeats, rows)
    parts: np.ndarray | None = None  # if given, each part is judged alone, and figures are means

    @classmethod
    def of(
        cls,
        labels: np.ndarray,
        groups: np.ndarray,
        scores: np.ndarray,
        predicted: np.ndarray,
        multiclass: bool = False,
        parts: np.ndarray | None = None,
    ) -> Self:
        if multiclass:
            scores = np.array(list(map(by_class, scores)))
        names, member = np.unique(groups, return_inverse=True)
        return cls(labels, Groups(member, len(names)), scores, predicted, parts)

    def __getitem__(self, rows: np.ndarray) -> "Scored":
        parts = None if self.parts is None else self.parts[rows]
        scores, predicted = self.scores[:, rows], self.predicted[:, rows]
        return Scored(self.labels[rows], self.groups[rows], scores, predicted, parts)

    def repeat(self, number: int) -> "Scored":
        return replace(self, scores=self.scores[[number]], predicted=self.predicted[[number]])

    @property
    def multiclass(self) -> bool:
        return self.scores.ndim == 3

    @property
    def has_calls(self) -> bool:
        return bool((self.predicted != NO_CALL).any())

    def against_rest(self, label: int) -> "Scored":
        return replace(
            self,
            labels=(self.labels == label).astype(int),
            scores=self.scores[..., label],
            predicted=(self.predicted == label).astype(int),
        )

    def figures(self) -> Figures:
        found, undefined = self.estimates(), dict.fromkeys(("value", "low", "high"))
        names = MULTICLASS_TITLES if self.multiclass else TITLES
        return {name: found[name].figure() if name in found else {**undefined} for name in names}

    def less(self, other: "Scored", crossed: bool) -> dict[str, dict[str, float | None]]:
        """The paired differences from other scores of the same images."""
        ours, theirs = self.estimates(), other.estimates()
        names = MULTICLASS_TITLES if self.multiclass else TITLES
        paired = (name for name in names if name in ours and name in theirs and ours[name].groups)
        return {name: difference(theirs[name], ours[name], crossed) for name in paired}

    def estimates(self) -> dict[str, Estimate]:
        """Those that are defined."""
        if self.parts is not None:
            whole = replace(self, parts=None)
            each = [whole[self.parts == part].estimates() for part in np.unique(self.parts)]
            names = {name for found in each for name in found}
            return {name: mean_of([one[name] for one in each if name in one]) for name in names}
        if not self.has_calls:
            return ranked(self.labels == 1, self.scores, self.groups)
        right, groups = self.predicted == self.labels, self.groups
        recalls = {k: share(right, self.labels == k, groups) for k in np.unique(self.labels)}
        found = {"accuracy": share(right, self.labels >= 0, groups)}
        if not self.multiclass:
            sides = {"sensitivity": 1, "specificity": 0}
            found |= {name: recalls[k] for name, k in sides.items() if k in recalls}
        if len(recalls) < 2:
            return found
        found["balanced_accuracy"] = mean_of(list(recalls.values()))
        if not self.multiclass:
            return found | ranked(self.labels == 1, self.scores, groups)
        aucs = [ranked(self.labels == k, self.scores[..., k], groups)["auc"] for k in recalls]
        return found | {"auc": mean_of(aucs)}
