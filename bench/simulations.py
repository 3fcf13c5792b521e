"""How often intervals cover the truth, and how often a test finds what is not there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control

import gpufeat
from bench.console import heads, row, show, trials
from gpufeat.association.clustered_regression import regressions
from gpufeat.association.effects import predictor, scored
from gpufeat.cohort.folds import assign_folds
from gpufeat.learn.figures import TITLES
from gpufeat.study.metrics import Scored

Scenario = tuple[pd.DataFrame, np.ndarray, np.ndarray]  # the features' scores, outcome and groups
POSITIVES = [5, 10, 30, 100]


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
    found = [world.draw(rng)[0].estimates for _ in range(rounds)]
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


def intervals(rounds: int = 1000, positives: list[int] = POSITIVES) -> None:
    """How often the 95% intervals cover the truth, and `compare` sees what is not there.

    Scores are normal. The positives' spread equals the negatives' or is twice as wide. Groups are
    single images, or have 1 to 8 images whose scores correlate by 0.7. Width is relative to the
    central 95% of the estimates themselves, which no honest interval can know.
    """
    rng = np.random.default_rng(0)
    cases = product(positives, (1, 9), (0.7, 0.9, 0.99), (1, 2), (False, True))
    worlds = [World(count, count * ratio, *rest) for count, ratio, *rest in cases]
    rows = []
    for world in worlds:
        first = coverage(world, rounds, rng)
        # The lowest of so many shares is mostly noise, so low ones are measured afresh.
        low = min(one["covered"] for one in first) < 0.945
        rows += coverage(world, 6 * rounds, rng) if low else first
    table = pd.DataFrame(rows)
    covered = table.groupby("figure")["covered"].agg(["min", "median"])
    show(f"Coverage in {len(worlds)} settings", covered)
    widths = table.pivot_table("width", "figure", "positives", "median")
    show("Median width, by positive groups", widths)
    equal = product(positives, (False, True))
    found = {(n, g): false_findings(World(n, 4 * n, 0.85, 1, g), rounds, rng) for n, g in equal}
    show("p < 0.05 between equal methods (positive groups, grouped)", pd.DataFrame(found).T)
    studies = product((150, 450), (0, 0.4, 0.8))
    found = {study: false_findings_after_fitting(*study, rounds // 2, rng) for study in studies}
    show("The same after cross-validation (rows, signal)", pd.DataFrame(found).T)


def scenarios(
    features: pd.DataFrame, lesions: np.ndarray, draw: np.random.Generator
) -> Iterator[tuple[str, Callable[[], Scenario]]]:
    whole = scored(features)

    def of_lesions(count: int, outcome: Callable[[int], np.ndarray]) -> Scenario:
        rows = np.isin(lesions, draw.permutation(lesions.max() + 1)[:count])
        groups = pd.factorize(lesions[rows])[0]
        return whole if rows.all() else scored(features[rows]), outcome(count)[groups], groups

    def cases(positive: int) -> Callable[[int], np.ndarray]:
        return lambda count: draw.permutation(count) < positive

    def of_patients(sizes: np.ndarray, between: float, within: float) -> Scenario:
        """Made-up patients, whose lesions are alike: they are neighbours in one feature."""
        rows = features.iloc[draw.permutation(len(features))[: sizes.sum()]]
        rows = rows.sort_values(draw.choice(features.columns))
        groups = np.repeat(np.arange(len(sizes)), draw.permutation(sizes))
        outcome = between * draw.normal(size=len(sizes))[groups]
        return scored(rows), outcome + within * draw.normal(size=len(rows)), groups

    every, uneven = lesions.max() + 1, np.array([400, 200, 100, *[10] * 7, *[1] * 20])
    yield "All lesions, binary", lambda: of_lesions(every, cases(every // 2))
    yield "All lesions, skewed", lambda: of_lesions(every, lambda n: draw.lognormal(size=n))
    yield "1,000 lesions, 5 positive", lambda: of_lesions(1000, cases(5))
    yield "1,000 lesions, 20 positive", lambda: of_lesions(1000, cases(20))
    yield "300 lesions, ordinal", lambda: of_lesions(300, lambda n: draw.poisson(1, n))
    yield "12 lesions, binary", lambda: of_lesions(12, cases(6))
    yield "8 groups of 50", lambda: of_patients(np.full(8, 50), 1, 0)
    yield "30 groups of 1 to 400", lambda: of_patients(uneven, 1, 0)
    yield "The same, varying within groups", lambda: of_patients(uneven, 1, 1)


def by_associate(features: pd.DataFrame, outcome: np.ndarray, groups: np.ndarray) -> np.ndarray:
    table = regressions(features, predictor(outcome), np.empty((len(groups), 0)), groups)
    return table["p"].dropna().to_numpy()


def associations(table: Path, labels: Path, runs: int = 200, only: str = "", seed: int = 0) -> None:
    """How often `associate` finds anything in an outcome that is random.

    The table and labels are HAM10000's. Every scenario keeps the real features and draws a new
    outcome for each run; --only takes a part of their names.
    """
    features, _, lesions = gpufeat.load_dataset(table, labels)
    draw = np.random.default_rng(seed)
    heads("Scenario", "`associate`: any q < 0.05", "p < 0.05")
    for name, scenario in scenarios(features, pd.factorize(lesions)[0], draw):
        if only in name:
            results = [by_associate(*scenario()) for _ in range(runs)]
            finding = sum((false_discovery_control(p) < 0.05).any() for p in results)
            row(name, f"{finding} of {runs}", f"{np.mean(np.concatenate(results) < 0.05):.1%}")


main = trials(intervals, associations)
