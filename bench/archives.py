"""Whole archives, on synthetic images: kills, growth of time and memory, and the largest files.

python -m bench.archives kills|growth|large|white [--count N] [extract's options]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gpufeat.io.tables import read_table
from gpufeat.settings import MAX_PIXELS

KILLS = 20


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.cpu_seconds:7.1f} s of CPU {self.megabytes:6.0f} MB"


def draw(folder: Path, numbers: range, shape: tuple[int, int]) -> Path:
    folder.mkdir(exist_ok=True)
    height, width = shape
    for number in numbers:
        rng = np.random.default_rng(number)
        pixels = np.full((height, width, 3), (150, 170, 215), np.uint8)
        radius = int(height * rng.uniform(0.2, 0.35))
        cv2.circle(pixels, (width // 2, height // 2), radius, (30, 40, 70), -1)
        pixels += rng.integers(0, 24, pixels.shape, np.uint8)
        cv2.imwrite(str(folder / f"ISIC_{number:07}.jpg"), pixels)
    return folder


def start(images: Path, table: Path, options: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "gpufeat", "extract", str(images), "-o", str(table), *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def extract(images: Path, table: Path, options: list[str]) -> Cost:
    began = time.perf_counter()
    process = start(images, table, options)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit("The extraction failed.")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)


def warm_up(work: Path, options: list[str]) -> None:
    extract(draw(work / "first", range(2), (48, 64)), work / "first.parquet", options)


def kills(work: Path, options: list[str], count: int = 20_000) -> None:
    """Each kill falls at a random moment: a quarter during start-up, the rest among the rows."""
    images = draw(work / "images", range(count), (48, 64))
    whole = extract(images, work / "whole.parquet", options).seconds
    idle = extract(images, work / "whole.parquet", options).seconds
    table, checkpoint = work / "killed.parquet", work / "killed.parquet.checkpoint"

    def saved() -> int:
        return checkpoint.stat().st_size if checkpoint.exists() else 0

    rng = np.random.default_rng(0)
    for kill in range(KILLS):
        before, process = saved(), start(images, table, options)
        if rng.random() < 0.25:
            time.sleep(rng.uniform(0, idle))
        else:
            while saved() == before and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, (whole - idle) / KILLS / 2))
        process.kill()
        if process.wait() != -9 or table.exists():
            sys.exit(f"The run ended before kill {kill + 1}: give a larger --count.")
        print(f"kill {kill + 1:2}: the checkpoint has {saved():,} bytes")
    extract(images, table, options)
    if not read_table(table).equals(read_table(work / "whole.parquet")):
        sys.exit("The tables differ.")
    print(f"After {KILLS} kills the {count:,} rows equal those of an undisturbed run.")


def growth(work: Path, options: list[str], count: int = 100_000) -> None:
    drawn = 0
    for number in (count // 10, count):
        images, drawn = draw(work / "images", range(drawn, number), (48, 64)), number
        table = work / f"{number}.parquet"
        print(f"{number:9,} images {extract(images, table, options)}")
        print(f"{'nothing to do':>16} {extract(images, table, options)}")
    draw(images, range(count, count + 1), (48, 64))
    print(f"{'one new image':>16} {extract(images, table, options)}")


def large(work: Path, options: list[str], count: int = 64) -> None:
    images = draw(work / "images", range(1), (4000, 6000))
    (jpeg,) = images.iterdir()
    cv2.imwrite(str(bmp := jpeg.with_suffix(".bmp")), cv2.imread(str(jpeg)))
    for file in (jpeg, bmp):
        (folder := work / file.suffix[1:]).mkdir()
        for number in range(count):
            (folder / f"{number}{file.suffix}").hardlink_to(file)
        cost = extract(folder, folder.with_suffix(".parquet"), options)
        print(f"{count} {file.suffix} files of 24 MP {cost}")


def white(work: Path, options: list[str], count: int = MAX_PIXELS) -> None:
    """Every sum is at its largest on the largest white image, all lesion. Only sizes may differ."""
    (images := work / "white").mkdir()
    for name, side in (("large", int(count**0.5)), ("small", 512)):
        for file in (f"{name}.png", f"{name}_mask.png"):
            cv2.imwrite(str(images / file), np.full((side, side), 255, np.uint8))
    cost = extract(images, work / "white.parquet", [*options, "--size=0", f"--masks={images}"])
    table = read_table(work / "white.parquet").set_index("id")
    big, small = (
        table.loc[name, table.attrs["gpufeat"]["roles"]["feature"]].astype(float)
        for name in ("large", "small")
    )
    differing = big.index[~np.isclose(big, small, equal_nan=True)]
    print(f"{count / 1e6:.0f} MP of white {cost}; {len(differing)} of {len(big)} columns differ")
    for name in differing:
        print(f"  {name}: {big[name]:.9g} against {small[name]:.9g} at 512×512")


def main() -> None:
    trials = {trial.__name__: trial for trial in (kills, growth, large, white)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--count", type=int, help="images; for `white`, pixels")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        warm_up(Path(folder), options)
        count = [arguments.count] if arguments.count else []
        trials[arguments.trial](Path(folder), options, *count)


if __name__ == "__main__":
    main()
