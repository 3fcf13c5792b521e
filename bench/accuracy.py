"""Melanoma figures within archives and across them, and how steady the values are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import pandas as pd
import simplejpeg
import typer

import gpufeat
from bench.console import heads, row, show, trials
from bench.inputs import pixels_of, sample
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.splits import leaving_out
from gpufeat.features import FAMILIES
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.weights import archive_weights
from gpufeat.models.model import Model
from gpufeat.study.examples import Examples
from gpufeat.study.recalibration import recalibrated
from gpufeat.study.validation import inputs_for, unseen

SENSITIVITY, SETS = 0.9, 100
SIZES = 1, 5, 20, 50, 200


class LeftOut:
    """One archive is left out. An AUC needs no calibration, so there are no inner folds."""

    def __init__(self, name: str, examples: Examples, train: np.ndarray, test: np.ndarray) -> None:
        self.name, self.examples, self.train, self.test = name, examples, train, test
        self.scaled = Scaling.fit(examples.values[train], "rank")(examples.values)

    @classmethod
    def each(cls, cohort: Cohort) -> Iterator["LeftOut"]:
        cohort, splits = leaving_out(cohort, "table")
        examples = Examples.of(cohort)
        for fold, name in enumerate(splits.names):
            yield cls(name, examples, splits.train(0, fold), splits.test(0, fold))

    def auc(self, classifier: str, choice: dict, weighted: bool = True, without=()) -> float:
        examples, train, test = self.examples, self.train, self.test
        kept, labels = self.scaled[:, ~np.isin(examples.columns, without)], examples.labels[train]
        weights = archive_weights(labels, examples.archives[train] * weighted)
        fit = CLASSIFIERS[classifier].fit
        (scorer,) = fit(kept[train], labels, [choice], "scikit-learn", 0, weights)
        return mean_auc(examples.labels[test], scorer(kept[test]))


def contributions(cohort: Cohort) -> None:
    """An untuned line is fitted, so only the columns differ."""
    dropped, aucs = [[], *(list(family.columns) for family in FAMILIES.values())], []
    for fold in LeftOut.each(cohort):
        choice = {"C": 5 / len(fold.examples.labels[fold.train])}
        aucs.append([fold.auc("logistic", choice, without=columns) for columns in dropped])
    whole, *others = np.mean(aucs, axis=0)
    heads("Family left out", "Mean AUC on the archives left out")
    row("None", f"{whole:.3f}")
    changes = (np.array(others) - whole).round(3) + 0  # no minus zero
    for change in np.unique(changes):
        names = np.array(list(FAMILIES))[changes == change]
        row(", ".join(f"`{name}`" for name in names), f"{change:+.3f}")


def mixing(
    tables: list[Path], labels: Annotated[list[Path], typer.Option()], where: str | None = None
) -> None:
    """Whether weighing the archives helps on one that is left out. Give a table for each."""
    (choice,) = CLASSIFIERS["blend"].choices
    aucs = {
        fold.name: [fold.auc("blend", choice, weighted) for weighted in (False, True)]
        for fold in LeftOut.each(read_dataset(tables, labels, where=where))
    }
    table = pd.DataFrame(aucs, ["Pooled", "Weighted"])
    show("Left out", table.assign(Mean=table.mean(axis=1)))


def _sensitivities(model: Model, cohort: Cohort, values: np.ndarray, splits: int) -> list[str]:
    labels, reached = cohort.labels, []
    for seed in range(splits):
        half = assign_folds(labels, cohort.groups, 2, seed) == 0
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


def _advised(model: Model, values: np.ndarray) -> list[str]:
    draw, shares = np.random.default_rng(0), []
    for size in SIZES:
        sets = (values[draw.permutation(len(values))[:size]] for _ in range(SETS))
        shares.append(f"{np.mean([model.advice(each) is not None for each in sets]):.0%}")
    return [*shares, "yes" if model.advice(values) else "no"]


def calibration(
    files: Annotated[list[Path], typer.Argument(metavar="TABLE LABELS ...")],
    most: int = 5000,
    splits: int = 50,
) -> None:
    """Calibrating on half of another archive, and when a set is called unlike the training images.

    Each archive in turn trains a model, on at most --most images and never on more than half.
    """
    pairs = zip(files[::2], files[1::2], strict=True)
    archives = {table.stem: read_dataset(table, labels) for table, labels in pairs}
    told = [*(f"Told, of {size}" for size in SIZES), "Of all"]
    heads("Model", "Images", "Sensitivity before", "After, ± SD", "Specificity", *told)
    for home, own in archives.items():
        held = assign_folds(own.labels, own.groups, max(2, -(-len(own.labels) // most)), 0) > 0
        model = gpufeat.train(own.without(held, "held out"), sensitivity=SENSITIVITY, folds=2)
        for name, cohort in archives.items():
            cohort = own.without(~held, "trained on") if name == home else unseen(cohort, model)[0]
            values = inputs_for(model, cohort)
            row(
                home, name, *_sensitivities(model, cohort, values, splits), *_advised(model, values)
            )


def steadiness(folder: Path, count: int = 200) -> None:
    """How far each family's median column moves when images are shrunk or saved again."""
    images = list(pixels_of(sample(folder, count)))
    copies = {
        "Shrunk to 2/3": [cv2.resize(i, None, None, 2 / 3, 2 / 3, cv2.INTER_AREA) for i in images],
        "Saved at JPEG quality 85": [
            simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(i, 85, colorsubsampling="420"))
            for i in images
        ],
    }
    original, *tables = (gpufeat.extract(version) for version in (images, *copies.values()))
    heads(f"Shift in SDs, {len(images)} images", *copies)
    for name, family in FAMILIES.items():
        before = original[list(family.columns)]
        shifts = ((table[before.columns] - before).abs().mean() / before.std() for table in tables)
        row(f"`{name}`", *(f"{shift.median():.2f}" for shift in shifts))


main = trials(mixing, calibration, steadiness)
