"""A synthetic image keeps its values until `VALUES_VERSION` rises.

`python -m tests.test_stored_values` writes them again.
"""

from pathlib import Path

import pandas as pd
import pytest

import gpufeat
from gpufeat.settings import RECIPES, VALUES_VERSION

FOLDER = Path(__file__).parent / "stored_values"
STORED = FOLDER / f"values_{VALUES_VERSION}.csv"


def values_of(recipe):
    table = gpufeat.extract(FOLDER / "synthetic.png", recipe, size=0)
    return table.drop(columns=table.attrs["gpufeat"]["roles"]["identity"]).iloc[0]


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_values_are_those_of_their_version(recipe):
    stored = pd.read_csv(STORED, index_col=["recipe", "column"])["value"][recipe]
    row = values_of(recipe)
    assert row[stored.index].to_dict() == pytest.approx(stored.to_dict(), rel=1e-7, nan_ok=True)


def test_the_columns_of_version_1_keep_their_meaning():
    """Models that were trained on them go on scoring."""
    stored = pd.read_csv(FOLDER / "values_1.csv", index_col=["recipe", "column"])["value"]["full"]
    stored = stored[~stored.index.str.startswith("qc_")]
    now = values_of("full")[stored.index]
    assert ((now - stored).abs() <= 0.1 * stored.abs() + 0.01).mean() > 0.9


if __name__ == "__main__":
    values = pd.concat({name: values_of(name) for name in RECIPES}, names=["recipe", "column"])
    values.rename("value").to_csv(STORED, float_format="%.10g")
