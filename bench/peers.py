"""gpufeat against other libraries, on the same files and cores. Every time includes Python's start.

--python names an interpreter that has the peers. Those that it lacks are skipped.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench.console import heads, row, scratch, trials
from bench.inputs import copy_sample
from bench.timing import COSTS, Cost, FailedError, command, in_turns, process
from gpufeat.io.tables import read_table
from gpufeat.run.engine import usable_cores

HERE = Path(sys.executable)
Sides = dict[str, Callable[[], Cost]]


def _peers(python: Path, files: Path, *names: str) -> Sides:
    """Each writes a line for each file, beside the folder and under its own name."""

    def run(name: str) -> Cost:
        output = files.with_name(name)
        cost = process(python, "-m", "bench.peer_programs", name, files, output, usable_cores())
        if len(output.read_text().splitlines()) != len(list(files.iterdir())):
            sys.exit(f"{name} left files out, so its time cannot be compared.")
        return cost

    python, sides = python.absolute(), {}
    for name in names:
        try:
            process(python, "-c", f"import {name}")
            sides[name] = partial(run, name)
        except FailedError:
            print(f"{python} cannot import {name}, which is skipped.")
    return sides


def _extract(files: Path, *options: object) -> Cost:
    table = files.with_suffix(".parquet")
    table.unlink(missing_ok=True)
    return command("extract", files, "-o", table, "--backend", "cpu", *options)


def _race(files: Path, ours: Sides, peers: Sides, rounds: int) -> None:
    best = in_turns(ours | peers, rounds)
    title = f"{len(list(files.iterdir())):,} files, {usable_cores()} cores"
    heads(title, *COSTS, *(f"Speed against {peer}" for peer in peers))
    for name, cost in best.items():
        row(name, *cost.cells(), *(f"{best[peer].seconds / cost.seconds:.2f}×" for peer in peers))


def cooccurrences(images: Path, python: Path = HERE, count: int = 2000, rounds: int = 2) -> None:
    """JPEG files to the 48 values of `glcm`, against mahotas and simplejpeg. Values must agree.

    gpufeat also hashes each file and makes its fingerprint.
    """
    options = "--recipe", "kruk2015", "--features", "glcm", "--no-clean", "--size", 0
    with scratch() as work:
        _extract(copy_sample(images, 2, work / "few"), *options)  # fills the compile cache
        files = copy_sample(images, count, work / "images")
        peers = _peers(python, files, "mahotas")
        _race(files, {"gpufeat": partial(_extract, files, *options)}, peers, rounds)
        if not peers:
            return
        ours = read_table(files.with_suffix(".parquet")).sort_values("path").filter(like="glcm_")
        theirs = np.loadtxt(work / "mahotas", ndmin=2)
        if not np.allclose(ours, theirs[:, :-1], 1e-8, 1e-11):
            sys.exit("mahotas gives other values, so the times cannot be compared.")


def audit(images: Path, python: Path = HERE, count: int = 1000, rounds: int = 1) -> None:
    """Files to an audit, against CleanVision and imagededup, neither of which writes pictures."""

    def ours(files: Path, settings: list[str], pictures: list[str]) -> Cost:
        first = _extract(files, "--features", "shape", *settings)
        words = files.with_suffix(".parquet"), "-o", work / "audit", "--overwrite", *pictures
        second = command("audit", *words, "--backend", "cpu")
        return Cost(*np.add(first[:2], second[:2]), max(first.megabytes, second.megabytes))

    cheap = ["--size", "300", "--fast-decode"]
    with scratch() as work:
        ours(copy_sample(images, 4, work / "few"), cheap, [])  # fills the compile cache
        files = copy_sample(images, count, work / "images")
        sides = {
            f"`{' '.join(['shape', *settings])}`, {name}": partial(ours, files, settings, pictures)
            for settings in ([], cheap)
            for name, pictures in {"with pictures": [], "without": ["--pictures", "0"]}.items()
        }
        _race(files, sides, _peers(python, files, "cleanvision", "imagededup"), rounds)


main = trials(cooccurrences, audit)
