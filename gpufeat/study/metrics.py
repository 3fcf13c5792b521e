"""Figures of merit of held-out scores, for two classes, several classes or an outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpufeat.cohort.cohort import Cohort
from gpufeat.learn.decision_functions import by_class
from gpufeat.learn.figures import MULTICLASS_TITLES, TITLES, Figures
from gpufeat.study import outcome_estimates
from gpufeat.study.estimates import Groups, calibration, ranking_figures, share
from gpufeat.study.intervals import LEAST_GROUPS, Estimate, difference, mean_of, mean_of_repeats
from gpufeat.study.pooling import NO_PART

NO_CALL = -1  # outside scores may come without a threshold
LEAD_IN_WORDS = {
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "spearman": "Spearman correlation",
}


def are_probabilities(scores: np.ndarray) -> bool:
    return bool(((scores >= 0) & (scores <= 1)).all())


@dataclass(frozen=True)
class Scored:
    """Images with their held-out scores."""

    labels: np.ndarray
    groups: Groups
    scores: np.ndarray  # (repeats, rows), or (repeats, rows, classes) for several classes
    predicted: np.ndarray  # (repeats, rows)
    parts: np.ndarray | None = None  # (repeats, rows); if given, figures are the mean of the parts'
    probabilities: bool = False  # all of the study's scores lie between 0 and 1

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
        parts = None if parts is None else np.atleast_2d(parts)
        return cls(labels, Groups.of(groups), scores, predicted, parts, are_probabilities(scores))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            groups=self.groups[rows],
            scores=self.scores[:, rows],
            predicted=self.predicted[:, rows],
            parts=None if self.parts is None else self.parts[:, rows],
        )

    def repeat(self, number: int) -> Self:
        """One repeat, with its scores pooled. If there is only one, every number gives it."""
        own = [number % len(self.scores)]
        return replace(self, scores=self.scores[own], predicted=self.predicted[own], parts=None)

    @property
    def multiclass(self) -> bool:
        return self.scores.ndim == 3

    @property
    def binary(self) -> bool:
        return "sensitivity" in self.figure_names

    @property
    def has_calls(self) -> bool:
        return bool((self.predicted != NO_CALL).any())

    def sizes(self) -> dict[str, int]:
        groups = self.groups.of_row
        sizes = {"images": len(groups), "groups": len(np.unique(groups))}
        if self.binary:
            positive = groups[self.labels == 1]
            sizes |= {"positive": len(positive), "positive_groups": len(np.unique(positive))}
        return sizes

    def against_rest(self, label: int) -> "Scored":
        return replace(
            self,
            labels=(self.labels == label).astype(int),
            scores=self.scores[..., label],
            predicted=(self.predicted == label).astype(int),
        )

    @property
    def figure_names(self) -> list[str]:
        return list(MULTICLASS_TITLES if self.multiclass else TITLES)

    @property
    def lead(self) -> str:
        """The name of the figure by which models are ranked."""
        return self.figure_names[0]

    def figures(self) -> Figures:
        found, undefined = self.estimates, dict.fromkeys(("value", "low", "high"))
        return {n: found[n].figure() if n in found else {**undefined} for n in self.figure_names}

    def less(self, other: "Scored", crossed: bool) -> Figures:
        """The paired differences from other scores of the same images."""
        ours, theirs = self.estimates, other.estimates
        paired = (n for n in self.figure_names if n in ours and n in theirs and ours[n].groups)
        return {name: difference(theirs[name], ours[name], crossed) for name in paired}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The figures that are defined for these images."""
        if self.parts is None:
            return self._pooled()
        each = [
            self.repeat(number)._mean_of_parts(self.parts[number % len(self.parts)])
            for number in range(max(len(self.scores), len(self.parts)))
        ]
        return _by_name(each, mean_of_repeats)

    def _pooled(self) -> dict[str, Estimate]:
        right, groups, found = self.predicted == self.labels, self.groups, {}
        recalls = {k: share(right, self.labels == k, groups) for k in np.unique(self.labels)}
        if self.has_calls:
            found["accuracy"] = share(right, self.labels >= 0, groups)
            if len(recalls) > 1:
                found["balanced_accuracy"] = mean_of(list(recalls.values()))
        if self.multiclass:
            each = [ranking_figures(self.labels == k, self.scores[..., k], groups) for k in recalls]
            return found | ({"auc": mean_of([one["auc"] for one in each])} if each[1:] else {})
        if self.has_calls:
            sides = {"sensitivity": 1, "specificity": 0}
            found |= {name: recalls[k] for name, k in sides.items() if k in recalls}
        repeats = map(self._of_repeat, self.scores, self.predicted)
        ranking = ranking_figures(self.labels == 1, self.scores, groups)
        return found | ranking | _by_name(repeats, mean_of_repeats)

    def _of_repeat(self, scores: np.ndarray, calls: np.ndarray) -> dict[str, Estimate]:
        """The figures that are not a mean over a fixed set of images."""
        found = calibration(self.labels == 1, scores, self.groups) if self.probabilities else {}
        for name, called in (("ppv", calls == 1), ("npv", calls == 0)):
            if called.any():
                found[name] = share((calls == self.labels)[None], called, self.groups)
        return found

    def _mean_of_parts(self, parts: np.ndarray) -> dict[str, Estimate]:
        """Average each figure over the same folds or sites, so that the figures agree."""
        each = [self[parts == part] for part in np.unique(parts[parts != NO_PART])]
        each = [one for one in each if np.ptp(one.labels)] or each
        own = [one.estimates for one in each]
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
            if all(name in part for part in own)
            and not (name in ("pr_auc", "specificity_at_95_sensitivity") and one.why_no_interval)
        }

    def _shares_of_scarcest(self) -> np.ndarray:
        """Each group's share of the class that the fewest groups have."""
        sizes = (self.groups.sums(self.labels == k) for k in np.unique(self.labels))
        scarcest = min(sizes, key=np.count_nonzero)
        return scarcest / scarcest.sum()


