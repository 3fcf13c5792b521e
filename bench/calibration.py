"""Calibrating on half of another archive, and when a set is called unlike the training images.

python -m bench.calibration --archive TABLE LABELS... --archive TABLE LABELS... [--most N]

Each archive in turn trains a model, on at most N images and never on more than half.
"""

import argparse
from pathlib import Path

import numpy as np

import gpufeat
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds
from gpufeat.cohort.loading import read_dataset
from gpufeat.models.model import Model
from gpufeat.study.recalibration import recalibrated
from gpufeat.study.validation import inputs_for, unseen

SENSITIVITY, SPLITS, SETS = 0.9, 50, 100
SIZES = 1, 5, 20, 50, 200


def halves(dataset: Cohort, seed: int) -> np.ndarray:
    return assign_folds(dataset.labels, dataset.groups, 2, seed) == 0


def sensitivities(model: Model, dataset: Cohort, values: np.ndarray) -> list[str]:
    labels, reached = dataset.labels, []
    for seed in range(SPLITS):
        half = halves(dataset, seed)
        new = recalibrated(model.predictor, values[half], labels[half], SENSITIVITY)
        right = new.calls(new(values[~half])) == labels[~half]
        reached.append([right[labels[~half] == side].mean() for side in (1, 0)])
    before = model.predictor.calls(model.predictor(values[labels == 1])).mean()
    sensitivity, specificity = np.transpose(reached)
    return [
        f"{before:.0%}",
        f"{sensitivity.mean():.1%} ± {sensitivity.std():.1%}",
        f"{specificity.mean():.0%}",
    ]


def advised(model: Model, values: np.ndarray) -> list[str]:
    draw, shares = np.random.default_rng(0), []
    for size in SIZES:
        sets = (values[draw.permutation(len(values))[:size]] for _ in range(SETS))
        shares.append(f"{np.mean([model.advice(each) is not None for each in sets]):.0%}")
    return [*shares, "yes" if model.advice(values) else "no"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, nargs="+", action="append", required=True)
    parser.add_argument("--most", type=int, default=5000)
    options = parser.parse_args()
    archives = {table.stem: read_dataset(table, labels) for table, *labels in options.archive}

    heads = ["Model", "Images", "Sensitivity before", "After, ± SD", "Specificity"]
    heads += [*(f"Told, of {size}" for size in SIZES), "Of all"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for home, own in archives.items():
        folds = max(2, -(-len(own.labels) // options.most))
        held = assign_folds(own.labels, own.groups, folds, 0) > 0
        model = gpufeat.train(own.without(held, "held out"), sensitivity=SENSITIVITY, folds=2)
        for name, dataset in archives.items():
            dataset = (
                own.without(~held, "trained on") if name == home else unseen(dataset, model)[0]
            )
            values = inputs_for(model, dataset)
            cells = [*sensitivities(model, dataset, values), *advised(model, values)]
            print(f"| {home} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
