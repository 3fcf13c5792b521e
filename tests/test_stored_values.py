"""A synthetic image keeps its released values. Stored tables and models rely on that."""

from pathlib import Path

import pandas as pd
import pytest

import gpufeat
from gpufeat.settings import RECIPES

FOLDER = Path(__file__).parent / "stored_values"


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_values_are_the_released_ones(recipe):
    stored = pd.read_csv(FOLDER / "values.csv", index_col=["recipe", "column"])["value"][recipe]
    row = gpufeat.extract(FOLDER / "synthetic.png", recipe, size=0).iloc[0]
    assert row[stored.index].to_dict() == pytest.approx(stored.to_dict(), rel=1e-7, nan_ok=True)
