"""The largest files, and the audit of a large archive."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.console import Passed, heads, row, scratch, trials
from bench.inputs import jpegs, made_up_fingerprints, write_files
from bench.timing import COSTS, command, seconds
from gpufeat.io.tables import read_table, write_table

DRAWN = "document.querySelector('.tile') && !document.querySelector('.frame:empty')"
STEPS = {
    "Opening the gallery": "gallery",
    "Sorting": "gallery?sort=qc_hair&all=1",
    "Filtering": "gallery?sort=oddness&class=melanoma",
    "Searching": "gallery?text=777",
    "Repeated lesions": "repeats",
}


def large(options: Passed = None, count: int = 64, width: int = 5656) -> None:
    """Time and peak memory on JPEG files, by default of 24 megapixels."""
    heads("Files", *COSTS)
    with scratch() as work:
        for name, files in {"warm": jpegs(1, 64), "large": jpegs(count, width)}.items():
            words = write_files(work / name, files), "-o", work / f"{name}.parquet"
            cost = command("extract", *words, *options or [])
    row(count, *cost.cells())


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


main = trials(large, audit)
