"""How often the 95% intervals cover the truth, and how often `compare` sees what is not there.

python -m bench.intervals [--rounds N]

Scores are normal. The positives' spread equals the negatives' or is twice as wide. Groups are
single images, or have 1 to 8 images whose scores correlate by 0.7. Width is relative to the
central 95% of the estimates themselves, which no honest interval can know.
"""

import argparse
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gpufeat.cohort.folds import assign_folds
from gpufeat.learn.figures import TITLES
from gpufeat.study.metrics import Scored


@dataclass(frozen=True)
class World:
    positives: int
    negatives: int
    auc: float
    spread: float
    grouped: bool

    @property
    def shift(self) -> float:
        return ndtri(self.auc) * np.hypot(1, self.spread)

    @property
    def cut(self) -> float:
        return self.shift / (1 + self.spread)

    def draw(self, rng: np.random.Generator, methods: int = 1) -> list[Scored]:
        """Equally good methods' scores of the same images. They correlate by 0.6."""
        count = self.positives + self.negatives
        sizes = rng.choice([1, 1, 1, 2, 2, 3, 4, 8], count) if self.grouped else 1
        groups = np.repeat(np.arange(count), sizes)
        labels = (groups < self.positives).astype(int)
        noise = np.sqrt(0.7) * rng.normal(size=(methods + 1, count))[:, groups]
        noise += np.sqrt(0.3) * rng.normal(size=noise.shape)
        noise = np.sqrt(0.6) * noise[:1] + np.sqrt(0.4) * noise[1:]
        scores = np.where(labels, self.shift + self.spread * noise, noise)[:, None]
        return [Scored.of(labels, groups, each, (each >= self.cut) * 1) for each in scores]

    def truth(self) -> dict[str, float]:
        cuts = self.shift + self.spread * ndtri(np.linspace(0, 1, 20_001)[1::2])
        true = self.positives * ndtr((self.shift - cuts) / self.spread)
        calls = ("accuracy", "sensitivity", "specificity", "balanced_accuracy")
        return dict.fromkeys(calls, ndtr(self.cut)) | {
            "auc": self.auc,
            "pr_auc": np.mean(true / (true + self.negatives * ndtr(-cuts))),
            "specificity_at_95_sensitivity": ndtr(self.shift + self.spread * ndtri(0.05)),
        }


def coverage(world: World, rounds: int, rng: np.random.Generator) -> list[dict]:
    found = [world.draw(rng)[0].estimates() for _ in range(rounds)]
    rows = []
    for name, truth in world.truth().items():
        value, low, high = np.array([(e[name].value, e[name].low, e[name].high) for e in found]).T
        ideal = np.ptp(np.quantile(value, [0.025, 0.975]))
        covered = np.mean((low <= truth) & (truth <= high))
        width = np.mean(high - low) / ideal if ideal else np.nan
        rows.append(vars(world) | {"figure": TITLES[name], "covered": covered, "width": width})
    return rows


def false_findings(world: World, rounds: int, rng: np.random.Generator) -> dict[str, float]:
    found = [Scored.less(*world.draw(rng, 2), crossed=False) for _ in range(rounds)]
    names = ("auc", "sensitivity", "balanced_accuracy")
    return {TITLES[name]: np.mean([one[name]["p"] < 0.05 for one in found]) for name in names}


def cross_validated(values: np.ndarray, labels: np.ndarray, seed: int) -> Scored:
    """By ridge regression, which is quick enough for thousands of studies."""
    groups, scores = np.arange(len(labels)), np.empty((1, len(labels)))
    folds = assign_folds(labels, groups, 10, seed)
    for held in (folds == fold for fold in range(10)):
        centred = values - values[~held].mean(axis=0)
        known = centred[~held]
        line = np.linalg.solve(
            known.T @ known + 100 * np.eye(known.shape[1]), labels[~held] @ known
        )
        scores[0, held] = centred[held] @ line / np.std(known @ line)
    return Scored.of(labels, groups, scores, (scores > 0) * 1)


def false_findings_after_fitting(
    rows: int, signal: float, rounds: int, rng: np.random.Generator
) -> dict[str, float]:
    labels, found = (np.arange(rows) % 3 == 0) * 1, []
    for _ in range(rounds):
        one, other = rng.normal(size=(2, rows, 20)) + signal * np.outer(labels, np.arange(20) < 3)
        first, *rivals = (
            cross_validated(v, labels, s) for v, s in ((one, 0), (other, 0), (one, 1))
        )
        found.append([first.less(rival, crossed=True)["auc"]["p"] < 0.05 for rival in rivals])
    return dict(zip(("Equal columns", "Other folds"), np.mean(found, axis=0), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    rounds, rng = parser.parse_args().rounds, np.random.default_rng(0)
    cases = product((5, 10, 30, 100), (1, 9), (0.7, 0.9, 0.99), (1, 2), (False, True))
    worlds = [World(positives, positives * ratio, *rest) for positives, ratio, *rest in cases]
    rows = []
    for world in worlds:
        first = coverage(world, rounds, rng)
        # The lowest of so many shares is mostly noise, so low ones are measured afresh.
        low = min(row["covered"] for row in first) < 0.945
        rows += coverage(world, 6 * rounds, rng) if low else first
    table = pd.DataFrame(rows)
    print(f"Coverage in {len(worlds)} settings")
    print(table.groupby("figure")["covered"].agg(["min", "median"]).round(3))
    print("\nMedian width, by positive groups")
    print(table.pivot_table("width", "figure", "positives", "median").round(2))
    print("\nThe lowest", table.nsmallest(8, "covered").round(3).to_string(), sep="\n")
    print("\nShare of p < 0.05 between equally good methods, by positive groups and grouping")
    equal = product((10, 30, 100), (False, True))
    found = {(n, g): false_findings(World(n, 4 * n, 0.85, 1, g), rounds, rng) for n, g in equal}
    print(pd.DataFrame(found).T.round(3))
    print("\nThe same for the AUCs of two cross-validations, by rows and signal")
    studies = product((150, 450), (0, 0.4, 0.8))
    found = {study: false_findings_after_fitting(*study, rounds // 2, rng) for study in studies}
    print(pd.DataFrame(found).T.round(3))


if __name__ == "__main__":
    main()
