"""Judging the scores of a model that was trained elsewhere, with and without leaked images."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.labels.vocabulary import names_a_diagnosis, usual_name
from gpufeat.cohort.loading import require_both_classes
from gpufeat.cohort.score_column import choose_score, class_in
from gpufeat.cohort.splits import LEAKED, Splits, only_stated, only_test, split_parts
from gpufeat.cohort.tables import Table as Source
from gpufeat.cohort.tables import as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.learn.method import checked_sensitivity
from gpufeat.learn.ranking import Ranking
from gpufeat.study.details import answers
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.graded import are_numbered_for_the_user
from gpufeat.study.metrics import LEAD_IN_WORDS, NO_CALL, Scored, are_probabilities, as_scored
from gpufeat.study.overlap import LeakCheck, leak_check
from gpufeat.study.pooling import parts_to_average
from gpufeat.wording import abridged, counted, listed

_ADVICE = "`gpufeat split` makes a test set that repeats no lesion."
NOT_CHECKED = "The scores were not checked for overlap with the model's training images."
_VALIDATION = "validation images, which chose the threshold"


def evaluate_scores(source: Source, cohort: Cohort, arguments: dict[str, Any]) -> Findings:
    column, threshold, aim = arguments["split"], arguments["threshold"], arguments["sensitivity"]
    require_both_classes(tested := _only_tested(cohort, column), _ADVICE)
    test = cohort.images["row"].isin(tested.images["row"]).to_numpy()
    validation = np.zeros_like(test)
    if aim is not None:
        aim = checked_sensitivity(aim, 0 if cohort.has_outcome else len(cohort.classes))
        validation = _validation_rows(cohort, column)
    cohort, scores = _read_scores(source, cohort, test, validation, arguments["score-column"])
    if aim:
        threshold = Ranking(cohort.labels[validation], scores[validation]).threshold(aim)
    threshold = _checked_threshold(threshold, cohort, scores[test])

    # The images that do not count take their scores with them, to left_out.csv.
    given = answers(_at_threshold(cohort, scores, threshold), cohort)
    given["predicted"] = given["predicted"].convert_dtypes()
    given = given[~np.isnan(scores.reshape(len(test), -1)).any(axis=1)]
    cohort = replace(cohort, images=cohort.images.assign(**given))
    cohort = _only_tested(cohort.dropping(validation, _VALIDATION), column)
    scored = _at_threshold(cohort, scores[test], threshold)
    with_leaks = Row.of("All test images", _in_folds(cohort, scored)[0])
    particulars: dict[str, Any] = {"threshold": threshold}
    if leaks := leak_check(cohort) if column else None:
        cohort, scored = cohort.without(leaks.leaked, LEAKED), scored[~leaks.leaked]
        require_both_classes(cohort, _ADVICE)
        check = {"checked": leaks.checked, "compared": leaks.compared, "ids": leaks.ids}
        repeats = len(leaks.ids) if leaks.checked else None
        particulars["with_repeats"] = {**with_leaks.to_dict(), **check, "repeats": repeats}
    scored, folds = _in_folds(cohort, scored)
    rows = [Row.of("Without leaks", scored), with_leaks] if leaks and leaks.ids else []
    return Findings(
        cohort=cohort,
        splits=Splits("evaluation of outside scores", folds, cohort.groups),
        scored=scored,
        arguments=arguments | {"sensitivity": aim, "threshold": None if aim else threshold},
        particulars=particulars,
        own_tables=[Table("leaks", "With and without repeated lesions", rows)],
        own_conclusions=_effect_of_leaks(rows[0], with_leaks, scored.lead) if rows else [],
        own_cautions=[*_cautions(leaks, scored), *_doubts_of_the_scale(cohort, scored)],
    )


def _effect_of_leaks(without: Row, with_leaks: Row, lead: str) -> list[str]:
    clean, whole = (row.figures[lead]["value"] for row in (without, with_leaks))
    leaked = counted(with_leaks.sizes["images"] - without.sizes["images"], "leaked image")
    if clean is None:
        return []
    change = f"by {whole - clean:+.3f}, from {clean:.3f} to {whole:.3f}"
    return [f"Counting the {leaked} would change the {LEAD_IN_WORDS[lead]} {change}."]


def _cautions(leaks: LeakCheck | None, scored: Scored) -> Iterator[str]:
    compared = leaks.compared if leaks else NOT_CHECKED
    if leaks and leaks.checked:
        yield f"{compared} If the model was trained or tuned on other images, those may leak too."
    else:
        yield (
            f"{compared} If the model has seen any of these lesions or patients, the figures are "
            "too high. To check, add its training images, and name their column with --split."
        )
    if scored.binary and not scored.has_calls:
        yield (
            "The scores are not between 0 and 1, so sensitivity, specificity and accuracy need "
            "--threshold or --sensitivity."
        )


def _doubts_of_the_scale(cohort: Cohort, scored: Scored) -> list[str]:
    """Scores of grades may count from another number than the labels. That is a caution where the
    labels state the numbers, and an error where the user cannot have known them."""
    if not (levels := cohort.target.get("levels")):
        return []
    scores, grades = scored.scores, np.array(list(levels.values()))
    step, shift = np.median(np.diff(grades)), scores.mean() - scored.labels.mean()
    inside = (scores > grades[0] - step) & (scores < grades[-1] + step)
    if inside.all() and abs(shift) <= step / 2:
        return []
    doubt = (
        f"The scores seem to be on another scale than the grades. They run from {scores.min():.3g} "
        f"to {scores.max():.3g}, and on average differ from the true grade by {shift:+.2f}."
    )
    if not are_numbered_for_the_user(levels):
        return [f"{doubt} If so, only the Spearman correlation is valid."]
    scale = listed(f"{name} is {value:g}" for name, value in levels.items())
    raise GpufeatError(
        f"{doubt} Here {scale}. Save the scores on that scale, or write your model's numbers in "
        f"the labels, and leave out any {option('--order')}."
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


def _read_scores(
    source: Source, cohort: Cohort, test: np.ndarray, validation: np.ndarray, chosen: str | None
) -> tuple[Cohort, np.ndarray]:
    """The cohort with this file among its inputs, and each image's score or class scores.

    The rows of `test` and `validation` must have them. Other rows may get NaN.
    """
    (given,) = as_list(source)
    name = given.name if isinstance(given, Path) else "The table of scores"
    cells = read_keyed(given, cohort.images, cohort.details)
    if cohort.multiclass:
        cohort, columns = _class_columns(cells, cohort, name)
    else:
        columns = [choose_score(cells[test].dropna(how="all"), cohort, name, chosen)]
    scores = np.column_stack([_numbers(cells[column], name) for column in columns])
    lacking, ids = np.isnan(scores).any(axis=1), cohort.images["id"]
    plain = cells[columns][lacking & (test | validation)].apply(pd.to_numeric, errors="coerce")
    if len(infinite := plain.index[np.isinf(plain.astype(float)).any(axis=1)]):
        raise GpufeatError(
            f"In {name}, the score of {abridged(ids[infinite], 3)} is infinite. Save "
            "probabilities, or limit the scores to a large number such as 1000."
        )
    for rows, kind in ((test, "images"), (validation, "validation images")):
        if len(missing := ids[lacking & rows]):
            raise GpufeatError(
                f"{name} has no score for {len(missing):,} of the {rows.sum():,} {kind}, such as "
                f"{abridged(missing, 3)}. Add theirs, or choose the images with "
                f"{option('--split')} or {option('--where')}."
            )
    if isinstance(given, Path):
        cohort = replace(cohort, files=[*cohort.files, given])
    return cohort, scores if cohort.multiclass else scores[:, 0]


def _checked_threshold(threshold: float | None, cohort: Cohort, scores: np.ndarray) -> float | None:
    """The given one, or else 0.5 for the probabilities of one class."""
    if threshold is None:
        binary = not (cohort.multiclass or cohort.has_outcome)
        return 0.5 if binary and are_probabilities(scores) else None
    if not np.isfinite(threshold := float(threshold)):
        raise GpufeatError(f"{option('--threshold')} must be a number; got {threshold}.")
    return threshold


def _at_threshold(cohort: Cohort, scores: np.ndarray, threshold: float | None) -> Scored:
    calls = scores.argmax(axis=1) if cohort.multiclass else np.full(len(scores), NO_CALL)
    if threshold is not None:
        calls = (scores >= threshold).astype(int)
    return as_scored(cohort, scores[None], calls[None])


def _numbers(column: pd.Series, name: str) -> pd.Series:
    if (numbers := as_numbers(column)) is None:
        texts = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
        raise GpufeatError(
            f"The column {column.name!r} of {name} must hold numbers, but it has "
            f"{abridged(map(repr, texts.unique()), 3)}. Correct those cells."
        )
    return numbers


def _class_columns(cells: pd.DataFrame, cohort: Cohort, name: str) -> tuple[Cohort, list[str]]:
    """The columns `score_<class>`, or else those whose headers name a class beside a word such as
    `prob`. A class that only the model knows joins the cohort's, so that its calls are errors."""
    named = {c: c.removeprefix("score ") for c in cells if c.startswith("score ")}
    wanted = list(map(usual_name, cohort.classes))
    named = named or {
        column: of
        for column in cells
        if usual_name(of := class_in(column)) in wanted or names_a_diagnosis(of)
    }
    by_class = {usual_name(of): column for column, of in named.items()}
    if len(by_class) < len(named) or not set(wanted) <= set(by_class):
        titles = abridged((f"score_{one}" for one in cohort.classes), 20)
        shown = abridged((column.replace(" ", "_") for column in cells), 20) or "none"
        raise GpufeatError(
            f"{name} needs one column of numbers for each class, called {titles}. It has: {shown}."
        )
    own = [by_class.pop(one) for one in wanted]
    if further := [named[column] for column in by_class.values()]:
        note = (
            f"{name} also scores {abridged(further, 20)}, which no image is of. An image whose top "
            "score is for such a class counts as an error."
        )
        cohort = replace(cohort, classes=[*cohort.classes, *further], notes=[*cohort.notes, note])
    return cohort, [*own, *by_class.values()]
