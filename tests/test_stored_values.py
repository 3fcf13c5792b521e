"""A synthetic image keeps its values until `VALUES_VERSION` rises, and then only listed ones move.

`python -m tests.test_stored_values` writes this version's values, and prints the columns that
differ from the last version's. Those that were meant to belong in its `moved_N.csv`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat.settings import RECIPES, VALUES_VERSION

FOLDER = Path(__file__).parent / "stored_values"
INDEX = ["recipe", "column"]

# Version 2 changed the cleaning, which moved these by more than a tenth on this image.
FAR_FROM_VERSION_1 = {
    *("subregion_above_area", "sfta_2_size", "color_step_1_b", "color_tone2_mean_b", "lbp_l_16_6"),
    *(f"asymmetry_rim_{end}" for end in ("a_major", "a_minor", "a_spread", "b_major", "b_spread")),
    *(f"bands_{end}_l" for end in ("core_4", "skin_2", "skin_4", "skew_2", "skew_4", "skew_16")),
}


def values_of(recipe, **options):
    table = gpufeat.extract(FOLDER / "synthetic.png", recipe, size=0, **options)
    return table.drop(columns=table.attrs["gpufeat"]["roles"]["identity"]).iloc[0].astype(float)


def stored(version):
    return pd.read_csv(FOLDER / f"values_{version}.csv", index_col=INDEX)["value"]


def moved(before, after, rtol=1e-7, atol=1e-12):
    return set(before.index[~np.isclose(after[before.index], before, rtol, atol, equal_nan=True)])


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_values_are_those_of_their_version(recipe):
    assert not moved(stored(VALUES_VERSION)[recipe], values_of(recipe))


@pytest.mark.parametrize("version", range(2, VALUES_VERSION + 1))
def test_a_version_moves_the_columns_that_it_lists_and_no_others(version):
    listed = pd.read_csv(FOLDER / f"moved_{version}.csv", index_col=INDEX).index
    assert moved(stored(version - 1), stored(version)) == set(listed)


def test_older_models_get_the_values_that_they_were_trained_on():
    now = values_of("full", segmenter="contrast")
    assert not moved(stored(2)["full"], now)
    assert moved(stored(1)["full"], now, rtol=0.1, atol=0.01) == FAR_FROM_VERSION_1


if __name__ == "__main__":
    values = pd.concat({name: values_of(name) for name in RECIPES}, names=INDEX).rename("value")
    values.to_csv(FOLDER / f"values_{VALUES_VERSION}.csv", float_format="%.10g")
    for row in [INDEX, *sorted(moved(stored(VALUES_VERSION - 1), values))]:
        print(*row, sep=",")
