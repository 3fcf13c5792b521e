"""The reasons for one score: the aspects of a lesion, and the measurements that moved each."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gpufeat.inspection.explanation_terms import ASPECTS, term_of
from gpufeat.learn.contributions import Explainer, families_of
from gpufeat.learn.population import share_below
from gpufeat.models.model import Model

SLIGHT = 0.1  # log odds under which an aspect is said to make little difference

_FOR_THE_CALL, _AGAINST_IT = 3, 1  # measurements that are listed under an aspect
_LEAST_EFFECT = 0.01
_LEAST_GAP = 0.1  # from the middle of the training lesions, as a share of them


@dataclass(frozen=True)
class Measurement:
    """A set of twin columns, shown by the one that did most."""

    words: str
    column: int
    sign: int  # as in `Term`
    is_high: bool  # what the words name is above the middle of the training lesions
    effect: float  # of all the twins, in log odds
    twins: int


@dataclass(frozen=True)
class Reason:
    name: str  # an aspect, or a further input such as `with_age`
    effect: float  # with the base, these add up to the log odds of the score
    columns: np.ndarray
    measurements: list[Measurement]


class Reasons:
    def __init__(self, model: Model) -> None:
        self._model, selected = model, model.predictor.selected
        of_image = selected < len(model.features)
        aspects = np.array([term_of(model.columns[column]).aspect for column in selected])
        groups = {name: of_image & (aspects == name) for name in ASPECTS}
        inputs = families_of(model.predictor, model.columns)
        groups |= {name: members for name, members in inputs.items() if not of_image[members].any()}
        groups = {name: members for name, members in groups.items() if members.any()}
        self._explainer = Explainer(model.predictor, model.columns, model.training, groups)

    def of(self, values: np.ndarray, asked: int, is_called: bool) -> list[Reason]:
        """Those that speak for the call come first, and the strongest of them first of all."""
        predictor, explainer = self._model.predictor, self._explainer
        scaled = predictor.scaled(values[None])[0]
        shares, effects = explainer.of_families(scaled), explainer.of_columns(scaled)[:, asked]
        way, reasons = 1 if is_called else -1, []
        for (name, members), share in zip(
            explainer.families.items(), shares[:, asked], strict=True
        ):
            columns, listed = predictor.selected[members], []
            if name in ASPECTS and abs(share) >= SLIGHT:
                found = self._measurements(values, columns, effects[members], np.sign(share), asked)
                listed = found[: _FOR_THE_CALL if way * share > 0 else _AGAINST_IT]
            reasons.append(Reason(name, float(share), columns, listed))
        return sorted(reasons, key=lambda reason: -way * reason.effect)

    def _measurements(
        self, values: np.ndarray, columns: np.ndarray, effects: np.ndarray, way: float, asked: int
    ) -> list[Measurement]:
        """Those that moved the score the same `way` as their aspect, the strongest first."""
        model, found = self._model, []
        twins: dict[str, dict[int, float]] = defaultdict(dict)
        for column, effect in zip(columns, effects, strict=True):
            twins[term_of(model.columns[column]).words][column] = effect
        for words, own in twins.items():
            telling = [c for c in own if self._side_if_telling(values[c], c, way, asked)]
            if telling and way * (effect := sum(own.values())) >= _LEAST_EFFECT:
                column = max(telling, key=lambda each: way * own[each])
                sign = term_of(model.columns[column]).sign
                is_high = sign * self._side_if_telling(values[column], column, way, asked) > 0
                found.append(Measurement(words, column, sign, is_high, effect, len(own)))
        return sorted(found, key=lambda each: -way * each.effect)

    def _side_if_telling(self, value: float, column: int, way: float, asked: int) -> int:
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
            overall, here = way * gap * (heights[asked] - np.delete(heights, asked, 0).mean(axis=0))
            if not (overall > 0 and here >= 0):
                return 0
        return 1 if gap > 0 else -1
