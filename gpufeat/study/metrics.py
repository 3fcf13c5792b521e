"""Figures of merit of held-out scores, for two classes or several."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpufeat.learn.decision_functions import by_class
from gpufeat.learn.figures import MULTICLASS_TITLES, TITLES, Figures
from gpufeat.study.estimates import Groups, ranked, share
from gpufeat.study.intervals import LEAST_GROUPS, Estimate, difference, mean_of, mean_of_repeats
from gpufeat.study.pooling import NO_PART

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
    parts: np.ndarray | None = None  # (repeats, rows); if given, figures are the mean of the parts'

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
        parts = None if parts is None else np.atleast_2d(parts)
        return cls(labels, Groups(member, len(names)), scores, predicted, parts)

    def __getitem__(self, rows: np.ndarray) -> "Scored":
        parts = None if self.parts is None else self.parts[:, rows]
        scores, predicted = self.scores[:, rows], self.predicted[:, rows]
        return Scored(self.labels[rows], self.groups[rows], scores, predicted, parts)

    def repeat(self, number: int) -> "Scored":
        """With its scores pooled. One repeat stands for any number of them."""
        own = [number % len(self.scores)]
        return replace(self, scores=self.scores[own], predicted=self.predicted[own], parts=None)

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
            each = [
                self.repeat(number)._mean_of_parts(self.parts[number % len(self.parts)])
                for number in range(max(len(self.scores), len(self.parts)))
            ]
            return _by_name(each, mean_of_repeats)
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

    def _mean_of_parts(self, parts: np.ndarray) -> dict[str, Estimate]:
        """All figures are of the same parts, so that they agree with each other."""
        each = [self[parts == part] for part in np.unique(parts[parts != NO_PART])]
        each = [one for one in each if np.ptp(one.labels)] or each
        own = [one.estimates() for one in each]
        found = _by_name(own, mean_of)
        if "auc" not in found:
            return found
        # A part's own influences miss how far its scarcest class as a whole is off. With one
        # melanoma in a fold, that is all of the error.
        scarce = np.array([one._shares_of_scarcest() for one in each])
        for name in {"auc", "balanced_accuracy", "sensitivity"} & set(found):
            gaps = np.array([one[name].value for one in own]) - found[name].value
            influence = found[name].influence + gaps @ scarce / len(own)
            found[name] = replace(found[name], influence=influence)
        if np.count_nonzero(scarce.any(axis=0)) >= LEAST_GROUPS:
            found["auc"] = replace(found["auc"], why_no_interval=None)
        # With a case or two in each part, these would be far too high.
        return {
            name: one
            for name, one in found.items()
            if name not in ("pr_auc", "specificity_at_95_sensitivity") or not one.why_no_interval
        }

    def _shares_of_scarcest(self) -> np.ndarray:
        """Each group's share of the class that the fewest groups have."""
        sizes = (self.groups.sums(self.labels == k) for k in np.unique(self.labels))
        scarcest = min(sizes, key=np.count_nonzero)
        return scarcest / scarcest.sum()


def _by_name(
    each: list[dict[str, Estimate]], combine: Callable[[list[Estimate]], Estimate]
) -> dict[str, Estimate]:
    names = {name for found in each for name in found}
    return {name: combine([one[name] for one in each if name in one]) for name in names}
