"""Why a predictor gave a score, in log odds. The classifier is a black box here."""

from collections.abc import Iterator

import numpy as np

from gpufeat.learn.decision_functions import Blend, DecisionFunction, OnColumns, Predictor
from gpufeat.learn.population import Population
from gpufeat.settings import FAMILY_NAMES

STAND_INS = 12  # each is used in one order of the families, and in its reverse

# Shares of the training images. Against the median alone, the usual absence of a structure could
# never be a reason.
_ORDINARY = [0.1, 0.5, 0.9]
_INPUTS_NAMED = 10  # a further source with more, such as an embedding, is one family

Families = dict[str, np.ndarray]  # for each, whether each of the selected columns is of it


def families_of(predictor: Predictor, columns: list[str]) -> Families:
    """Group the selected columns by family. A further input such as `with_age` is its own."""
    names = np.array([family_of(columns[place]) for place in predictor.selected], object)
    for source in _sources(predictor.scorer, 0):
        if len(set(names[source])) > _INPUTS_NAMED and names[source][0].startswith("with_"):
            names[source] = f"{names[source][0]} to {names[source][-1].removeprefix('with_')}"
    return {name: names == name for name in dict.fromkeys(names)}


def _sources(scorer: DecisionFunction, offset: int) -> Iterator[slice]:
    """The selected columns of each source, also within a model that this one started from."""
    for part in scorer.members if isinstance(scorer, Blend) else []:
        if isinstance(part, OnColumns):
            yield slice(offset + part.start, offset + part.stop)
            yield from _sources(part.member, offset + part.start)


def log_odds(predictor: Predictor, scaled: np.ndarray) -> np.ndarray:
    """(..., classes) from (..., selected columns): each class's log odds against the rest.

    An outcome has its predicted value in place of the second class's log odds.
    """
    margins = predictor.scorer(scaled.reshape(-1, scaled.shape[-1]))
    logits = predictor.slope * margins.astype(float) + predictor.intercept
    if logits.ndim == 1:
        odds = np.column_stack([-logits, logits])
    else:
        others = np.where(np.eye(logits.shape[1], dtype=bool), -np.inf, logits[:, None])
        odds = logits - np.logaddexp.reduce(others, axis=2)
    return odds.reshape(*scaled.shape[:-1], -1)


class Explainer:
    """Shapley values of the families, from a fixed sample of their orders.

    In each order a made-up image turns into the real one, a family at a time, and each family gets
    the change that it makes. The made-up images take every column evenly from the training
    quantiles. One image of medians would lie nearer to all of an SVM's centres than any real one,
    and so lend weight to noise.
    """

    def __init__(
        self,
        predictor: Predictor,
        columns: list[str],
        training: Population,
        families: Families | None = None,
    ) -> None:
        self.predictor, self.families = predictor, families or families_of(predictor, columns)
        draw, count = np.random.default_rng(0), len(self.families)
        shares = np.tile((np.arange(STAND_INS)[:, None] + 0.5) / STAND_INS, len(columns))
        stand_ins = predictor.scaled(training.at(draw.permuted(shares, axis=0)))
        turns = draw.permuted(np.tile(np.arange(count), (STAND_INS, 1)), axis=1)
        self._turns = np.vstack([turns, count - 1 - turns])  # (orders, families)
        self._stand_ins = np.vstack([stand_ins, stand_ins])[:, None]
        of_column = np.argmax(list(self.families.values()), axis=0)
        self._real = self._turns[:, None, of_column] < np.arange(1, count)[:, None]
        self._starts = log_odds(predictor, self._stand_ins)
        self._ordinary = predictor.scaled(training.at(np.c_[_ORDINARY]))
        self.base = self._starts.mean(axis=(0, 1))  # for each class

    def of_families(self, scaled: np.ndarray) -> np.ndarray:
        """(families, classes) of one row. With `base` they add up to its log odds."""
        between = np.where(self._real, scaled, self._stand_ins).reshape(-1, len(scaled))
        odds = log_odds(self.predictor, np.vstack([scaled, between]))
        steps = odds[1:].reshape(*self._real.shape[:2], odds.shape[1])
        ends = np.broadcast_to(odds[0], self._starts.shape)
        changes = np.diff(np.hstack([self._starts, steps, ends]), axis=1)
        return np.asarray(np.take_along_axis(changes, self._turns[..., None], 1).mean(axis=0))

    def of_columns(self, scaled: np.ndarray) -> np.ndarray:
        """(selected columns, classes): what a row's log odds lose with each at ordinary values."""
        changed = np.array(
            [one_by_one(self.predictor, scaled, others) for others in self._ordinary]
        )
        odds = log_odds(self.predictor, changed).mean(axis=0)
        return np.asarray(log_odds(self.predictor, scaled) - odds)


def one_by_one(predictor: Predictor, row: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A copy of the scaled row for each selected column, in which that one has the other value.

    A column that is selected twice changes in both places, and only in its first copy.
    """
    same = np.equal.outer(predictor.selected, predictor.selected)
    return np.where(same & ~np.tril(same, -1).any(axis=1, keepdims=True), others, row)


def family_of(column: str) -> str:
    known = (name for name in FAMILY_NAMES if column.startswith(f"{name}_"))
    return next(known, column.partition("=")[0])
