"""The reasons for one score: the aspects of a lesion, and the measurements that moved each."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpufeat.inspection import explanation_terms as terms
from gpufeat.inspection.explanation_terms import ASPECTS, Term, term_of
from gpufeat.learn.contributions import Explainer, families_of
from gpufeat.learn.population import share_below
from gpufeat.models.model import Model

SLIGHT = 0.1  # log odds under which an aspect is said to make little difference

_FOR_THE_CALL, _AGAINST_IT = 3, 1  # measurements that are listed under an aspect
_LEAST_EFFECT = 0.01
_LEAST_GAP = 0.1  # from the middle of the training lesions, as a share of them
_CUT_OFF = 0.1  # of the outline, on the photograph's edge


@dataclass(frozen=True)
class Measurement:
    """A set of twin columns, shown by the one that did most."""

    term: Term
    column: int
    is_high: bool  # what the words name is above the middle of the training lesions
    effect: float  # of all the twins, in log odds
    twins: int


@dataclass(frozen=True)
class Reason:
    name: str  # an aspect, or a further input such as `with_age`
    effect: float  # with the base, these add up to the log odds of the score
    columns: np.ndarray
    measurements: list[Measurement]


def is_cut_off(row: pd.Series) -> bool:
    """Whether the lesion runs off the photograph, or into its frame."""
    return bool(row.get("qc_edge", 0) > _CUT_OFF)


class Reasons:
    def __init__(self, model: Model) -> None:
        self._model, selected = model, model.predictor.selected
        self._terms = [term_of(name) for name in model.columns]
        of_image = np.isin(np.array(model.columns)[selected], model.features)
        aspects = np.array([self._terms[column].aspect for column in selected])
        groups = {name: of_image & (aspects == name) for name in ASPECTS}
        inputs = families_of(model.predictor, model.columns)
        groups |= {name: members for name, members in inputs.items() if not of_image[members].any()}
        groups = {name: members for name, members in groups.items() if members.any()}
        self._explainer = Explainer(model.predictor, model.columns, model.training, groups)

    def of(self, row: pd.Series, values: np.ndarray, asked: int, is_called: bool) -> list[Reason]:
        """The reasons for an image's score of the `asked` class. `values` is the predictor's input.

        Those that speak for the call come first, and the strongest of them first of all.
        """
        predictor, explainer = self._model.predictor, self._explainer
        scaled = predictor.scaled(values[None])[0]
        shares = explainer.of_families(scaled)[:, asked]
        effects = np.bincount(predictor.selected, explainer.of_columns(scaled)[:, asked])
        call, reasons = 1 if is_called else -1, []
        for (name, members), share in zip(explainer.families.items(), shares, strict=True):
            columns, listed = np.unique(predictor.selected[members]), []
            if name in ASPECTS and abs(share) >= SLIGHT:
                found = self._measurements(row, values, columns, effects, np.sign(share), asked)
                listed = found[: _FOR_THE_CALL if call * share > 0 else _AGAINST_IT]
            reasons.append(Reason(name, float(share), columns, listed))
        return sorted(reasons, key=lambda reason: -call * reason.effect)

    def _measurements(
        self,
        row: pd.Series,
        values: np.ndarray,
        columns: np.ndarray,
        effects: np.ndarray,
        direction: float,
        asked: int,
    ) -> list[Measurement]:
        """Those that moved the score in the `direction` of their aspect, the strongest first."""
        twins, found = defaultdict(list), []
        for column in columns:
            twins[self._terms[column].words].append(column)
        for own in twins.values():
            if direction * (effect := effects[own].sum()) < _LEAST_EFFECT:
                continue
            for column in sorted(own, key=lambda each: -direction * effects[each]):
                term, value = self._terms[column], values[column]
                side = term.sign * self._side_if_telling(value, column, direction, asked)
                if side and _is_visible(term, value, side > 0, row):
                    found.append(Measurement(term, column, side > 0, effect, len(own)))
                    break
        return sorted(found, key=lambda each: -direction * each.effect)

    def _side_if_telling(self, value: float, column: int, direction: float, asked: int) -> int:
        """1 for a high value and -1 for a low one. It is 0 for an ordinary value, and for one that
        is typical of the other class: a classifier may use that only to correct other columns."""
        training = self._model.training
        gap = share_below(value, training.quantiles[column]) - 0.5
        if not abs(gap) >= _LEAST_GAP:  # also if it is undefined
            return 0
        if len(training.by_class):
            each = training.by_class[:, column]
            # How far the asked class lies above the others: as a whole, and at this value.
            heights = np.c_[each[:, 1:-1].sum(axis=1), [-share_below(value, q) for q in each]]
            lead = heights[asked] - np.delete(heights, asked, 0).mean(axis=0)
            overall, here = direction * gap * lead
            if not (overall > 0 and here >= 0):
                return 0
        return 1 if gap > 0 else -1


def _is_visible(term: Term, value: float, is_high: bool, row: pd.Series) -> bool:
    """Whether the picture shows enough for a statement: no trace of a pattern counts as much of
    it, and a border that is out of view is not described."""
    if term.unit == "pixels" or (term.region in terms.NEED_THE_WHOLE_LESION and is_cut_off(row)):
        return False  # the twins of an area give it as a share
    if term.unit == "count":
        return value == 0 or value >= terms.LEAST_COUNT
    if term.unit and not is_high:
        return True
    if term.unit and term.amount(value) < terms.LEAST_SHARE:
        return False
    return not term.pattern or terms.is_found(term.pattern, row)
