"""What a study's predictors rely on, measured on a few images that they were not fitted to."""

from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from gpufeat.learn.contributions import families_of, log_odds, one_by_one
from gpufeat.learn.decision_functions import Predictor

_ROWS, _ROWS_SWEPT = 250, 16  # over all folds; each swept row is scored twice for every column
_SWEEP = 0.1, 0.9
_FEATURES_KEPT = 15


class Importances(NamedTuple):
    families: dict[str, float]  # the mean change in log odds, when swapped for another image's
    effects: np.ndarray  # (columns, classes): the rise in log odds over a column's sweep


FeatureEffect = TypedDict("FeatureEffect", {"name": str, "class": str, "effect": float})


class MeanImportances(TypedDict):
    families: dict[str, float]
    features: list[FeatureEffect]


def importances(
    predictor: Predictor, columns: list[str], values: np.ndarray, folds: int = 1
) -> Importances:
    rows = np.random.default_rng(0).permutation(len(values))[: max(_ROWS // folds, 10)]
    scaled = predictor.scaled(values[rows]).astype(np.float32)  # twice as fast, and exact enough
    own, next_ones = log_odds(predictor, scaled), np.roll(scaled, 1, axis=0)
    families = {
        name: float(abs(log_odds(predictor, np.where(members, next_ones, scaled)) - own).mean())
        for name, members in families_of(predictor, columns).items()
    }
    swept = scaled[: max(_ROWS_SWEPT // folds, 1)]
    low, high = (
        np.mean([log_odds(predictor, one_by_one(predictor, row, end)) for row in swept], axis=0)
        for end in np.quantile(scaled, _SWEEP, axis=0, method="nearest")
    )
    effects = np.zeros((len(columns), own.shape[1]))
    np.add.at(effects, predictor.selected, high - low)
    return Importances(families, effects)


def mean_importances(
    folds: list[Importances], columns: list[str], classes: list[str]
) -> MeanImportances:
    """For metrics.json, the greatest first. A feature has the class that it moves most."""
    families = pd.DataFrame([fold.families for fold in folds]).fillna(0).mean()
    effects = np.mean([fold.effects for fold in folds], axis=0)
    moved = abs(effects).argmax(axis=1) if len(classes) > 2 else np.ones(len(effects), int)
    own = effects[np.arange(len(effects)), moved]
    return {
        "families": families.sort_values(ascending=False).round(6).to_dict(),
        "features": [
            {"name": columns[n], "class": classes[moved[n]], "effect": round(float(own[n]), 6)}
            for n in np.argsort(-abs(own), kind="stable")[:_FEATURES_KEPT]
            if own[n]
        ],
    }
