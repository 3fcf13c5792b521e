"""Dermoscopy that was altered on its way: red and blue were swapped, or the skin painted black.

Each has a few logistic regressions in alterations.csv, which `python -m training.alterations`
writes. A row is judged by the first of them whose columns it has.
"""

from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from gpufeat.settings import FAMILY_NAMES, Settings

SWAPPED, BLACKENED = "swapped", "blackened"
INTERCEPT, LIMIT = "intercept", "limit"  # rows of a rule that name no column
LEAST_FRAME = 0.08  # black skin is taken for a frame, so an image with less has none

_LEAST_SET, _MOST = 10, 0.75
_TELLING_FAMILIES = {"variegation", "color", "bands"}


def with_telling_families(settings: Settings) -> Settings:
    """Add the families that the checks read. They change no value of the others."""
    wanted = _TELLING_FAMILIES.union(settings.families)
    return replace(settings, families=tuple(name for name in FAMILY_NAMES if name in wanted))


def is_altered(
    how: str, table: pd.DataFrame, usual: pd.DataFrame, settings: Settings
) -> np.ndarray:
    """For each row, whether it was altered in this way.

    `usual` is one row of training medians. A model of altered images accepts more of them.
    """
    odds, limits = log_odds(how, table, settings)
    if how == SWAPPED and _is_swapped_set(odds, limits):
        limits = -limits  # a program that swaps one image's channels swaps them all
    return np.asarray((odds > limits) & ~(log_odds(how, usual, settings)[0] > 0))


def _is_swapped_set(odds: np.ndarray, limits: np.ndarray) -> bool:
    """Whether most images pass their limit, or nearly all of a larger set lean towards it."""
    judged = np.isfinite(odds).sum()
    leaning = judged >= _LEAST_SET and (odds > 0).sum() >= _MOST * judged
    return bool(leaning or (odds > limits).sum() > judged / 2)


def log_odds(how: str, table: pd.DataFrame, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Each row's log odds, and the limit that they must pass. NaN where no rule can tell."""
    odds, limits = np.full((2, len(table)), np.nan)
    if how == BLACKENED and (settings.size, settings.clean) != (Settings.size, Settings.clean):
        return odds, limits  # the detail at other settings would pass for a painted edge
    for weights in rules(how, settings.recipe):
        slopes, open_rows = weights.drop([INTERCEPT, LIMIT]), np.isnan(odds)
        found = terms(table, list(slopes.index)) @ slopes.to_numpy() + weights[INTERCEPT]
        odds[open_rows], limits[open_rows] = found[open_rows], weights[LIMIT]
    if how == BLACKENED and "qc_frame" in table:
        odds[table["qc_frame"].to_numpy(float) < LEAST_FRAME] = -np.inf
    return odds, limits


def terms(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """(rows, names). A name with `_rb_` is how far its red column exceeds its blue, as a share."""

    def columns(channel: str) -> np.ndarray:
        own = [name.replace("_rb_", f"_{channel}_") for name in names]
        return np.asarray(table.reindex(columns=own).to_numpy(float))

    red, blue = columns("r"), columns("b")
    excess = (red - blue) / np.maximum(abs(red) + abs(blue), 1e-9)
    return np.where(["_rb_" in name for name in names], excess, red)


@cache
def rules(how: str, recipe: str) -> list[pd.Series]:
    with files("gpufeat.cohort").joinpath("alterations.csv").open() as file:
        stored = pd.read_csv(file, index_col="term")
    own = stored[(stored["alteration"] == how) & (stored["recipe"] == recipe)]
    return [rule["weight"] for _, rule in own.groupby("rule")]
