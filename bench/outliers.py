"""What gets no score: pictures that are no dermoscopy should, and other archives should not.

python -m bench.outliers -o DIR --ham IMAGES --derm7pt LIST --isic IMAGES --acral IMAGES
                         --ph2 IMAGES --isic2020 IMAGES [--most N] [--fit PHOTOGRAPHS]

--fit first writes the signs anew, from a folder of other photographs than those that are tested.
PH2 and ISIC 2020 take no part in that. Tables that are already in DIR are used as they are.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

import gpufeat
from bench.other_pictures import other_pictures
from gpufeat.features import column_roles
from gpufeat.io.images import load_pixels
from gpufeat.io.tables import read_table, write_table
from gpufeat.learn.population import Population
from gpufeat.models import outliers
from gpufeat.run.items import find_items
from gpufeat.settings import RECIPES, STRUCTURE_FAMILIES, Settings

HOMES = {"ham": "HAM10000", "derm7pt": "Derm7pt", "isic": "ISIC sample", "acral": "Acral"}
ARCHIVES = HOMES | {"ph2": "PH2", "isic2020": "ISIC 2020"}
DRAWN = "blank", "noise", "text", "screenshot"
SMALL = 140
USUAL = 0.1, 0.9  # the quantiles of dermoscopy from which a sign counts
# Sizes in pixels follow the camera, and the models of format 1 know no structures.
NO_SIGNS = rf".*_(size|area|m..or_axis|diameter)$|({'|'.join(STRUCTURE_FAMILIES)})_"
REFUSED, PENALTY, WEIGHT_OF_OTHERS = 0.005, 0.4, 5
HUES = [
    (f"variegation_{one}_{measure}", f"variegation_{other}_{measure}")
    for one, other in ("rg", "rb", "gb")
    for measure in ("mean", "sd", "cv")
]

Tables = Callable[[str], pd.DataFrame]


def table_of(options: argparse.Namespace, recipe: str, name: str) -> pd.DataFrame:
    path = options.output / f"{recipe}_{name}.parquet"
    if not path.exists():
        if name == "drawn":
            drawn = [other_pictures([], seed)[kind] for seed in (1, 2, 3) for kind in DRAWN]
            table = gpufeat.extract([each for kind in drawn for each in kind], recipe)
        elif name == "other":
            kinds = other_pictures([load_pixels(file) for file in sample(options.derm7pt, 10)])
            table = gpufeat.extract([each for kind in kinds.values() for each in kind], recipe)
            table["id"] = [f"{kind}_{n}" for kind in kinds for n in range(len(kinds[kind]))]
        else:
            table = gpufeat.extract(sample(getattr(options, name), options.most), recipe)
        write_table(table, path)
    return read_table(path).query("status == 'ok'")


def sample(images: Path, most: int) -> list[str]:
    paths = pd.Series([item.image.path for item in find_items([images], None).items])
    return list(paths.sample(min(most, len(paths)), random_state=0))


def with_lesion(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["qc_no_lesion"] == 0] if "qc_no_lesion" in table else table


def fit_signs(tables: Tables, recipe: str) -> pd.DataFrame:
    """A sparse logistic regression with no negative weight: a missing column refuses no image."""
    names = pd.Series(column_roles(Settings.of(recipe))["feature"])
    kept = names[~names.str.match(NO_SIGNS)]
    pairs = [(name, "") for name in kept] + [pair for pair in HUES if pair[0] in set(names)]
    homes = [with_lesion(tables(name)) for name in HOMES]
    others = with_lesion(pd.concat([tables("fit"), tables("drawn")]))
    signs = pd.DataFrame(pairs, columns=["column", "less"])
    values = outliers.sign_values(pd.concat(homes), signs)
    low, high = np.nanquantile(values, USUAL, axis=0)
    step = (high - low) / outliers.STEPS
    sides = [signs.assign(side=side, start=at, step=step) for side, at in ((-1, low), (1, high))]
    signs = pd.concat(sides).query("step > 0").assign(recipe=recipe)
    excess, penalty = partial(outliers.excess, own=signs), PENALTY * np.sqrt(len(signs))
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


def measure(tables: Tables, recipe: str) -> None:
    """The rules need no classifier, so none is fitted."""
    settings = Settings.of(recipe)
    names = column_roles(settings)["feature"]

    def refused(table: pd.DataFrame, training: Population) -> pd.Series:
        odd = outliers.is_far(table[names], training, settings) | outliers.is_grey(table[names])
        return pd.Series(odd | ~table.index.isin(with_lesion(table).index), table.index)

    def population(table: pd.DataFrame) -> Population:
        return Population.of(table[names].to_numpy(), np.zeros(len(table), int))

    other = tables("other")
    kinds = other["id"].str.rsplit("_", n=1).str[0]
    heads = [
        *ARCHIVES.values(),
        *(f"{kind} ({n})" for kind, n in kinds.value_counts(sort=False).items()),
    ]
    print(f"\n| `{recipe}`: no score | {' | '.join(heads)} |\n{'|---' * (len(heads) + 1)}|")
    for home, title in HOMES.items():
        for size in sorted({SMALL, len(tables(home))}):
            training = population(tables(home).sample(size, random_state=0))
            shares = [refused(tables(name), training).mean() for name in ARCHIVES]
            found = refused(other, training).groupby(kinds, sort=False).sum()
            print(
                f"| {title}, {size:,} |",
                *(f"{s:.1%} |" for s in shares),
                *(f"{n} |" for n in found),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    for name in ARCHIVES:
        parser.add_argument(f"--{name}", type=Path, metavar="IMAGES")
    parser.add_argument("--most", type=int, default=1000, help="images of each archive")
    parser.add_argument("--fit", type=Path, metavar="PHOTOGRAPHS")
    options = parser.parse_args()
    options.output.mkdir(exist_ok=True)
    tables = {recipe: cache(partial(table_of, options, recipe)) for recipe in RECIPES}
    if options.fit:
        signs = pd.concat(fit_signs(own, recipe) for recipe, own in tables.items())
        signs.to_csv(str(files("gpufeat.models") / "signs.csv"), index=False, float_format="%.5g")
    for recipe, own in tables.items():
        measure(own, recipe)


if __name__ == "__main__":
    main()
