"""The CPU backend against the baseline, and against another checkout. Ratios come from one run."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench.console import Passed, heads, row, scratch, trials
from bench.inputs import copy_sample, pixels_of, sample
from bench.timing import COSTS, ROOT, Cost, command, in_turns, process, seconds
from gpufeat.diagnostics.timing import images_per_second
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import RECIPES, Settings
from tests import baseline, patterns

THE_81 = {"recipe": "kruk2015", "clean": False}
STEADY_SECONDS = 0.7


def _ours_ms(images: list[np.ndarray], **settings: object) -> float:
    engine = Engine(Settings.of(size=0, **settings), "cpu", 1)
    samples = list(map(Sample, images))
    return 1e3 / max(images_per_second(engine, samples, STEADY_SECONDS) for _ in range(2))


def _images(folders: list[Path], each: int) -> list[np.ndarray]:
    """At their own sizes, up to 0.8 MP."""
    images = []
    for folder in folders:
        found = pixels_of(sample(folder, 3 * each), 0)
        images += [image for image in found if image.size / 3 < 0.8e6][:each]
    print(f"{len(images)} images, {np.mean([i.size for i in images]) / 3e6:.2f} MP on average")
    return images


def descriptors(folders: list[Path], each: int = 8, rounds: int = 2) -> None:
    """The 81 descriptors against the baseline, on one core.

    Ours include the conversion to planes and to grey; the baseline's families do not.
    """
    images = _images(folders, each)
    grays, total = [baseline.to_gray(image) for image in images], 0.0
    heads("One core, ms an image", "Baseline", "gpufeat", "Ratio")
    for family in RECIPES["kruk2015"].families:
        plain, inputs, theirs = getattr(baseline, family), images if family == "glcm" else grays, []
        took = seconds(lambda: theirs.append(list(map(plain, inputs))), rounds)  # noqa: B023
        found = patterns.describe(images, features=family, **THE_81)
        expected = [[values[name] for name in found] for values in theirs[0]]
        if not np.allclose(found, expected, 1e-8, 1e-11, equal_nan=True):
            sys.exit(f"{family} disagrees with the baseline, so their times cannot be compared.")
        ms, ours = 1e3 * took / len(images), _ours_ms(images, features=family, **THE_81)
        row(f"`{family}`", f"{ms:.1f}", f"{ours:.2f}", f"{ms / ours:.1f}×")
        total += ms
    ours = _ours_ms(images, **THE_81)
    row("All 81", f"{total:,.0f}", f"{ours:.1f}", f"{total / ours:.1f}×")


def _side_by_side(title: str, checkout: Path, rounds: int, run: Callable[..., Cost]) -> None:
    sides = {"there": checkout, "here": ROOT}
    best = in_turns({side: partial(run, side, at) for side, at in sides.items()}, rounds)
    heads(title, *COSTS, "Speed", "By CPU time")
    there = best["there"]
    for side, cost in best.items():
        gains = there.seconds / cost.seconds, there.cpu_seconds / cost.cpu_seconds
        row(side.title(), *cost.cells(), *(f"{gain:.2f}×" for gain in gains))


def _extract(files: Path, options: list[str], side: str, checkout: Path, **variables: str) -> Cost:
    with scratch() as folder:  # a table that is there would be resumed
        words = files, "-o", folder / f"{side}.parquet", "--backend", "cpu", *options
        return command("extract", *words, checkout=checkout, **variables)


def extract(
    checkout: Path, images: Path, options: Passed = None, count: int = 1000, rounds: int = 2
) -> None:
    """Files to a table, here and in another checkout, each with its own defaults."""
    with scratch() as work:
        few, files = copy_sample(images, 4, work / "few"), copy_sample(images, count, work / "all")
        for place in (checkout, ROOT):  # fills the compile caches
            _extract(few, options or [], "warm", place)
        title = f"`extract`, {len(list(files.iterdir())):,} files"
        _side_by_side(title, checkout, rounds, partial(_extract, files, options or []))


def first_run(
    checkout: Path, images: Path, options: Passed = None, count: int = 20, rounds: int = 1
) -> None:
    """A first `extract`, with an empty compile cache, here and in another checkout."""

    def run(side: str, place: Path) -> Cost:
        with scratch() as cache:
            return _extract(files, options or [], side, place, NUMBA_CACHE_DIR=str(cache))

    with scratch() as work:
        files = copy_sample(images, count, work / "images")
        _side_by_side("A first `extract`", checkout, rounds, run)


def evaluate(
    checkout: Path,
    table: Path,
    labels: Path,
    options: Passed = None,
    rows: int | None = None,
    rounds: int = 1,
) -> None:
    """`evaluate` here and in another checkout, and how far its figures differ.

    Both must be able to open the table. --rows takes a random part of it. Add --multiclass for
    all classes.
    """

    def run(side: str, place: Path) -> Cost:
        words = work / "t.parquet", "--labels", labels.absolute(), "-o", work / side, "--overwrite"
        return command("evaluate", *words, "--backend", "cpu", *options or [], checkout=place)

    with scratch() as work:
        whole = pq.read_table(table)  # which keeps the table's format as it is
        part = whole.take(np.sort(np.random.default_rng(0).permutation(len(whole))[:rows]))
        pq.write_table(part, work / "t.parquet")
        _side_by_side(f"`evaluate`, {len(part):,} rows", checkout, rounds, run)
        there, here = (
            json.loads((work / side / "metrics.json").read_text())["figures"]
            for side in ("there", "here")
        )
    heads("Figure", "There", "Here", "Difference")
    for name in filter(here.get, there):
        before, after = there[name]["value"], here[name]["value"]
        row(name, f"{before:.4f}", f"{after:.4f}", f"{after - before:+.4f}")


def python(checkout: Path, words: Passed, rounds: int = 2) -> None:
    """Python with these arguments, here and in another checkout. Paths must be absolute.

    The best round counts, so that is a later one if the first fills a cache.
    """
    _side_by_side(
        "Python", checkout, rounds, lambda _, at: process(sys.executable, *words, checkout=at)
    )


main = trials(descriptors, extract, first_run, evaluate, python)
