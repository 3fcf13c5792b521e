"""The dermoscopic structures that a card may name, because the whole row of an image speaks for it.

A structure's own map is too often wrong. `python -m training.structures` fits a sparse logistic
regression for each to the experts' marks in Derm7pt's training and validation parts.
"""

from functools import cache
from importlib.resources import files

import pandas as pd

from gpufeat.inspection.explanation_terms import is_found
from gpufeat.settings import Settings

# By the pattern whose map must also show something.
NAMES = {
    "network": "a pigment network",
    "dots": "dots or globules",
    "streaks": "streaks",
    "blotches": "blotches",
    "veil": "a blue-white veil",
}
_LEAST_SIDE = 500  # pixels


def named_structures(row: pd.Series, settings: Settings) -> list[str]:
    """Keys of `NAMES`. There are none with other settings or fewer columns than the default, nor
    for a small photograph, whose enlargement is so smooth that it would seem to have blotches."""
    fitted, stored = Settings.of(), _regressions()
    shaping = "recipe", "size", "clean", "segmenter"
    if any(getattr(settings, name) != getattr(fitted, name) for name in shaping):
        return []
    if not stored["column"].isin(row.index).all() or max(row["width"], row["height"]) < _LEAST_SIDE:
        return []
    values = row[stored["column"]].to_numpy(float).clip(stored["low"], stored["high"])
    terms = stored["weight"] * (values - stored["mean"]).fillna(0)
    margins = terms.groupby(stored["structure"]).sum() - stored.groupby("structure")["limit"].max()
    return [name for name in NAMES if margins[name] >= 0 and is_found(name, row)]


@cache
def _regressions() -> pd.DataFrame:
    with files("gpufeat.inspection").joinpath("named_structures.csv").open() as file:
        return pd.read_csv(file)
