"""What gets no score: altered images and other pictures should, and other archives should not.

python -m bench outliers -o DIR --ham IMAGES --milk IMAGES --derm7pt LIST --acral IMAGES
                         --isic IMAGES --ph2 IMAGES [--most N] [--diagnoses CSV]
"""

import numpy as np
import pandas as pd

from bench.console import heads, row
from gpufeat.cohort.refusals import BGR, BLACK_SKIN, FAR, as_the_model_needs, refusals
from gpufeat.features import column_roles
from gpufeat.learn.population import Population
from gpufeat.settings import Settings
from training.refusal_tables import ARCHIVES, HOMES, Tables, parser_of, tables_of

SMALL = 140  # training images
FEW = 9  # images, which are one too few to be judged as a large set
LEAST_OF_A_DIAGNOSIS = 20


def measure(tables: Tables, recipe: str, diagnoses: pd.Series | None) -> None:
    """The rules need no classifier, so none is fitted."""
    settings = Settings.of(recipe)
    names = column_roles(settings)["feature"]
    homes = [tables(home) for home in HOMES]
    homes += [home.sample(SMALL, random_state=0) for home in homes if len(home) > SMALL]
    known = [Population.of(h[names].to_numpy(), np.zeros(len(h), int)).quantiles for h in homes]
    usual = known[HOMES.index("derm7pt")]

    def reasons(table: pd.DataFrame, quantiles: np.ndarray = usual) -> pd.Series:
        given = as_the_model_needs(table, settings)
        return pd.Series(refusals(table[names], given, quantiles, settings, False), table["id"])

    def few_at_a_time(table: pd.DataFrame) -> pd.Series:
        return pd.concat(reasons(table[n : n + FEW]) for n in range(0, len(table), FEW))

    heads(f"`{recipe}`", *ARCHIVES.values())
    for title, ending, is_found in (
        ("BGR images, in a set", "_swapped", lambda table: reasons(table) == BGR),
        ("BGR images, a few at a time", "_swapped", lambda table: few_at_a_time(table) == BGR),
        ("Blackened images", "_blackened", lambda table: reasons(table) != ""),
        ("Unaltered, taken for BGR", "", lambda table: reasons(table) == BGR),
        ("Unaltered, taken for blackened", "", lambda table: reasons(table) == BLACK_SKIN),
    ):
        row(title, *(f"{is_found(tables(name + ending)).mean():.1%}" for name in ARCHIVES))
    far = [[(reasons(tables(name), each) == FAR).mean() for name in ARCHIVES] for each in known]
    row("Called far outside, at worst", *(f"{share:.1%}" for share in np.max(far, axis=0)))
    refused = pd.concat([reasons(tables("other"), each) != "" for each in known], axis=1)
    for kind, own in refused.groupby(lambda name: name.rpartition("_")[0]):
        row(f"Without a score, at worst: {kind}", f"{own.sum().min()} of {len(own)}")
    for name in ARCHIVES if diagnoses is not None else ():
        lost = (reasons(tables(name)) == BGR).groupby(diagnoses).agg(["mean", "size"])
        for worst in lost[lost["size"] >= LEAST_OF_A_DIAGNOSIS].nlargest(1, "mean").itertuples():
            row(f"Most often taken for BGR in {name}: {worst.Index}", f"{worst.mean:.1%}")


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--diagnoses", metavar="CSV", help="two columns: image id and diagnosis")
    options = parser.parse_args()
    diagnoses = options.diagnoses and pd.read_csv(options.diagnoses, index_col=0).iloc[:, 0]
    for recipe, tables in tables_of(options).items():
        measure(tables, recipe, diagnoses)
