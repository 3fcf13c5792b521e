"""The defaults' accuracy within archives and across them: the tables of docs/accuracy.md.

python -m bench.scorecard -o DIR --derm7pt RELEASE --ham IMAGES LABELS --isic IMAGES LABELS
                          --acral FOLDER --milk IMAGES GROUND_TRUTH METADATA
                          [--final --ph2 IMAGES LABELS] [--segmenter NAME] [--only WORDS]

Only --final scores the test sets. Without it Derm7pt's valid part stands in for its test part.
The tables in DIR are used as they are, and so are the figures in its scorecard.json: remove the
first after the features change, and the second after any change.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpufeat
from bench.derm7pt import CRITERIA, cases, derm7pt_table
from bench.families import contributions
from gpufeat.cohort.dataset import Dataset
from gpufeat.cohort.loading import read_dataset
from gpufeat.learn.figures import TITLES, Figures, as_text
from gpufeat.resume.table_file import extract_to_file
from gpufeat.settings import Settings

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


class Row(NamedTuple):
    title: str
    work: Callable[[], Figures]


def milk_labels(ground_truth: Path, metadata: Path) -> pd.DataFrame:
    images = pd.read_csv(metadata).query("image_type == 'dermoscopic'")[["isic_id", "lesion_id"]]
    rows = images.merge(pd.read_csv(ground_truth)[["lesion_id", "MEL"]])
    return rows.rename(columns={"MEL": "melanoma"}).astype({"melanoma": int})


class Studies:
    def __init__(self, options: argparse.Namespace) -> None:
        self.folder, self.final, self.release = options.output, options.final, options.derm7pt
        self.cases = cases(self.release)
        self.development = self.cases[self.cases["split"].isin(["train", "valid"])]
        diagnoses = np.where(self.development["Melanoma"], "melanoma", "benign")
        self.archives: dict[str, list[Any]] = {  # the images, then their labels
            "ham": options.ham,
            "derm7pt": [None, self.development[["image"]].assign(diagnosis=diagnoses)],
            "isic": options.isic,
            "acral": [options.acral, *sorted(options.acral.glob("*/metadata.csv"))],
            "milk": [options.milk[0], milk_labels(*options.milk[1:])],
            "ph2": options.ph2,
        }
        self.recipes = RECIPES | {"full": Settings.of(segmenter=options.segmenter)}
        self.model = cache(self._model)

    def table(self, name: str, recipe: str = "full") -> Path:
        if name == "derm7pt":
            return derm7pt_table(self.release, self.folder, self.recipes["full"])
        path = self.folder / (f"{name}.parquet" if recipe == "full" else f"{name}_{recipe}.parquet")
        if not path.exists():
            extract_to_file(self.archives[name][:1], path, self.recipes[recipe])
        return path

    def _model(self, name: str, recipe: str) -> gpufeat.Model:
        return gpufeat.train(self.table(name, recipe), self.archives[name][1:])

    @cached_property
    def together(self) -> Dataset:
        tables = [self.table(name) for name in DEVELOPMENT]
        labels = [file for name in DEVELOPMENT for file in self.archives[name][1:]]
        return read_dataset(tables, labels)

    @cached_property
    def left_out(self) -> dict[str, Figures]:
        found = gpufeat.evaluate(self.together, leave_out="table").metrics
        each = {NAMES[Path(fold["name"]).stem]: fold["figures"] for fold in found["folds"]}
        return each | {"Mean": found["figures"]}

    def pair(self, home: str, other: str, recipe: str = "full") -> Row:
        def work() -> Figures:
            model = self.model(home, recipe)
            if other == home:
                return model.about["figures"]
            table, labels = self.table(other, recipe), self.archives[other][1:]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--derm7pt", type=Path, required=True, metavar="RELEASE")
    parser.add_argument("--acral", type=Path, required=True, metavar="FOLDER")
    for name in ("ham", "isic", "ph2"):
        pair = {"type": Path, "nargs": 2, "metavar": ("IMAGES", "LABELS")}
        parser.add_argument(f"--{name}", required=name != "ph2", **pair)
    files = ("IMAGES", "GROUND_TRUTH", "METADATA")
    parser.add_argument("--milk", type=Path, nargs=3, required=True, metavar=files)
    parser.add_argument("--segmenter", metavar="NAME", help="for the tables that DIR lacks")
    parser.add_argument("--only", metavar="WORDS", help="the sections whose heading has these")
    parser.add_argument("--final", action="store_true", help="score the test sets")
    options = parser.parse_args()
    if options.final and not options.ph2:
        parser.error("--final needs --ph2")

    file = options.output / "scorecard.json"
    saved = json.loads(file.read_text()) if file.exists() else {}
    studies = Studies(options)
    for heading, rows in studies.sections():
        if options.only and options.only not in heading:
            continue
        heads = [heading, *(TITLES[name] for name in SHOWN)]
        print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        found = saved.setdefault(heading, {})
        for title, work in rows:
            if title not in found:
                found[title] = work()
                file.write_text(json.dumps(saved, indent=2))
            auc, *others = (found[title][name] for name in SHOWN)
            cells = [title, as_text(auc), *(f"{figure['value']:.3f}" for figure in others)]
            print(f"| {' | '.join(cells)} |", flush=True)
        if found.keys() >= CRITERIA.keys():
            mean = np.mean([found[name]["auc"]["value"] for name in CRITERIA])
            print(f"| The seven criteria, mean | {mean:.3f} | | | |")
        print()
    if not options.only or options.only in "Family left out":
        contributions(studies.together)


if __name__ == "__main__":
    main()
