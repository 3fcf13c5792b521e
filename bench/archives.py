"""Whole archives: kills, growth of time and memory, the largest files and a large audit."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from bench.console import Passed, heads, row, scratch, trials
from bench.inputs import jpegs, made_up_fingerprints, write_files
from bench.timing import COSTS, Cost, command, seconds
from gpufeat.io.tables import read_table, write_table
from gpufeat.settings import MAX_PIXELS

SMALL = 64  # pixels wide
DRAWN = "document.querySelector('.tile') && !document.querySelector('.frame:empty')"
STEPS = {
    "Opening the gallery": "gallery",
    "Sorting": "gallery?sort=qc_hair&all=1",
    "Filtering": "gallery?sort=oddness&class=positive",
    "Searching": "gallery?text=777",
    "Repeated lesions": "repeats",
}


def _extract(images: Path, options: list[str] | None) -> Cost:
    """To a table beside the folder."""
    return command("extract", images, "-o", images.with_suffix(".parquet"), *options or [])


@contextmanager
def _warmed_up(options: list[str] | None) -> Iterator[Path]:
    with scratch() as work:
        _extract(write_files(work / "first", jpegs(2, SMALL)), options)
        yield work


def kills(options: Passed = None, count: int = 20_000, times: int = 20) -> None:
    """Each kill falls at a random moment: a quarter during start-up, the rest among the rows."""

    def saved() -> int:
        return checkpoint.stat().st_size if checkpoint.exists() else 0

    with _warmed_up(options) as work:
        images, rng = write_files(work / "images", jpegs(count, SMALL)), np.random.default_rng(0)
        whole, idle = (_extract(images, options).seconds for _ in range(2))
        table, checkpoint = work / "images.parquet", work / "images.parquet.checkpoint"
        expected = read_table(table)
        table.unlink()
        words = [sys.executable, "-m", "gpufeat", "extract", images, "-o", table, *(options or [])]
        for kill in range(1, times + 1):
            before, process = saved(), subprocess.Popen(words, stdout=subprocess.DEVNULL)
            if rng.random() < 0.25:
                time.sleep(rng.uniform(0, idle))
            else:
                while saved() == before and process.poll() is None:
                    time.sleep(0.005)
                time.sleep(rng.uniform(0, max(whole - idle, 0) / times / 2))
            process.kill()
            if process.wait() != -9 or table.exists():
                sys.exit(f"The run ended before kill {kill}: give a larger --count.")
            print(f"Kill {kill}: the checkpoint has {saved():,} bytes.")
        _extract(images, options)
        if not read_table(table).equals(expected):
            sys.exit("The tables differ.")
    print(f"After {times} kills the {count:,} rows equal those of an undisturbed run.")


def growth(options: Passed = None, count: int = 100_000) -> None:
    """A folder grows tenfold, and then by one image."""
    files, few = jpegs(count + 1, SMALL), count // 10
    heads("Images", "New", *COSTS)
    with _warmed_up(options) as work:
        for total, new in ((few, few), (few, 0), (count, count - few), (count, 0), (count + 1, 1)):
            images = write_files(work / "images", islice(files, new))
            row(total, new, *_extract(images, options).cells())


def large(options: Passed = None, count: int = 64, width: int = 5656) -> None:
    """JPEG and BMP files, by default of 24 megapixels."""
    heads("Files", *COSTS)
    with _warmed_up(options) as work:
        (jpeg,) = write_files(work / "one", jpegs(1, width)).iterdir()
        cv2.imwrite(str(bmp := jpeg.with_suffix(".bmp")), cv2.imread(str(jpeg)))
        for file in (jpeg, bmp):
            data = file.read_bytes()
            files = ((f"{n}{file.suffix}", data + b"%d" % n) for n in range(count))
            folder = write_files(work / file.suffix[1:], files)
            row(f"{count} {file.suffix}", *_extract(folder, options).cells())


def white(options: Passed = None, pixels: int = MAX_PIXELS) -> None:
    """Every sum is at its largest on the largest white image, all lesion. Only sizes may differ."""
    with scratch() as work:
        (images := work / "white").mkdir()
        for name, side in (("large", int(pixels**0.5)), ("small", 512)):
            for file in (f"{name}.png", f"{name}_mask.png"):
                cv2.imwrite(str(images / file), np.full((side, side), 255, np.uint8))
        _extract(images, [*(options or []), "--size=0", f"--masks={images}"])
        table = read_table(work / "white.parquet").set_index("id")
    values = table.loc[["large", "small"], table.attrs["gpufeat"]["roles"]["feature"]].astype(float)
    heads(f"Differing, of {values.shape[1]} columns", f"{pixels / 1e6:.1f} MP", "512×512")
    for name, (big, small) in values.items():
        if not np.isclose(big, small, equal_nan=True):
            row(name, f"{big:.9g}", f"{small:.9g}")


def audit(
    table: Path, options: Passed = None, rows: int = 100_000, browser: str | None = None
) -> None:
    """The time and disk that an audit takes, and how soon its page answers in a Chromium.

    The rows repeat those of the table, whose images must be at hand, under new ids and with
    made-up fingerprints.
    """
    real, ids = read_table(table), [f"image_{number:07}" for number in range(rows)]
    # In whole fours, or equal files and matches would chain all rows into one group.
    repeated = real.iloc[np.arange(rows) % (len(real) // 4 * 4)].reset_index(drop=True)
    positive = np.random.default_rng(0).random(rows)[np.arange(rows) // 2] < 0.1
    labels = pd.DataFrame({"id": ids, "diagnosis": np.where(positive, "melanoma", "nevus")})
    with scratch() as work:
        file, page = work / "t.parquet", work / "out" / "audit.html"
        write_table(repeated.assign(id=ids, fingerprint=made_up_fingerprints(rows)), file)
        labels.to_csv(work / "labels.csv", index=False)
        words = file, "--labels", work / "labels.csv", "-o", page.parent, *(options or [])
        cost = command("audit", *words)
        sizes = [path.stat().st_size / 1e6 for path in (page, *page.parent.rglob("*.*"))]
        heads("Rows", *COSTS, "Files", "Their size", "audit.html")
        row(rows, *cost.cells(), len(sizes) - 1, f"{sum(sizes[1:]):.1f} MB", f"{sizes[0]:.1f} MB")
        if browser:
            _browse(page, browser)


def _browse(file: Path, browser: str) -> None:
    from playwright.sync_api import sync_playwright

    def show(view: str) -> float:
        page.evaluate("document.getElementById('results')?.replaceChildren()")
        return seconds(
            lambda: (page.goto(f"{file.as_uri()}#{view}"), page.wait_for_function(DRAWN))
        )

    heads("In the page", "Seconds")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(bypass_csp=True)
        for step, view in STEPS.items():
            row(step, f"{show(view):.2f}")


main = trials(kills, growth, large, white, audit)
