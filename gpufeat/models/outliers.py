"""Images that a model cannot speak of: grey or altered ones, and those far outside its training.

Archives of dermoscopy differ from each other more, in most columns, than a landscape differs from
them. So distance alone finds only the wildest images. The rest show in a few signs, such as hard
edges or colours that skin lacks, which `python -m training.signs` writes to signs.csv.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from gpufeat.learn.population import Population
from gpufeat.models.alterations import BLACKENED, SWAPPED, is_altered
from gpufeat.settings import Settings

NO_LESION = "no lesion was found"
GREY = "it has no colour, and the model was trained on colour images"
FAR = "it is far outside the training images, and may not be dermoscopy"
BGR = "its red and blue seem to be swapped, as in OpenCV's BGR arrays; gpufeat needs RGB"
BLACK_SKIN = "the skin around the lesion seems to be painted black, and the model needs to see it"

STEPS = 6  # a sign's unit is this part of its usual range

_USUAL = 0.2, 0.8  # no sign counts between these quantiles of the training images
_WILD_SHARE = 0.3  # of the columns, each beyond the training range by more than its width
_COLOURFUL = "color_raw_sd_a", "color_raw_sd_b"


def refusals(
    features: pd.DataFrame,
    table: pd.DataFrame,
    training: Population,
    settings: Settings,
    knows_grey: bool,
) -> np.ndarray:
    """For each row, why it gets no score, or an empty text. `features` are the model's own
    columns, and `table` has all that is known of the same rows."""
    medians = training.at(np.array(0.5))[:, : features.shape[1]]
    usual = pd.DataFrame(medians, columns=features.columns)
    reasons = np.full(len(features), "", object)
    reasons[is_far(features, training, settings)] = FAR
    reasons[is_altered(BLACKENED, table, usual, settings)] = BLACK_SKIN
    reasons[(grey := is_grey(features)) & (not knows_grey)] = GREY
    reasons[has_no_lesion(table)] = NO_LESION
    reasons[is_altered(SWAPPED, table, usual, settings) & ~grey] = BGR  # it can hide a lesion
    return reasons


def has_no_lesion(table: pd.DataFrame) -> np.ndarray:
    return np.asarray(table.reindex(columns=["qc_no_lesion"]).to_numpy(float)[:, 0] == 1)


def as_the_model_needs(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A table that has families which a model of these settings lacks. If the model measures no
    lesion, it does not matter to it whether one was found."""
    from gpufeat.features import needs_lesions

    return table if needs_lesions(settings) else table.drop(columns=["qc_no_lesion", "qc_doubt"])


def is_grey(features: pd.DataFrame) -> np.ndarray:
    """Whether each row's red and blue columns are equal, where it has any that could tell."""
    twins = [(name, name.replace("_r_", "_b_")) for name in features if "_r_" in name]
    gaps = [features[red] - features[blue] for red, blue in twins if blue in features]
    gaps += [features[name] for name in _COLOURFUL if name in features]
    sizes = np.abs(np.reshape(gaps, (len(gaps), len(features))))
    return np.asarray((sizes == 0).any(axis=0) & ~(sizes > 0).any(axis=0))


def is_far(features: pd.DataFrame, training: Population, settings: Settings) -> np.ndarray:
    """`features` are the first of the population's columns."""
    return _is_wild(features, training) | (strangeness(features, training, settings) > 1)


def strangeness(features: pd.DataFrame, training: Population, settings: Settings) -> np.ndarray:
    """The signs' sum. Each counts only beyond what is usual in dermoscopy and in training."""
    own, names = signs(), list(features)
    own = own[(own["recipe"] == settings.recipe) & own["column"].isin(names)]
    own = own[own["less"].isin([*names, ""])]
    side, start, step, weight = own[["side", "start", "step", "weight"]].to_numpy(float).T
    usual = pd.DataFrame(training.at(np.c_[[*_USUAL, 0.5]])[:, : len(names)], columns=names)
    low, high, middle = sign_values(usual, own)
    # Of a difference, the quantiles tell only the middle.
    reach = np.where(own["less"] == "", np.where(side > 0, high, -low), side * middle + 2 * step)
    own = own.assign(
        start=side * np.fmax(side * start, reach), step=np.fmax(step, (high - low) / STEPS)
    )
    # Dermoscopy's own limits hold at the default settings. At others they need the training's.
    default = (settings.size, settings.clean) == (Settings.size, Settings.clean)
    return np.asarray(excess(features, own) @ (weight * (default | np.isfinite(middle))))


def sign_values(features: pd.DataFrame, own: pd.DataFrame) -> np.ndarray:
    """(rows, signs): a column, or what it exceeds another by."""
    less = features.reindex(columns=own["less"], fill_value=0.0)
    return np.asarray(features[own["column"]].to_numpy(float) - less.to_numpy(float))


def excess(features: pd.DataFrame, own: pd.DataFrame) -> np.ndarray:
    side, start, step = own[["side", "start", "step"]].to_numpy(float).T
    steps = side * (sign_values(features, own) - start) / step
    return np.asarray(np.log1p(np.nan_to_num(steps).clip(0)))


def _is_wild(features: pd.DataFrame, training: Population) -> np.ndarray:
    least, greatest = training.quantiles[: features.shape[1], [0, -1]].T
    width, values = greatest - least, features.to_numpy(float)
    wild = ((values < least - width) | (values > greatest + width)) & (width > 0)
    return np.asarray(wild.sum(axis=1) > max(_WILD_SHARE * (width > 0).sum(), 2))


@cache
def signs() -> pd.DataFrame:
    with files("gpufeat.models").joinpath("signs.csv").open() as file:
        return pd.read_csv(file, keep_default_na=False)
