"""`gpufeat extract` on each container, beside the same images as plain files.

python -m bench.containers speed FOLDER [--count N] [--rounds N] [extract's options]
python -m bench.containers memory [--count N] [extract's options]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.archives import Cost, draw, extract, warm_up
from gpufeat.io.tables import read_table

PLAIN, ONE_GROUP = "plain files", "parquet, one row group"


def _pack(folder: Path, count: int, work: Path) -> dict[str, Path]:
    from tests.container_files import WRITERS, pack

    files = {file.name: file.read_bytes() for file in sorted(folder.glob("*.jpg"))[:count]}
    (plain := work / "plain").mkdir(parents=True)
    for name, data in files.items():
        (plain / name).write_bytes(data)
    inputs = {PLAIN: plain} | {kind: pack(work / f"images.{kind}", files) for kind in WRITERS}
    return inputs | {ONE_GROUP: pack(work / "one.parquet", files, row_group_size=len(files))}


def packed(folder: Path, count: int, work: Path) -> dict[str, Path]:
    """In another process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_pack, folder, count, work).result()


def table_of(images: Path) -> Path:
    return images.with_name(f"{images.name}-table.parquet")


def run(images: Path, options: list[str]) -> Cost:
    table_of(images).unlink(missing_ok=True)
    return extract(images, table_of(images), options)


def speed(work: Path, folder: Path, count: int, rounds: int, options: list[str]) -> None:
    inputs = packed(folder, count, work)
    costs = [{kind: run(images, options) for kind, images in inputs.items()} for _ in range(rounds)]
    best = {kind: min(one[kind] for one in costs) for kind in inputs}
    expected = read_table(table_of(inputs[PLAIN])).drop(columns="path")
    print(f"{len(expected):,} images, the best of {rounds}; speed against plain files")
    for kind, cost in best.items():
        if not read_table(table_of(inputs[kind])).drop(columns="path").equals(expected):
            sys.exit(f"The table of {kind} differs.")
        by_clock, by_cpu = (plain / own for plain, own in zip(best[PLAIN][:2], cost, strict=False))
        print(f"{kind:23}{cost} {by_clock:5.0%} by the clock {by_cpu:5.0%} by CPU time")


def memory(work: Path, count: int, options: list[str]) -> None:
    peaks: dict[str, list[float]] = {}
    folder = draw(work / "images", range(count), (48, 64))
    for number in (count // 10, count):
        for kind, images in packed(folder, number, work / str(number)).items():
            peaks.setdefault(kind, []).append(run(images, options).megabytes)
    print(f"Peak memory with {count // 10:,} and {count:,} images")
    for kind, (few, many) in peaks.items():
        print(f"{kind:23}{few:6.0f} MB {many:6.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    trials = parser.add_subparsers(dest="trial", required=True)
    timed = trials.add_parser("speed", allow_abbrev=False)
    timed.add_argument("folder", type=Path, help="of .jpg files")
    timed.add_argument("--count", type=int, default=1000)
    timed.add_argument("--rounds", type=int, default=3)
    trials.add_parser("memory", allow_abbrev=False).add_argument(
        "--count", type=int, default=100_000
    )
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        warm_up(work := Path(folder), options)
        if arguments.trial == "speed":
            speed(work, arguments.folder, arguments.count, arguments.rounds, options)
        else:
            memory(work, arguments.count, options)


if __name__ == "__main__":
    main()
