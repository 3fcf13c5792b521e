"""Fits gpufeat/cohort/signs.csv, which tells dermoscopy from other pictures.

python -m training.signs -o DIR --ham IMAGES --derm7pt LIST --isic IMAGES --acral IMAGES
                         --photographs FOLDER

The photographs must be others than those that `bench.outliers` tests.
"""

from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from gpufeat.cohort import refusals
from gpufeat.features import column_roles
from gpufeat.settings import STRUCTURE_FAMILIES, Settings
from training.refusal_tables import HOMES, Tables, parser_of, tables_of, with_lesion

USUAL = 0.1, 0.9  # the quantiles of dermoscopy from which a sign counts
# Sizes in pixels follow the camera, and the models of format 1 know no structures.
NO_SIGNS = rf".*_(size|area|m..or_axis|diameter)$|({'|'.join(STRUCTURE_FAMILIES)})_"
REFUSED, PENALTY, WEIGHT_OF_OTHERS = 0.005, 0.4, 5
HUES = [
    (f"variegation_{one}_{measure}", f"variegation_{other}_{measure}")
    for one, other in ("rg", "rb", "gb")
    for measure in ("mean", "sd", "cv")
]


def fit_signs(tables: Tables, recipe: str) -> pd.DataFrame:
    """A sparse logistic regression with no negative weight: a missing column refuses no image."""
    names = pd.Series(column_roles(Settings.of(recipe))["feature"])
    kept = names[~names.str.match(NO_SIGNS)]
    pairs = [(name, "") for name in kept] + [pair for pair in HUES if pair[0] in set(names)]
    homes = [with_lesion(tables(name)) for name in HOMES]
    others = with_lesion(pd.concat([tables("photographs"), tables("drawn")]))
    signs = pd.DataFrame(pairs, columns=["column", "less"])
    values = refusals.sign_values(pd.concat(homes), signs)
    low, high = np.nanquantile(values, USUAL, axis=0)
    step = (high - low) / refusals.STEPS
    sides = [signs.assign(side=side, start=at, step=step) for side, at in ((-1, low), (1, high))]
    signs = pd.concat(sides).query("step > 0").assign(recipe=recipe)
    excess, penalty = partial(refusals.excess, own=signs), PENALTY * np.sqrt(len(signs))
    rows = excess(pd.concat([*homes, others]))
    other = np.arange(len(rows)) >= len(rows) - len(others)
    counts = np.where(other, WEIGHT_OF_OTHERS, 1)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds, weights = rows @ line[1:] + line[0], line[1:]
        errors, cost = counts * (expit(odds) - other), penalty * (weights + weights**2).sum()
        slopes = np.r_[errors.sum(), errors @ rows + penalty * (1 + 2 * weights)]
        return counts @ (np.logaddexp(0, odds) - other * odds) + cost, slopes

    bounds = [(None, None)] + [(0, None)] * len(signs)
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[1:]
    weights[weights < 0.02] = 0
    limit = max(np.quantile(excess(home) @ weights, 1 - REFUSED) for home in homes)
    return signs.assign(weight=weights / limit).query("weight > 0")


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--photographs", type=Path, required=True, metavar="FOLDER")
    tables = tables_of(parser.parse_args())
    signs = pd.concat(fit_signs(own, recipe) for recipe, own in tables.items())
    signs.to_csv(str(files("gpufeat.cohort") / "signs.csv"), index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
