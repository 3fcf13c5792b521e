"""The CPU backend against the baseline, and against another checkout. Ratios come from one run."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq

from bench.console import Passed, heads, row, scratch, trials
from bench.inputs import copy_sample, pixels_of, sample
from bench.timing import COSTS, ROOT, Cost, command, in_turns, seconds
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.diagnostics.timing import images_per_second
from gpufeat.prepare.frame import find_frames
from gpufeat.prepare.scene import prepare, segment
from gpufeat.run.engine import Engine, Sample
from gpufeat.settings import RECIPES, SEGMENTERS, Settings
from tests import baseline, patterns

THE_81 = {"recipe": "kruk2015", "clean": False}
STEADY_SECONDS = 0.7
BATCH = 8  # the engine's batches hold so many images of 600×450


def ours_ms(images: list[np.ndarray], workers: int = 1, **settings: object) -> float:
    engine = Engine(Settings.of(size=0, **settings), "cpu", workers)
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
        ms, ours = 1e3 * took / len(images), ours_ms(images, features=family, **THE_81)
        row(f"`{family}`", f"{ms:.1f}", f"{ours:.2f}", f"{ms / ours:.1f}×")
        total += ms
    ours = ours_ms(images, **THE_81)
    row("All 81", f"{total:,.0f}", f"{ours:.1f}", f"{total / ours:.1f}×")


def recipes(folders: list[Path], each: int = 8) -> None:
    """Each recipe on one core and on two, and the contents that take longest."""
    images = _images(folders, each)
    times = {recipe: ours_ms(images, recipe=recipe) for recipe in RECIPES}
    heads("With cleaning", "One core, ms an image", "Against `kruk2015`", "2 cores against 1")
    for recipe, ms in times.items():
        gain = ms / ours_ms(images * 4, 2, recipe=recipe)
        row(f"`{recipe}`", f"{ms:.1f}", f"{ms / times['kruk2015']:.2f}×", f"{gain:.2f}×")

    real = [image for image in images if image.shape == images[0].shape]
    size = real[0].shape[:2]
    y, x = np.indices(size)
    thick = patterns.spiral(size[0] // 3 + 1, size[1] // 3 + 1).repeat(3, 0).repeat(3, 1)
    contents = {
        "noise": patterns.noise(*size),
        "two-tone noise": patterns.noise(*size, levels=2),
        "spiral": patterns.spiral(*size),
        "shaded spiral": patterns.spiral(*size) + patterns.noise(*size) // 16,
        "thick spiral": thick[: size[0], : size[1]] + patterns.noise(*size) // 16,
        "checkerboard": patterns.checkerboard(*size),
        "stripes": patterns.as_rgb(np.where(x % 9 < 3, 40, 200) + y % 7),
        "grid": patterns.as_rgb(np.where((x % 8 < 2) & (y % 8 < 2), 200, 40) + y % 7),
    }
    usual = [(settings, ours_ms(real, **settings)) for settings in (THE_81, {})]
    heads("Time against a real image", "The 81 alone", "`full`")
    for name, image in contents.items():
        row(name, *(f"{ours_ms([image], **settings) / ms:.1f}×" for settings, ms in usual))


def segmenters(images: Path, count: int = 64, rounds: int = 15) -> None:
    """Each segmenter's time on one core, from an image's thumbnail to its soft mask."""
    samples, backend = list(map(Sample, pixels_of(sample(images, count)))), CpuBackend()
    took, threads = dict.fromkeys(SEGMENTERS, 0.0), cv2.getNumThreads()
    cv2.setNumThreads(0)
    for start in range(0, len(samples), BATCH):
        scene = prepare(backend, Settings.of(), samples[start : start + BATCH], with_lesions=False)
        fields = find_frames(backend, scene.thumbnails, scene.rgb.layout.sizes).fields
        for name in SEGMENTERS:
            took[name] += seconds(partial(segment, backend, name, scene.thumbnails, fields), rounds)
    cv2.setNumThreads(threads)
    heads("Segmenter", "ms an image")
    for name, total in took.items():
        row(name, f"{1e3 * total / len(samples):.2f}")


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


main = trials(descriptors, recipes, segmenters, extract, first_run, evaluate)
