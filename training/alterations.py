"""Fits gpufeat.cohort.alterations.csv, which finds BGR images and skin that was painted black.

python -m training.alterations -o DIR --ham IMAGES --milk IMAGES --derm7pt LIST --acral IMAGES

The ISIC sample and PH2 take no part, and `bench.outliers` reports on them.
"""

from importlib.resources import files

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from gpufeat.cohort.alterations import BLACKENED, INTERCEPT, LEAST_FRAME, LIMIT, SWAPPED, terms
from training.refusal_tables import Tables, parser_of, tables_of

FITTED_ON = "ham", "milk", "derm7pt", "acral"
LOST = {SWAPPED: 0.008, BLACKENED: 0.003}  # of the archive that loses most
# Blue nevi reach log odds of 3.8 in Derm7pt's training and validation parts.
LEAST_LIMIT = {SWAPPED: 4.0, BLACKENED: 0.0}

_MOST_ROWS = 6000
_IN_LESION = ["variegation_rb_mean", "variegation_rb_cv"]
_PIGMENT = [
    *(f"bands_correlation_{each}" for each in ("4_lb", "8_lb", "4_ab", "16_ab")),
    *(f"color_raw_correlation_{pair}" for pair in ("lb", "ab")),
]
_IN_IMAGE = [f"glcm_rb_0_{each}" for each in ("contrast", "correlation", "energy", "homogeneity")]
_FRAME = ["qc_frame", "qc_edge", "qc_lesion", "qc_blur"]
_SKIN = ["color_skin_mean_l", "color_step_5_l", "bands_skin_2_l", "bands_skin_16_l"]
_LESION = ["variegation_r_mean", "variegation_r_cv", "lesion_glcm_contrast"]
_PLAIN = ["ks_d12", "ks_slope", "percolation_below", "sfta_4_mean", "sfta_1_dimension"]

# The best rule first. Images get its columns, and a table or a model may have fewer.
RULES = {
    (SWAPPED, "full"): [_IN_LESION + _PIGMENT, _IN_LESION, _IN_IMAGE],
    (SWAPPED, "kruk2015"): [_IN_LESION + _PIGMENT, _IN_LESION, _IN_IMAGE],
    (SWAPPED, "jaworek2016"): [_IN_LESION + _PIGMENT, _IN_LESION],
    (BLACKENED, "full"): [
        _FRAME + _SKIN + _LESION + _PLAIN,
        _FRAME + _SKIN,
        _SKIN + _PLAIN,
        _PLAIN,
    ],
    (BLACKENED, "kruk2015"): [_FRAME + _SKIN + _PLAIN, _PLAIN],
    (BLACKENED, "jaworek2016"): [_FRAME + _SKIN + _LESION, _FRAME + _LESION, _LESION],
}


def fit_rule(how: str, names: list[str], sources: list[Tables]) -> pd.Series:
    def pooled(name: str) -> pd.DataFrame:
        return pd.concat([tables(name)[:_MOST_ROWS] for tables in sources])

    def judged(table: pd.DataFrame) -> np.ndarray:
        found = terms(
            table[table["qc_frame"] >= LEAST_FRAME] if "qc_frame" in names else table, names
        )
        return np.asarray(found[np.isfinite(found).all(axis=1)])

    unaltered = np.vstack([judged(pooled(archive)) for archive in FITTED_ON])
    altered = np.vstack([judged(pooled(f"{archive}_{how}")) for archive in FITTED_ON])
    rows = np.vstack([unaltered, altered])
    mean, sd = rows.mean(axis=0), rows.std(axis=0)
    line = LogisticRegression(class_weight="balanced", max_iter=1000)
    line.fit((rows - mean) / sd, np.arange(len(rows)) >= len(unaltered))
    slopes = line.coef_[0] / sd
    intercept = line.intercept_[0] - mean @ slopes
    limit = np.inf if names == _IN_IMAGE else LEAST_LIMIT[how]  # too weak but for a whole set
    for table in map(pooled, FITTED_ON):
        highest_first = np.sort(judged(table) @ slopes + intercept)[::-1]
        limit = highest_first[int(LOST[how] * len(table)) :].max(initial=limit)
    return pd.Series([*slopes, intercept, limit + 0.01], [*names, INTERCEPT, LIMIT])


def main() -> None:
    tables = tables_of(parser_of(__doc__).parse_args())
    fitted = {}
    for (how, recipe), rules in RULES.items():
        for number, names in enumerate(rules, 1):
            # The lesion's colours are alike in every recipe.
            is_shared = how == SWAPPED and names != _IN_IMAGE
            sources = list(tables.values()) if is_shared else [tables[recipe]]
            fitted[how, recipe, number] = fit_rule(how, names, sources)
    weights = pd.concat(fitted, names=["alteration", "recipe", "rule", "term"]).rename("weight")
    weights.to_csv(str(files("gpufeat.cohort") / "alterations.csv"), float_format="%.6g")


if __name__ == "__main__":
    main()
