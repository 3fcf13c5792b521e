"""Judging the scores of a model that was trained elsewhere, with and without leaked images."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.splits import LEAKED, Splits, only_stated, only_test, split_parts
from gpufeat.cohort.tables import Table as Source
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.method import checked_sensitivity
from gpufeat.learn.ranking import Ranking
from gpufeat.study.details import answers
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.metrics import Scored
from gpufeat.study.outside_scores import at_threshold, checked_threshold, read_scores
from gpufeat.study.overlap import LeakCheck, leak_check
from gpufeat.study.pooling import parts_to_average
from gpufeat.wording import counted

_ADVICE = "`gpufeat split` makes a test set that repeats no lesion."
_NOT_CHECKED = "The scores were not checked for overlap with the model's training images."
_VALIDATION = "validation images, which chose the threshold"


@dataclass(frozen=True, kw_only=True)
class ScoreFindings(Findings):
    threshold: float | None
    leaks: LeakCheck | None  # None without a split
    with_leaks: Row  # all test images

    @property
    def leaked(self) -> int:
        return self.cohort.left_out.get(LEAKED, 0)

    @property
    def compared(self) -> str:
        return self.leaks.compared if self.leaks else _NOT_CHECKED

    def particulars(self) -> dict[str, Any]:
        found: dict[str, Any] = {"threshold": self.threshold}
        if leaks := self.leaks:
            check = {"checked": leaks.checked, "compared": leaks.compared, "ids": leaks.ids}
            repeats = self.leaked if leaks.checked else None
            found["with_repeats"] = {**self.with_leaks.to_dict(), **check, "repeats": repeats}
        return found

    def tables(self) -> list[Table]:
        rows = [Row.of("Without leaks", self.scored), self.with_leaks] if self.leaked else []
        return [Table("leaks", "With and without repeated lesions", rows), *super().tables()]

    def conclusions(self) -> list[str]:
        clean, whole = (own[self.lead]["value"] for own in (self.figures, self.with_leaks.figures))
        if not self.leaked or clean is None:
            return super().conclusions()
        leak = (
            f"Counting the {counted(self.leaked, 'leaked image')} would change the "
            f"{self.lead_in_words} by {whole - clean:+.3f}, from {clean:.3f} to {whole:.3f}."
        )
        return [leak, *super().conclusions()]

    def cautions(self) -> list[str]:
        check = self.compared
        if self.leaks and self.leaks.checked:
            check += " If the model was trained or tuned on other images, those may leak too."
        else:
            check += (
                " If the model has seen any of these lesions or patients, the figures are too "
                "high. To check, add its training images, and name their column with --split."
            )
        lines = [*super().cautions(), check]
        if self.scored.binary and not self.scored.has_calls:
            lines.append(
                "The scores are not between 0 and 1, so sensitivity, specificity and accuracy need "
                "--threshold or --sensitivity."
            )
        return lines


def evaluate_scores(source: Source, cohort: Cohort, arguments: dict[str, Any]) -> ScoreFindings:
    column, threshold, aim = arguments["split"], arguments["threshold"], arguments["sensitivity"]
    require_both_classes(tested := _only_tested(cohort, column), _ADVICE)
    test = cohort.images["row"].isin(tested.images["row"]).to_numpy()
    validation = np.zeros_like(test)
    if aim is not None:
        aim = checked_sensitivity(aim, 0 if cohort.has_outcome else len(cohort.classes))
        validation = _validation_rows(cohort, column)
    cohort, scores = read_scores(source, cohort, test, validation, arguments["score-column"])
    if aim:
        threshold = Ranking(cohort.labels[validation], scores[validation]).threshold(aim)
    threshold = checked_threshold(threshold, cohort, scores[test])

    # The images that do not count take their scores with them, to left_out.csv.
    given = answers(at_threshold(cohort, scores, threshold), cohort)
    given["predicted"] = given["predicted"].convert_dtypes()
    given = given[~np.isnan(scores.reshape(len(test), -1)).any(axis=1)]
    cohort = replace(cohort, images=cohort.images.assign(**given))
    cohort = _only_tested(cohort.dropping(validation, _VALIDATION), column)
    scored = at_threshold(cohort, scores[test], threshold)
    with_leaks = Row.of("All test images", _in_folds(cohort, scored)[0])
    if leaks := leak_check(cohort) if column else None:
        cohort, scored = cohort.without(leaks.leaked, LEAKED), scored[~leaks.leaked]
        require_both_classes(cohort, _ADVICE)
    scored, folds = _in_folds(cohort, scored)
    return ScoreFindings(
        cohort=cohort,
        splits=Splits("evaluation of outside scores", folds, cohort.groups),
        scored=scored,
        arguments=arguments | {"sensitivity": aim, "threshold": None if aim else threshold},
        threshold=threshold,
        leaks=leaks,
        with_leaks=with_leaks,
    )


def _only_tested(cohort: Cohort, column: str | None) -> Cohort:
    if column and "fold" in cohort.images:
        return only_stated(cohort, column, "--split")
    return only_test(cohort, column) if column else cohort


def _validation_rows(cohort: Cohort, column: str | None) -> np.ndarray:
    if column and "fold" not in cohort.images and not cohort.multiclass:
        rows = (split_parts(cohort, column) == "valid").to_numpy()
        if len(set(cohort.labels[rows])) == 2:
            return rows
    raise GpufeatError(
        f"With {option('--scores')}, {option('--sensitivity')} chooses the threshold on validation "
        f"images, never on the test images. Give {option('--split')} a column that marks positive "
        f"and negative images for validation, or state the {option('--threshold')} yourself."
    )


def _in_folds(cohort: Cohort, scored: Scored) -> tuple[Scored, np.ndarray]:
    """The scores, to be averaged over their folds if those cannot be pooled; and the folds."""
    numbers = cohort.images.get("fold", np.zeros(len(cohort.labels)))
    folds = pd.factorize(numbers, sort=True)[0][None]
    parts = parts_to_average(cohort.labels, cohort.groups, folds, False)
    return replace(scored, parts=parts), folds
