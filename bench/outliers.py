"""What gets no score: altered images and other pictures should, and other archives should not.

python -m bench outliers -o DIR --ham IMAGES --milk IMAGES --derm7pt LIST --acral IMAGES
                         --isic IMAGES --ph2 IMAGES [--most N]
"""

import numpy as np
import pandas as pd

from bench.console import heads, row
from bench.outlier_tables import ARCHIVES, Tables, parser_of, tables_of
from gpufeat.cohort import refusals
from gpufeat.cohort.alterations import BLACKENED, SWAPPED
from gpufeat.features import column_roles
from gpufeat.learn.population import Population
from gpufeat.settings import Settings

HOMES = "ham", "derm7pt", "isic", "acral"
SMALL = 140
FEW = 9  # images, which are too few to be judged as a set


def measure(tables: Tables, recipe: str) -> None:
    """The rules need no classifier, so none is fitted."""
    settings = Settings.of(recipe)
    roles = column_roles(settings)
    names = roles["feature"]

    def population(table: pd.DataFrame) -> Population:
        return Population.of(table[names].to_numpy(), np.zeros(len(table), int))

    def reasons(table: pd.DataFrame, training: Population, from_images: bool = True) -> np.ndarray:
        own = table.filter(roles["quality"] + names)
        given = refusals.as_the_model_needs(table, settings) if from_images else own
        return refusals.refusals(
            table[names], given, training.quantiles, settings, knows_grey=False
        )

    other = tables("other")
    kinds = other["id"].str.rsplit("_", n=1).str[0]
    counted = (f"{kind} ({n})" for kind, n in kinds.value_counts(sort=False).items())
    heads(
        f"`{recipe}`: dermoscopy called far outside, and others without a score",
        *ARCHIVES.values(),
        *counted,
    )
    for home in HOMES:
        for size in sorted({min(SMALL, len(tables(home))), len(tables(home))}):
            training = population(tables(home).sample(size, random_state=0))
            lost = [reasons(tables(name), training) == refusals.FAR for name in ARCHIVES]
            found = pd.Series(reasons(other, training) != "").groupby(kinds.to_numpy(), sort=False)
            row(f"{ARCHIVES[home]}, {size:,}", *(f"{e.mean():.1%}" for e in lost), *found.sum())

    training = population(tables("derm7pt"))
    heads(f"`{recipe}`, trained on Derm7pt", *ARCHIVES.values())
    for how, reason in {SWAPPED: refusals.BGR, BLACKENED: refusals.BLACK_SKIN}.items():
        for given, from_images in {"images": True, "tables": False}.items():
            true, altered = (
                [reasons(tables(name + ending), training, from_images) for name in ARCHIVES]
                for ending in ("", f"_{how}")
            )
            row(f"True {given} called {how}", *(f"{(e == reason).mean():.1%}" for e in true))
            shares = (f"{(e == reason).mean():.0%} ({(e != '').mean():.0%})" for e in altered)
            row(f"{how.title()} {given} called so (without a score)", *shares)
            if how == SWAPPED:
                alone = (
                    np.concatenate(
                        [
                            reasons(rows[n : n + FEW], training, from_images)
                            for n in range(0, len(rows), FEW)
                        ]
                    )
                    for rows in (tables(f"{name}_{how}") for name in ARCHIVES)
                )
                row(f"The same, {FEW} at a time", *(f"{(e == reason).mean():.0%}" for e in alone))


def main() -> None:
    for recipe, tables in tables_of(parser_of(__doc__).parse_args()).items():
        measure(tables, recipe)
