"""Melanoma figures within archives and across them, and how steady the values are."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
import simplejpeg
import typer
from sklearn.metrics import roc_auc_score

import gpufeat
from bench.console import heads, row, show, trials
from bench.derm7pt import CRITERIA, STRUCTURES, cases, derm7pt_table
from bench.inputs import pixels_of, sample
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.folds import assign_folds
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.splits import leaving_out
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.features import FAMILIES
from gpufeat.io.tables import read_table
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.figures import TITLES, Figures, as_text
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights
from gpufeat.models.model import Model
from gpufeat.settings import Settings
from gpufeat.study.examples import Examples, Study
from gpufeat.study.recalibration import recalibrated
from gpufeat.study.training import train_on
from gpufeat.study.validation import inputs_for, unseen

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR")]
Archive = Annotated[tuple[Path, Path] | None, typer.Option(metavar="IMAGES LABELS")]

NAMES = {
    "ham": "HAM10000",
    "derm7pt": "Derm7pt",
    "isic": "ISIC sample",
    "acral": "Acral",
    "milk": "MILK10k",
    "ph2": "PH2",
}
DEVELOPMENT = ("ham", "derm7pt", "isic", "acral", "milk")
RECIPES = {
    "kruk2015": Settings.of("kruk2015", size=0),
    "jaworek2016": Settings.of("jaworek2016"),
}
SHOWN = ("auc", "sensitivity", "specificity", "specificity_at_95_sensitivity")
SENSITIVITY, SETS = 0.9, 100
SIZES = 1, 5, 20, 50, 200


class Row(NamedTuple):
    title: str
    work: Callable[[], Figures]


def milk_labels(ground_truth: Path, metadata: Path) -> pd.DataFrame:
    images = pd.read_csv(metadata).query("image_type == 'dermoscopic'")[["isic_id", "lesion_id"]]
    rows = images.merge(pd.read_csv(ground_truth)[["lesion_id", "MEL"]])
    return rows.rename(columns={"MEL": "melanoma"}).astype({"melanoma": int})


class Studies:
    def __init__(
        self, folder: Path, release: Path, archives: dict[str, Any], final: bool, full: Settings
    ) -> None:
        """An archive is its images, and then its labels."""
        self.folder, self.final, self.release = folder, final, release
        self.cases = cases(self.release)
        self.development = self.cases[self.cases["split"].isin(["train", "valid"])]
        diagnoses = np.where(self.development["Melanoma"], "melanoma", "benign")
        labels = self.development[["image"]].assign(diagnosis=diagnoses)
        self.archives = archives | {"derm7pt": [None, labels]}
        self.recipes = RECIPES | {"full": full}
        self.model = cache(self._model)

    def table(self, name: str, recipe: str = "full") -> Path:
        if name == "derm7pt":
            return derm7pt_table(self.release, self.folder, self.recipes["full"])
        path = self.folder / (f"{name}.parquet" if recipe == "full" else f"{name}_{recipe}.parquet")
        if not path.exists():
            extract_to_file([self.archives[name][0]], path, self.recipes[recipe])
        return path

    def labels(self, name: str) -> list[Any]:
        return list(self.archives[name][1:])

    def _model(self, name: str, recipe: str) -> gpufeat.Model:
        return gpufeat.train(self.table(name, recipe), self.labels(name))

    @cached_property
    def together(self) -> tuple[list[Path], list[Any]]:
        tables = [self.table(name) for name in DEVELOPMENT]
        return tables, [file for name in DEVELOPMENT for file in self.labels(name)]

    @cached_property
    def left_out(self) -> dict[str, Figures]:
        found = gpufeat.evaluate(*self.together, leave_out="table").metrics
        each = {NAMES[Path(fold["name"]).stem]: fold["figures"] for fold in found["folds"]}
        return each | {"Mean": found["figures"]}

    def pair(self, home: str, other: str, recipe: str = "full") -> Row:
        def work() -> Figures:
            model = self.model(home, recipe)
            if other == home:
                return model.about["figures"]
            table, labels = self.table(other, recipe), self.labels(other)
            return gpufeat.evaluate(table, labels, model=model).metrics["figures"]

        title = NAMES[home] if other == home else f"{NAMES[home]} → {NAMES[other]}"
        return Row(title if recipe == "full" else f"`{recipe}`, {title}", work)

    def in_derm7pt(self, question: str) -> Figures:
        rows = self.cases if self.final else self.development.replace({"split": {"valid": "test"}})
        labels = rows[["image", "split"]].assign(label=rows[question])
        return gpufeat.evaluate(self.table("derm7pt"), labels, split="split").metrics["figures"]

    def sections(self) -> Iterator[tuple[str, list[Row]]]:
        names = [*DEVELOPMENT, "ph2"] if self.final else DEVELOPMENT
        yield "Within one archive", [self.pair(name, name) for name in names]
        yield (
            f"Derm7pt's {'test' if self.final else 'valid'} part",
            [Row(name, partial(self.in_derm7pt, name)) for name in ("Melanoma", *CRITERIA)],
        )
        pairs = [("ham", other) for other in names[1:]] + [(home, "ham") for home in names[1:]]
        yield "From one archive to another", [self.pair(*pair) for pair in pairs]
        yield (
            "Left out of the five development sets",
            [
                Row(title, partial(lambda title: self.left_out[title], title))
                for title in (*(NAMES[name] for name in DEVELOPMENT), "Mean")
            ],
        )
        if self.final:
            papers = ("kruk2015", "jaworek2016")
            yield (
                "The papers' recipes",
                [self.pair("ph2", other, paper) for paper in papers for other in ("ph2", "isic")],
            )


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
        data = TrainingSet(kept[train], labels, weights)
        (scorer,) = CLASSIFIERS[classifier].fit_all(data, [choice])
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


def scorecard(
    output: Output,
    derm7pt: Annotated[Path, typer.Option(metavar="RELEASE")],
    acral: Annotated[Path, typer.Option(metavar="FOLDER")],
    ham: Archive,
    isic: Archive,
    milk: Annotated[tuple[Path, Path, Path], typer.Option(metavar="IMAGES GROUND_TRUTH METADATA")],
    ph2: Archive = None,
    final: bool = False,
    segmenter: str | None = None,
    only: Annotated[str, typer.Option(help="The sections whose heading has these words.")] = "",
) -> None:
    """The defaults' accuracy within archives and across them: the tables of docs/accuracy.md.

    Only --final scores the test sets. Without it Derm7pt's valid part stands in for its test part.
    The tables in DIR are used as they are, and so are the figures in its scorecard.json: remove the
    first after the features change, and the second after any change.
    """
    if final and not ph2:
        sys.exit("--final needs --ph2.")
    archives = {"ham": ham, "isic": isic, "ph2": ph2, "milk": [milk[0], milk_labels(*milk[1:])]}
    archives["acral"] = [acral, *sorted(acral.glob("*/metadata.csv"))]
    studies = Studies(output, derm7pt, archives, final, Settings.of(segmenter=segmenter))
    file = output / "scorecard.json"
    saved = json.loads(file.read_text()) if file.exists() else {}
    for heading, rows in studies.sections():
        if only not in heading:
            continue
        heads(heading, *(TITLES[name] for name in SHOWN))
        found = saved.setdefault(heading, {})
        for title, work in rows:
            if title not in found:
                found[title] = work()
                file.write_text(json.dumps(saved, indent=2))
            auc, *others = (found[title][name] for name in SHOWN)
            row(title, as_text(auc), *(f"{figure['value']:.3f}" for figure in others))
        if found.keys() >= CRITERIA.keys():
            mean = np.mean([found[name]["auc"]["value"] for name in CRITERIA])
            row("The seven criteria, mean", f"{mean:.3f}", "", "", "")
    if only in "Family left out":
        contributions(read_dataset(*studies.together))


def structures(release: Path, output: Output, artefacts: Path | None = None) -> None:
    """How single columns agree with what people marked in Derm7pt. Nothing is fitted.

    The structures are judged on the train and valid parts alone. A table in DIR is used as it is.
    --artefacts takes atlas_bias.csv, the labels of Bissoto et al. 2020.
    """

    def agreement(rows: pd.DataFrame, column: str, label: str, where: str = "") -> None:
        auc = roc_auc_score(rows[label], rows[column].fillna(0))
        row(f"`{column}`", label + where, f"{rows[label].sum()} of {len(rows)}", f"{auc:.2f}")

    table = read_table(derm7pt_table(release, output))
    rows = cases(release).join(table.set_index(table["id"].str.lower()), on="image")
    heads("Column", "Label", "Images", "AUC")
    for column, label in STRUCTURES.items():
        agreement(rows[rows["split"] != "test"], column, label)
    if artefacts:
        marks = pd.read_csv(artefacts, sep=";")[["image", "hair", "ruler", "dark_corner"]]
        rows = rows.merge(marks, on="image")
        agreement(rows, "qc_frame", "dark_corner")
        agreement(rows, "qc_hair", "hair")
        agreement(rows[rows["ruler"] == 0], "qc_hair", "hair", ", without rulers")
        agreement(rows[rows["split"] == "test"], "qc_hair", "hair", ", in the test part")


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
        model = train_on(
            Study(own.without(held, "held out"), None, None),
            Method.for_cohort(own, sensitivity=SENSITIVITY),
            2,
        )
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


main = trials(scorecard, structures, mixing, calibration, steadiness)
