"""Melanoma figures within archives and across them, and how steady the values are."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any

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
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.loading import read_dataset
from gpufeat.cohort.splits import leaving_out
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.features import FAMILIES
from gpufeat.io.tables import read_table
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.figures import TITLES, Figures, as_text
from gpufeat.learn.fitting import fit
from gpufeat.learn.method import Method
from gpufeat.learn.ranking import mean_auc
from gpufeat.learn.scaling import Scaling
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights
from gpufeat.models.model import Model
from gpufeat.settings import Settings
from gpufeat.study.examples import Examples, Study, read_study
from gpufeat.study.recalibration import recalibrated
from gpufeat.study.training import train_on
from gpufeat.study.validation import inputs_for, unseen

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR")]
Archive = Annotated[tuple[Path, Path] | None, typer.Option(metavar="IMAGES LABELS")]

DEVELOPMENT = ("ham", "derm7pt", "isic", "acral", "milk")
PAPERS = {"kruk2015": Settings.of("kruk2015", size=0), "jaworek2016": Settings.of("jaworek2016")}
SHOWN = ("auc", "sensitivity", "specificity", "specificity_at_95_sensitivity")
SENSITIVITY, SETS, SIZES = 0.9, 100, (1, 5, 20, 50, 200)
CLINIC_DRAWS = {100: 20, 1000: 5}  # by the number of the clinic's own images


def milk_labels(ground_truth: Path, metadata: Path) -> pd.DataFrame:
    images = pd.read_csv(metadata).query("image_type == 'dermoscopic'")[["isic_id", "lesion_id"]]
    rows = images.merge(pd.read_csv(ground_truth)[["lesion_id", "MEL"]])
    return rows.rename(columns={"MEL": "melanoma"}).astype({"melanoma": int})


class Scorecard:
    """Each public method prints one table. An archive is its images, and then its labels."""

    def __init__(self, folder: Path, release: Path, archives: dict[str, Any], full: Settings):
        self.folder, self.release, self.recipes = folder, release, PAPERS | {"full": full}
        self.final = archives["ph2"] is not None
        self.names = [*DEVELOPMENT, "ph2"] if self.final else DEVELOPMENT
        rows = cases(release).assign(melanoma=lambda rows: rows["Melanoma"])
        known, test = rows.query("split != 'test'"), rows.query("split == 'test'")
        parts = {"derm7pt": known, "derm7pt test": test}
        self.archives = archives | {n: [None, p[["image", "melanoma"]]] for n, p in parts.items()}
        self.split = rows if self.final else known.replace({"split": {"valid": "test"}})
        self._model = cache(lambda name, **how: gpufeat.train(*self._inputs(name, **how)))

    def _inputs(self, *names: str, recipe: str = "full") -> tuple[list[Path], list[Any]]:
        ending = ".parquet" if recipe == "full" else f"_{recipe}.parquet"
        tables = [self.folder / (name + ending) for name in names]
        for name, path in zip(names, tables, strict=True):
            if name == "derm7pt":
                derm7pt_table(self.release, self.folder, self.recipes[recipe])
            elif not path.exists():
                extract_to_file([self.archives[name][0]], path, self.recipes[recipe])
        return tables, [labels for name in names for labels in self.archives[name][1:]]

    def _pair(self, home: str, other: str, recipe: str = "full") -> float:
        model = self._model(home, recipe=recipe)
        title = home if recipe == "full" else f"`{recipe}`, {home}"
        if other == home:
            return _figures(title, model.about["figures"])
        result = gpufeat.evaluate(*self._inputs(other, recipe=recipe), model=model)
        return _figures(f"{title} → {other}", result.metrics["figures"])

    def _in_derm7pt(self, column: str, **asked: Any) -> Figures:
        labels = self.split[["image", "split"]].assign(label=self.split[column])
        tables, _ = self._inputs("derm7pt")
        return gpufeat.evaluate(tables, labels, split="split", **asked).metrics["figures"]

    def within(self) -> None:
        _heading("Within one archive")
        for name in self.names:
            self._pair(name, name)

    def criteria(self) -> None:
        _heading(f"Derm7pt's {'test' if self.final else 'valid'} part")
        aucs = [_figures(name, self._in_derm7pt(name)) for name in ("Melanoma", *CRITERIA)]
        row("The seven criteria, mean", f"{np.mean(aucs[1:]):.3f}", "", "", "")

    def score(self) -> None:
        heads("The seven-point score", "Figure")
        for name, figure in self._in_derm7pt("score", outcome="label").items():
            row(name, as_text(figure))

    def across(self) -> None:
        _heading("From one archive to another")
        for pair in [*product(["ham"], self.names[1:]), *product(self.names[1:], ["ham"])]:
            self._pair(*pair)

    def left_out(self) -> None:
        _heading("Left out of the five development sets")
        found = gpufeat.evaluate(*self._inputs(*DEVELOPMENT), leave_out="table").metrics
        for fold in found["folds"]:
            _figures(Path(fold["name"]).stem, fold["figures"])
        _figures("Mean", found["figures"])

    def papers(self) -> None:
        _heading("The papers' recipes")
        for paper, other in product(PAPERS if self.final else (), ("ph2", "isic")):
            self._pair("ph2", other, paper)

    def families(self) -> None:
        """An untuned line is fitted, so only the columns differ."""
        cohort, dropped = read_dataset(*self._inputs(*DEVELOPMENT)), [{}]
        dropped += [family.columns for family in FAMILIES.values()]
        whole, *others = _left_out(cohort, "logistic", [(d, True) for d in dropped]).mean(axis=1)
        heads("Family left out", "Mean AUC on the archives left out")
        row("None", f"{whole:.3f}")
        changes = (np.array(others) - whole).round(3) + 0  # no minus zero
        for change in np.unique(changes):
            names = np.array(list(FAMILIES))[changes == change]
            row(", ".join(f"`{name}`" for name in names), f"{change:+.3f}")

    def clinics(self) -> None:
        """Each archive is a new clinic, and the first model is of the other development sets."""
        heads("Clinic", "Own images", "Those alone", "The first model alone", "`--with MODEL`")
        for title in [*self.names, "derm7pt test"] if self.final else self.names:
            name = title.split()[0]
            first = gpufeat.train(*self._inputs(*(n for n in DEVELOPMENT if n != name)), folds=2)
            table, labels = self._inputs(name)[0], self.archives[title][1:]
            study = read_study(table, labels, LabelOptions(), extra=first, patients="new")
            for size, draws in CLINIC_DRAWS.items():
                if len(study.cohort.labels) >= 1.9 * size:
                    aucs = np.mean(list(_clinic_aucs(study, size, draws)), axis=0)
                    row(title, size, *(f"{auc:.3f}" for auc in aucs))


TABLES = [name for name in vars(Scorecard) if not name.startswith("_")]


def _heading(title: str) -> None:
    heads(title, *(TITLES[name] for name in SHOWN))


def _figures(title: str, figures: Figures) -> float:
    row(title, as_text(figures["auc"]), *(f"{figures[name]['value']:.3f}" for name in SHOWN[1:]))
    return figures["auc"]["value"]


def _clinic_aucs(study: Study, size: int, draws: int) -> Iterator[list[float]]:
    """A stratified fold of about `size` images trains, and up to 3,000 others are scored."""
    data, method = Examples.of(study.cohort, study.base), Method.for_cohort(study.cohort)
    for seed in range(draws):
        own = assign_folds(data.labels, data.groups, round(len(data.labels) / size), seed) == 0
        whole, _, alone = fit(data, own, method)
        test = np.flatnonzero(~own)[:: len(own) // 3000 + 1]
        yield [mean_auc(data.labels[test], one(data.values[test])) for one in (*alone, whole)]


def _left_out(cohort: Cohort, classifier: str, variants: list[tuple[Any, bool]]) -> pd.DataFrame:
    """AUCs on each archive that is left out. A variant is the columns to leave out, and whether
    the archives are weighted. An AUC needs no calibration, so there are no inner folds."""
    cohort, splits = leaving_out(cohort, "table")
    data, aucs = Examples.of(cohort), pd.DataFrame()
    for fold, name in enumerate(splits.names):
        train, test = splits.train(0, fold), splits.test(0, fold)
        scaled, labels = Scaling.fit(data.values[train], "rank")(data.values), data.labels[train]
        choice = CLASSIFIERS[classifier].choices[0] | {"C": 5 / len(labels)}
        for number, (without, weighted) in enumerate(variants):
            kept = scaled[:, ~np.isin(data.columns, list(without))]
            weights = archive_weights(labels, data.archives[train] if weighted else 0)
            training = TrainingSet(kept[train], labels, weights)
            (scorer,) = CLASSIFIERS[classifier].fit_all(training, [choice])
            aucs.loc[number, name] = mean_auc(data.labels[test], scorer(kept[test]))
    return aucs


def scorecard(
    output: Output,
    derm7pt: Annotated[Path, typer.Option(metavar="RELEASE")],
    acral: Annotated[Path, typer.Option(metavar="FOLDER")],
    ham: Archive,
    isic: Archive,
    milk: Annotated[tuple[Path, Path, Path], typer.Option(metavar="IMAGES GROUND_TRUTH METADATA")],
    ph2: Archive = None,
    segmenter: str | None = None,
    only: list[str] = TABLES,
) -> None:
    """The defaults' accuracy within archives and across them: the tables of docs/accuracy.md.

    Only with --ph2 are the test sets scored. Otherwise Derm7pt's valid part stands in for them.
    The tables in DIR are used as they are, so remove them after the features change.
    """
    archives = {"ham": ham, "isic": isic, "ph2": ph2, "milk": [milk[0], milk_labels(*milk[1:])]}
    archives["acral"] = [acral, *sorted(acral.glob("*/metadata.csv"))]
    card = Scorecard(output, derm7pt, archives, Settings.of(segmenter=segmenter))
    for name in only:
        getattr(card, name)()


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
    aucs = _left_out(read_dataset(tables, labels, where=where), "blend", [((), False), ((), True)])
    show("Left out", aucs.assign(Mean=aucs.mean(axis=1)).set_axis(["Pooled", "Weighted"]))


def _calibration_cells(model: Model, cohort: Cohort, splits: int) -> Iterator[str]:
    values, labels, reached = inputs_for(model, cohort), cohort.labels, []
    for seed in range(splits):
        half = assign_folds(labels, cohort.groups, 2, seed) == 0
        new = recalibrated(model.predictor, values[half], labels[half], SENSITIVITY)
        right = new.calls(new(values[~half])) == labels[~half]
        reached.append([right[labels[~half] == side].mean() for side in (1, 0)])
    sensitivity, specificity = np.transpose(reached)
    yield f"{model.predictor.calls(model.predictor(values[labels == 1])).mean():.0%}"
    yield f"{sensitivity.mean():.1%} ± {sensitivity.std():.1%}"
    yield f"{specificity.mean():.0%}"
    draw = np.random.default_rng(0)
    for size in SIZES:
        sets = (values[draw.permutation(len(values))[:size]] for _ in range(SETS))
        yield f"{np.mean([model.advice(each) is not None for each in sets]):.0%}"
    yield "yes" if model.advice(values) else "no"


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
        method = Method.for_cohort(own, sensitivity=SENSITIVITY)
        model = train_on(Study(own.without(held, "held out"), None, None), method, 2, None, None)
        for name, cohort in archives.items():
            cohort = own.without(~held, "trained on") if name == home else unseen(cohort, model)[0]
            row(home, name, *_calibration_cells(model, cohort, splits))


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
