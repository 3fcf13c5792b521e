"""The CPU backend beside the plain baseline, and beside itself. All ratios come from this one run.

python -m bench.cpu IMAGES [IMAGES ...]     folders of real images of 0.3 to 0.8 MP
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gpufeat.diagnostics.timing import describe_all, images_per_second
from gpufeat.io.images import load_pixels
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.items import find_items
from gpufeat.settings import RECIPES, Settings
from tests import baseline, patterns

EACH = 8


def best_seconds(work, runs=3):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(runs))


def ours_ms(images, workers=1, **settings):
    engine = Engine(Settings.of(size=0, **settings), "cpu", workers)
    return 1e3 / max(images_per_second(engine, list(map(Sample, images)), 0.7) for _ in range(2))


def against_baseline(images):
    """Ours includes the conversion to planes and to grey; the baseline's families do not."""
    grays, total = [baseline.to_gray(image) for image in images], 0
    print("| One core, ms an image | Baseline | gpufeat | Ratio |\n|---|---|---|---|")
    for family in RECIPES["kruk2015"].families:
        plain, inputs = getattr(baseline, family), images if family == "glcm" else grays
        theirs = 1e3 * best_seconds(lambda: list(map(plain, inputs)), 2) / len(images)  # noqa: B023
        choices = {"recipe": "kruk2015", "features": family, "clean": False}
        ours = ours_ms(images, **choices)
        found = patterns.describe(images, **choices)
        expected = [[row[name] for name in found] for row in map(plain, inputs)]
        if not np.allclose(found, expected, 1e-8, 1e-11, equal_nan=True):
            sys.exit(f"{family} disagrees with the baseline, so their times cannot be compared.")
        print(f"| `{family}` | {theirs:.1f} | {ours:.2f} | {theirs / ours:.1f}× |")
        total += theirs
    ours = ours_ms(images, recipe="kruk2015", clean=False)
    print(f"| all 81 | {total:.0f} | {ours:.1f} | {total / ours:.0f}× |\n")


def against_itself(images):
    times = {recipe: ours_ms(images, recipe=recipe) for recipe in RECIPES}
    print(
        "| With cleaning | ms an image | Against `kruk2015` | 2 cores against 1 |",
        "|---" * 4 + "|",
        sep="\n",
    )
    for recipe, ms in times.items():
        gain = ms / ours_ms(images * 4, 2, recipe=recipe)
        print(f"| `{recipe}` | {ms:.1f} | {ms / times['kruk2015']:.2f}× | {gain:.2f}× |")


def worst_content(images):
    real = [image for image in images if image.shape == images[0].shape]
    size = real[0].shape[:2]
    y, x = np.indices(size)
    thick = np.kron(
        patterns.spiral(size[0] // 3 + 1, size[1] // 3 + 1), np.ones((3, 3, 1), np.uint8)
    )
    cases = {
        "noise": patterns.noise(*size),
        "two-tone noise": patterns.noise(*size, levels=2),
        "spiral": patterns.spiral(*size),
        "shaded spiral": patterns.spiral(*size) + patterns.noise(*size) // 16,
        "thick spiral": thick[: size[0], : size[1]] + patterns.noise(*size) // 16,
        "checkerboard": patterns.checkerboard(*size),
        "stripes": patterns.as_rgb(np.where(x % 9 < 3, 40, 200) + y % 7),
        "grid": patterns.as_rgb(np.where((x % 8 < 2) & (y % 8 < 2), 200, 40) + y % 7),
    }
    choices = {"the 81 alone": {"recipe": "kruk2015", "clean": False}, "`full`": {}}
    usual = [ours_ms(real, **settings) for settings in choices.values()]
    print(f"\n| Time against a real image | {' | '.join(choices)} |\n|---|---|---|")
    for name, image in cases.items():
        took = (ours_ms([image], **settings) for settings in choices.values())
        print(f"| {name} |", *(f"{a / b:.1f}× |" for a, b in zip(took, usual, strict=True)))


def start_up(path):
    def command(*arguments):
        subprocess.run(
            [sys.executable, "-m", "gpufeat", *arguments], check=True, capture_output=True
        )

    def one_image():
        with tempfile.TemporaryDirectory() as folder:
            command("extract", path, "-o", Path(folder, "table.parquet"), "--backend", "cpu")

    print(f"\n`gpufeat --help`: {best_seconds(lambda: command('--help'), 5):.2f} s")
    print(f"`gpufeat extract`, one image, recipe `full`: {best_seconds(one_image, 4):.2f} s")


if __name__ == "__main__":
    paths, images = [], []
    for folder in sys.argv[1:]:
        found = [item.image.path for item in find_items([folder], None).items]
        loaded = ((path, load_pixels(path, 0)) for path in found[:: max(len(found) // 20, 1)])
        for path, image in [pair for pair in loaded if 0.26e6 < pair[1].size / 3 < 0.8e6][:EACH]:
            paths.append(path)
            images.append(image)
    print(f"{len(images)} images, {np.mean([i.size for i in images]) / 3e6:.2f} MP on average\n")
    describe_all(Engine(Settings.of(), "cpu"), [Sample(images[0])])
    against_baseline(images)
    against_itself(images)
    worst_content(images)
    start_up(paths[0])
