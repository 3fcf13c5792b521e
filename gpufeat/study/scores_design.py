"""Judging the scores of a model that was trained elsewhere, with and without leaked images."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.splits import LEAKED, Splits, only_stated, only_test
from gpufeat.cohort.tables import as_list
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.metrics import Scored
from gpufeat.study.outside_scores import read_scores
from gpufeat.study.pooling import parts_to_average

_ADVICE = "`gpufeat split` makes a test set that repeats no lesion."


@dataclass(frozen=True, kw_only=True)
class ScoreFindings(Findings):
    threshold: float | None
    with_leaks: Row | None  # all test images; None without a split

    @property
    def leaked(self) -> int:
        return self.cohort.left_out.get(LEAKED, 0)

    def design(self) -> str:
        given = "The scores came from another model, and nothing was fitted."
        if not self.with_leaks:
            return f"{given} Whether it was trained on any of these lesions was not checked."
        where = "an image of another fold" if self.folds[1:] else "a training or validation image"
        mean = "" if self.scored.parts is None else " Figures are the unweighted mean of the folds."
        return (
            f"{given} Of {self.with_leaks.sizes['images']:,} test images, {self.leaked:,} were "
            f"found to share a lesion or patient with {where} and were left out.{mean}"
        )

    def particulars(self) -> dict[str, Any]:
        both = self.with_leaks and {
            "with_repeats": self.with_leaks.to_dict() | {"repeats": self.leaked}
        }
        return {"threshold": self.threshold, **(both or {})}

    def tables(self) -> list[Table]:
        rows = (
            [Row.of("Without leaked images", self.scored), self.with_leaks]
            if self.with_leaks
            else []
        )
        return [Table("leaks", "With and without repeated lesions", rows), *super().tables()]

    def cautions(self) -> list[str]:
        lines = super().cautions()
        lines.append(
            "Only the images of these tables were checked for overlap. If the model was trained or "
            "tuned on any others, they may show the same lesions or patients."
            if self.with_leaks
            else "These scores were not checked for overlap with the model's training images. If "
            "it has seen any of these lesions or patients, the figures are too high. To check, "
            "include its training images in the tables and name their split column with --split."
        )
        if not self.scored.has_calls:
            lines.append(
                "The scores are not between 0 and 1, so sensitivity, specificity and accuracy need "
                "--threshold."
            )
        return lines


def evaluate_scores(source: Any, cohort: Cohort, arguments: dict[str, Any]) -> ScoreFindings:
    column, with_leaks = arguments["split"], None
    if "fold" in cohort.images:
        cohort = only_stated(cohort, column, "--split")
    elif column:
        cohort = only_test(cohort, column)
    require_both_classes(cohort, _ADVICE)
    cohort, scored, threshold = read_scores(source, cohort, arguments["threshold"])
    if column:
        with_leaks = Row.of("All test images", _in_folds(cohort, scored)[0])
        leaked = cohort.images["repeats_training"].to_numpy()
        cohort, scored = cohort.without(leaked, LEAKED), scored[~leaked]
        require_both_classes(cohort, _ADVICE)
    scored, folds = _in_folds(cohort, scored)
    return ScoreFindings(
        cohort=cohort,
        splits=Splits("evaluation of outside scores", folds, cohort.groups),
        scored=scored,
        arguments=arguments
        | {"scores": names_of(as_list(source), "SCORES"), "threshold": threshold},
        threshold=threshold,
        with_leaks=with_leaks,
    )


def _in_folds(cohort: Cohort, scored: Scored) -> tuple[Scored, np.ndarray]:
    """The scores, to be averaged over their folds if those cannot be pooled; and the folds."""
    numbers = cohort.images.get("fold", np.zeros(len(cohort.labels)))
    folds = pd.factorize(numbers, sort=True)[0][None]
    parts = parts_to_average(cohort.labels, cohort.groups, folds, False)
    return replace(scored, parts=parts), folds