@dataclass(frozen=True)
class Graded(Scored):
    """Images with an ordinal or continuous outcome. `labels` are its true values, `scores` the
    predicted ones, and `predicted` the number of the nearest level."""

    levels: np.ndarray = field(default_factory=lambda: np.empty(0))  # none if it is continuous

    @classmethod
    def of_values(
        cls,
        values: np.ndarray,
        groups: np.ndarray,
        scores: np.ndarray,
        levels: Iterable[float] = (),
        parts: np.ndarray | None = None,
    ) -> Self:
        found = cls.of(values, groups, scores, np.full(scores.shape, NO_CALL), parts=parts)
        found = replace(found, levels=np.unique(list(levels)), probabilities=False)
        return replace(found, predicted=found.nearest_level(scores)) if len(found.levels) else found

    def nearest_level(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values)

    @property
    def figure_names(self) -> list[str]:
        return ["spearman", "mae", "kappa" if self.has_calls else "r2"]

    def _pooled(self) -> dict[str, Estimate]:
        return _by_name(map(self._of_repeat, self.scores, self.predicted), mean_of_repeats)

    def _of_repeat(self, scores: np.ndarray, calls: np.ndarray) -> dict[str, Estimate]:
        truth, groups = self.labels, self.groups
        found = {"mae": outcome_estimates.mean_absolute_error(truth, scores, groups)}
        if np.ptp(truth) and np.ptp(scores):
            found["spearman"] = outcome_estimates.spearman(truth, scores, groups)
        if self.has_calls and np.ptp(numbers := self.nearest_level(truth)):
            found["kappa"] = outcome_estimates.quadratic_kappa(numbers, calls, groups)
        if np.ptp(truth):
            found["r2"] = outcome_estimates.r_squared(truth, scores, groups)
        return found


def as_scored(cohort: Cohort, scores: np.ndarray, calls: np.ndarray) -> Scored:
    """The cohort's images with their scores and calls, which both begin with an axis of repeats."""
    if cohort.has_outcome:
        values, levels = cohort.images["outcome"].to_numpy(float), cohort.target["levels"].values()
        return Graded.of_values(values, cohort.groups, scores, levels)
    return Scored.of(cohort.labels, cohort.groups, scores, calls, cohort.multiclass)


def _by_name(
    parts: Iterable[dict[str, Estimate]], combine: Callable[[list[Estimate]], Estimate]
) -> dict[str, Estimate]:
    each = list(parts)
    names = {name for found in each for name in found}
    return {name: combine([one[name] for one in each if name in one]) for name in names}
