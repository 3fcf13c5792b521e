"""The time and disk that an audit of many rows takes to make, and how soon its page answers.

The rows repeat those of a real table, whose images must be at hand, under new ids and with made-up
fingerprints, of which every fourth repeats a lesion. --browser needs Playwright.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.io.tables import read_table, write_table
from tests.fingerprints import random_patterns, texts_of, worn

PART = 1000
DRAWN = "document.querySelector('.tile') && !document.querySelector('.frame:empty')"
STEPS = {
    "Opening the gallery": "gallery",
    "Sorting": "gallery?sort=qc_hair&all=1",
    "Filtering": "gallery?sort=oddness&class=melanoma",
    "Searching": "gallery?text=777",
    "Repeated lesions": "repeats",
}


def write_study(source: Path, rows: int, folder: Path) -> None:
    real = read_table(source)
    # In whole fours, or equal files and matches would chain all rows into one group.
    table = real.iloc[np.arange(rows) % (len(real) // 4 * 4)].reset_index(drop=True)
    prints = []
    for seed in range(-(-rows // PART)):
        patterns = random_patterns(PART, seed)
        patterns[1::4] = worn(patterns[::4], 0.05, seed)
        prints += texts_of(patterns)
    ids = [f"image_{row:07}" for row in range(rows)]
    write_table(table.assign(id=ids, fingerprint=prints[:rows]), folder / "t.parquet")
    positive = np.random.default_rng(0).random(rows)[np.arange(rows) // 2] < 0.1
    labels = pd.DataFrame({"id": ids, "diagnosis": np.where(positive, "melanoma", "nevus")})
    labels.to_csv(folder / "labels.csv", index=False)


def make(folder: Path, options: list[str]) -> None:
    command = [sys.executable, "-m", "gpufeat", "audit", folder / "t.parquet", "-o", folder / "out"]
    command += ["--labels", folder / "labels.csv", *options]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("The audit failed.")
    sizes = {path.name: path.stat().st_size / 1e6 for path in (folder / "out").rglob("*.*")}
    print(
        f"Made in {time.perf_counter() - start:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of "
        f"CPU, {usage.ru_maxrss / 2**20:.1f} GiB): {len(sizes):,} files of "
        f"{sum(sizes.values()):.0f} MB, of which audit.html has {sizes['audit.html']:.1f}"
    )


def use(page_file: Path, browser: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(bypass_csp=True)
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        busy = 0.0
        for step, view in STEPS.items():
            page.evaluate("document.getElementById('results')?.replaceChildren()")
            start, before = time.perf_counter(), busy
            page.goto(f"{page_file.as_uri()}#{view}")
            page.wait_for_function(DRAWN)
            seconds = time.perf_counter() - start
            metrics = {
                m["name"]: m["value"] for m in meter.send("Performance.getMetrics")["metrics"]
            }
            busy = metrics["TaskDuration"]
            print(f"{step}: {seconds:.2f} s ({busy - before:.2f} s of the page's CPU)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--browser", metavar="CHROMIUM")
    given, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        write_study(given.table, given.rows, Path(name))
        make(Path(name), options)
        if given.browser:
            use(Path(name, "out", "audit.html"), given.browser)


if __name__ == "__main__":
    main()
