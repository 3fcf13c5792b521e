"""Mean Dice of the segmenters against expert masks: the tables of docs/segmentation.md."""

import argparse
from collections.abc import Callable
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.clutter import cluttered
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings
from training.segmenter.examples import sorted_items
from training.segmenter.parts import ham10000_parts, isic_parts

Mask = NDArray[np.bool_]
Case = tuple[Mask | None, Sample | None]

SETS = ("ph2", "isic", "ham10000")
MOST_CLUTTERED = 400
LARGEST_CLUTTERED = 0.4  # a larger lesion leaves too little skin to shrink it into


def add_sets(parser: argparse.ArgumentParser) -> None:
    for name in ("ph2", "isic"):
        parser.add_argument(f"--{name}", nargs=2, type=Path, metavar=("IMAGES", "MASKS"))
    parser.add_argument("--ham10000", nargs=3, type=Path, metavar=("IMAGES", "MASKS", "METADATA"))


def part_of(
    name: str, paths: list[Path], part: str = "test"
) -> tuple[list[Item], NDArray[np.str_]]:
    """Its items, and their diagnoses if it is HAM10000. The network never saw a test part."""
    items = sorted_items(paths[:1], paths[1])
    parts, diagnoses = np.full(len(items), "test"), np.full(len(items), "")
    if name == "isic":
        parts = isic_parts(len(items))
    elif name == "ham10000":
        known = ham10000_parts(paths[2]).loc[[item.image.id for item in items]]
        parts, diagnoses = known["part"].to_numpy(str), known["dx"].to_numpy(str)
    return list(compress(items, parts == part)), diagnoses[parts == part]


def plain_case(item: Item) -> Case:
    row, sample = load_item(item, Settings.of(given_masks=True))
    if sample is None:
        raise SystemExit(f"{row.id}: {row.error}")
    return sample.mask, Sample(sample.pixels)


def cluttered_case(numbered: tuple[int, Item]) -> Case:
    seed, item = numbered
    truth, sample = plain_case(item)
    if not 0 < truth.mean() <= LARGEST_CLUTTERED:
        return None, None
    pixels, truth = cluttered(sample.pixels, truth, np.random.default_rng(seed))
    return truth, Sample(pixels)


def dice(truth: Mask, found: Mask) -> float:
    both, either = np.count_nonzero(truth & found), np.count_nonzero(truth | found)
    return 2 * both / (both + either)


def dice_scores(engine: Engine, items: list, load: Callable[..., Case]) -> NDArray[np.float64]:
    return np.array(
        [
            dice(truth, found)
            for block in engine.stream(items, load)
            for truth, found in zip(block.rows, block.masks, strict=True)
            if truth is not None
        ]
    )


def print_row(title: str, scores: list[NDArray[np.float64]]) -> None:
    cells = [f"{each.mean():.3f} ({np.mean(each < 0.5):.1%})" for each in scores]
    print(f"| {title} | {len(scores[0]):,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sets(parser)
    parser.add_argument("--no-clean", action="store_true")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    choices = {"features": "shape", "clean": not options.no_clean}
    settings = [Settings.of(segmenter=name, **choices) for name in ("network", "contrast")]
    settings.append(Settings.of("jaworek2016", **choices))
    engines = [Engine(each, workers=options.workers, keep_masks=True) for each in settings]
    print("| Set | Images | Network | Contrast | Region growing |\n|---|---|---|---|---|")
    for name in SETS:
        if paths := getattr(options, name):
            items, diagnoses = part_of(name, paths)
            scores = [dice_scores(engine, items, plain_case) for engine in engines]
            print_row(name.upper(), scores)
            for diagnosis in sorted(set(diagnoses) - {""}):
                print_row(diagnosis, [each[diagnoses == diagnosis] for each in scores])
            chosen = list(enumerate(items))[:: -(-len(items) // MOST_CLUTTERED)]
            cases = list(map(cluttered_case, chosen))
            scores = [dice_scores(engine, cases, lambda case: case) for engine in engines]
            print_row(f"{name.upper()}, cluttered", scores)


if __name__ == "__main__":
    main()
