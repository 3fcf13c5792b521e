"""Fits gpufeat/inspection/named_structures.csv on Derm7pt's training and validation parts.

python -m training.structures TABLE RELEASE           fit, with a table of the default settings
python -m training.structures TABLE RELEASE --score   count the agreement on the test part

Fitting needs scikit-learn 1.8 or later.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from gpufeat.features import column_roles
from gpufeat.inspection.named_structures import named_structures
from gpufeat.io.tables import read_table
from gpufeat.settings import Settings

MARKS = {  # columns of meta.csv, in which all but "absent" counts
    "network": "pigment_network",
    "dots": "dots_and_globules",
    "streaks": "streaks",
    "blotches": "pigmentation",
    "veil": "blue_whitish_veil",
}
INVERSE_PENALTY = 0.07  # which leaves about 35 columns
LEAST_PROBABILITY = 0.8
LEAST_EVIDENCE = 1  # log odds above a structure's prevalence: most lesions have dots
CLIPPED = 0.02  # of each column's values, at either end


def fit(features: pd.DataFrame, present: pd.Series) -> pd.DataFrame:
    low, high = features.quantile(CLIPPED), features.quantile(1 - CLIPPED)
    clipped = features.clip(low, high, axis=1)
    mean, sd = clipped.mean(), clipped.std()
    line = LogisticRegression(C=INVERSE_PENALTY, l1_ratio=1, solver="liblinear", random_state=0)
    line.fit(((clipped - mean) / sd).fillna(0), present)
    least = max(logit(LEAST_PROBABILITY), logit(present.mean()) + LEAST_EVIDENCE)
    terms = {"low": low, "high": high, "mean": mean, "weight": line.coef_[0] / sd}
    return pd.DataFrame(terms).assign(limit=least - line.intercept_[0])[line.coef_[0] != 0]


def score(table: pd.DataFrame, meta: pd.DataFrame) -> None:
    named = table.apply(named_structures, axis=1, settings=Settings.of())
    said = named.explode().dropna()
    agreed = pd.Series([meta.at[i, MARKS[name]] != "absent" for i, name in said.items()], said)
    print(agreed.groupby(level=0).agg(statements="size", agreed="sum"))
    print(f"The experts agree with {agreed.sum()} of {len(agreed)} statements.")
    has_one = named[meta["diagnosis"].str.startswith("melanoma")].map(bool)
    print(f"{has_one.sum()} of {len(has_one)} melanomas are given a structure.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("--score", action="store_true")
    options = parser.parse_args()
    meta = pd.read_csv(options.release / "meta" / "meta.csv")
    is_test = meta.index.isin(pd.read_csv(options.release / "meta" / "test_indexes.csv")["indexes"])
    meta = meta.set_axis([Path(name).stem.lower() for name in meta["derm"]])
    meta, table = meta[is_test == options.score], read_table(options.table)
    table = table.set_axis(table["id"].str.lower()).loc[meta.index]
    if options.score:
        score(table, meta)
        return
    features = table[column_roles(Settings.of())["feature"]]
    fitted = {name: fit(features, meta[mark] != "absent") for name, mark in MARKS.items()}
    path = files("gpufeat.inspection") / "named_structures.csv"
    pd.concat(fitted, names=["structure", "column"]).to_csv(str(path), float_format="%.5g")


if __name__ == "__main__":
    main()
