"""Images that a model cannot speak of: grey or altered ones, and those far outside its training.

Archives of dermoscopy differ from each other more, in most columns, than a landscape differs from
them. So distance alone finds only the wildest images. The rest show in a few signs, such as hard
edges or colours that skin lacks, which `python -m training.signs` writes to signs.csv.
"""

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from gpufeat.cohort.alterations import BLACKENED, SWAPPED, is_altered, log_odds
from gpufeat.settings import Settings

NO_LESION = "no lesion was found"
GREY = "it has no colour, and the model was trained on colour images"
FAR = "it is far outside the training images, and may not be dermoscopy"
BGR = "its red and blue seem to be swapped, as in OpenCV's BGR arrays; gpufeat needs RGB"
BLACK_SKIN = "the skin around the lesion seems to be painted black, and the model needs to see it"

STEPS = 6  # a sign's unit is this part of its usual range

_USUAL = 20, 80  # no sign counts between these percentiles of the training images
_WILD_SHARE = 0.3  # of the columns, each beyond the training range by more than its width
_COLOURFUL = "color_raw_sd_a", "color_raw_sd_b"


def refusals(
    features: pd.DataFrame,
    table: pd.DataFrame,
    quantiles: np.ndarray,
    settings: Settings,
    knows_grey: bool,
) -> np.ndarray:
    """For each row, why it gets no score, or an empty text. `features` are the model's own
    columns, and `table` has all that is known of the same rows. `quantiles` has a row for each
    of those columns, with its 0th, 5th, ... 100th percentile in training, or NaN."""
    training = pd.DataFrame(quantiles[: features.shape[1]].T, range(0, 101, 5), features.columns)
    usual = training.loc[[50]]
    reasons = np.full(len(features), "", object)
    reasons[_is_wild(features, training) | (_strangeness(features, training, settings) > 1)] = FAR
    reasons[is_altered(BLACKENED, table, usual, settings)] = BLACK_SKIN
    reasons[(grey := is_grey(features)) & (not knows_grey)] = GREY
    reasons[has_no_lesion(table)] = NO_LESION
    reasons[is_altered(SWAPPED, table, usual, settings) & ~grey] = BGR  # it can hide a lesion
    return reasons


def archive_refusals(table: pd.DataFrame, settings: Settings) -> np.ndarray:
    """The same with no model at hand, as if one knew ordinary dermoscopy. It passes a row without
    a lesion, and a check whose columns the table lacks refuses nothing."""
    needed = {*signs()["column"], *signs()["less"], *_COLOURFUL}
    features = table[[name for name in table if name in needed or re.search("_[rb]_", name)]]
    unknown = np.full((features.shape[1], 21), np.nan)
    reasons = refusals(features, table, unknown, settings, knows_grey=False)
    return np.where(reasons == NO_LESION, "", reasons)


def can_tell(columns: Iterable[str], settings: Settings) -> bool:
    """Whether a table has the columns for the checks of colour: grey and BGR images."""
    row = pd.DataFrame(1.0, [0], list(columns))
    return bool(np.isfinite(log_odds(SWAPPED, row, settings)[1][0]))


def has_no_lesion(table: pd.DataFrame) -> np.ndarray:
    return np.asarray(table.reindex(columns=["qc_no_lesion"]).to_numpy(float)[:, 0] == 1)


def as_the_model_needs(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Drop the checks on the outline if a model of these settings measures no lesion."""
    from gpufeat.features import needs_lesions

    return table if needs_lesions(settings) else table.drop(columns=["qc_no_lesion", "qc_doubt"])


def is_grey(features: pd.DataFrame) -> np.ndarray:
    """Whether each row's red and blue columns are equal, where it has any that could tell."""
    twins = [(name, name.replace("_r_", "_b_")) for name in features if "_r_" in name]
    gaps = [features[red] - features[blue] for red, blue in twins if blue in features]
    gaps += [features[name] for name in _COLOURFUL if name in features]
    sizes = np.abs(np.reshape(gaps, (len(gaps), len(features))))
    return np.asarray((sizes == 0).any(axis=0) & ~(sizes > 0).any(axis=0))


def _strangeness(features: pd.DataFrame, training: pd.DataFrame, settings: Settings) -> np.ndarray:
    """The weighted sum of the signs, which is over 1 for an image that may not be dermoscopy.

    Each sign counts only beyond what is usual in dermoscopy and in training.
    """
    own, names = signs(), list(features)
    own = own[(own["recipe"] == settings.recipe) & own["column"].isin(names)]
    own = own[own["less"].isin([*names, ""])]
    side, start, step, weight = own[["side", "start", "step", "weight"]].to_numpy(float).T
    low, high, middle = sign_values(training.loc[[*_USUAL, 50]], own)
    # Of a difference, the quantiles tell only the middle.
    reach = np.where(own["less"] == "", np.where(side > 0, high, -low), side * middle + 2 * step)
    own = own.assign(
        start=side * np.fmax(side * start, reach), step=np.fmax(step, (high - low) / STEPS)
    )
    # Dermoscopy's own limits hold at the default settings. At others they need the training's.
    default = (settings.size, settings.clean) == (Settings.size, Settings.clean)
    return np.asarray(excess(features, own) @ (weight * (default | np.isfinite(middle))))


def sign_values(features: pd.DataFrame, own: pd.DataFrame) -> np.ndarray:
    """(rows, signs): each sign's column, less its second column if it has one."""
    less = features.reindex(columns=own["less"], fill_value=0.0)
    return np.asarray(features[own["column"]].to_numpy(float) - less.to_numpy(float))


def excess(features: pd.DataFrame, own: pd.DataFrame) -> np.ndarray:
    """(rows, signs): the logarithm of 1 + the steps by which each sign passes its start."""
    side, start, step = own[["side", "start", "step"]].to_numpy(float).T
    steps = side * (sign_values(features, own) - start) / step
    return np.asarray(np.log1p(np.nan_to_num(steps).clip(0)))


def _is_wild(features: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    least, greatest = training.loc[[0, 100]].to_numpy()
    width, values = greatest - least, features.to_numpy(float)
    wild = ((values < least - width) | (values > greatest + width)) & (width > 0)
    return np.asarray(wild.sum(axis=1) > max(_WILD_SHARE * (width > 0).sum(), 2))


@cache
def signs() -> pd.DataFrame:
    with files("gpufeat.cohort").joinpath("signs.csv").open() as file:
        return pd.read_csv(file, keep_default_na=False)
