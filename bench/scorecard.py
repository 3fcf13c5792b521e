"""The defaults' AUC within archives, across them, and for Derm7pt's seven criteria.

python -m bench.scorecard -o DIR --derm7pt RELEASE --ham IMAGES LABELS --isic IMAGES LABELS
                          --acral FOLDER [--final --ph2 IMAGES LABELS]

Only --final scores the test sets. Without it Derm7pt's valid part stands in for its test part.
Tables that are already in DIR are used as they are, and so are the figures in scorecard.json.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import gpufeat
from bench.accuracy import table_of
from bench.derm7pt import CRITERIA, cases, derm7pt_table
from gpufeat.learn.figures import as_text
from gpufeat.settings import Settings

Figure = dict[str, Any]


def auc(metrics: dict[str, Any]) -> Figure:
    return metrics["figures"]["auc"]


def studies(options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Figure]]]:
    """Each row's title, and the work that gives its figure."""
    archives = {name: getattr(options, name) for name in ("ham", "isic", "ph2")}
    archives["acral"] = [options.acral, *sorted(options.acral.glob("*/metadata.csv"))]
    table = partial(table_of, settings=Settings.of(), archives=archives, folder=options.output)
    derm, answers = derm7pt_table(options.derm7pt, options.output), cases(options.derm7pt)
    development = answers[answers["split"].isin(["train", "valid"])]
    if not options.final:
        answers = development.replace({"split": {"valid": "test"}})

    def in_derm7pt(question: str) -> Figure:
        labels = answers[["image", "split"]].assign(label=answers[question])
        return auc(gpufeat.evaluate(derm, labels, split="split").metrics)

    for question in ("Melanoma", *CRITERIA):
        part = "test" if options.final else "valid"
        yield f"Derm7pt's {part} part: {question}", partial(in_derm7pt, question)

    ham = cache(lambda: gpufeat.train(table("ham"), options.ham[1]))
    yield "HAM10000, grouped by lesion", lambda: auc(ham().about)
    if options.final:
        ph2 = partial(gpufeat.evaluate, table("ph2"), options.ph2[1])
        yield "HAM10000 → PH2", lambda: auc(ph2(model=ham()).metrics)
        yield "PH2", lambda: auc(ph2().metrics)

    @cache
    def left_out() -> dict[str, Figure]:
        names = ("ham", "isic", "acral")
        labels = [development[["image"]].assign(label=development["Melanoma"])]
        labels += [file for name in names for file in archives[name][1:]]
        found = gpufeat.evaluate([derm, *map(table, names)], labels, leave_out="table").metrics
        return {Path(fold["name"]).stem: auc(fold) for fold in found["folds"]} | {
            "mean": auc(found)
        }

    for name in ("ham", "derm7pt", "isic", "acral", "mean"):
        yield f"Left out: {name}", partial(lambda name: left_out()[name], name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--derm7pt", type=Path, required=True, metavar="RELEASE")
    parser.add_argument("--acral", type=Path, required=True, metavar="FOLDER")
    for name in ("ham", "isic", "ph2"):
        pair = {"type": Path, "nargs": 2, "metavar": ("IMAGES", "LABELS")}
        parser.add_argument(f"--{name}", required=name != "ph2", **pair)
    parser.add_argument("--final", action="store_true", help="score the test sets")
    options = parser.parse_args()
    if options.final and not options.ph2:
        parser.error("--final needs --ph2")

    saved = options.output / "scorecard.json"
    figures = json.loads(saved.read_text()) if saved.exists() else {}
    criteria = []
    print("| Study | AUC |\n|---|---|")
    for title, work in studies(options):
        if title not in figures:
            figures[title] = work()
            saved.write_text(json.dumps(figures, indent=2))
        print(f"| {title} | {as_text(figures[title])} |", flush=True)
        if title.endswith(tuple(CRITERIA)):
            criteria.append(figures[title]["value"])
    print(f"| Derm7pt's seven criteria, mean | {np.mean(criteria):.3f} |")


if __name__ == "__main__":
    main()
