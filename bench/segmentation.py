"""Mean Dice of both segmenters against expert masks: the table of docs/segmentation.md."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.clutter import cluttered
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.items import find_items
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings

Mask = NDArray[np.bool_]
Case = tuple[Mask | None, Sample | None]

SEGMENTERS = {"default": "full", "region growing": "jaworek2016"}
# The constants were set on every n-th image, in the order of the ids.
TUNING_STEPS = {"ph2": 2, "isic": 2, "ham10000": 10}
MOST_CLUTTERED = 400
LARGEST_CLUTTERED = 0.4  # a larger lesion leaves too little skin to shrink it into


def sorted_items(images: Path, masks: Path) -> list[Item]:
    return sorted(find_items([images], masks.absolute()).items, key=lambda item: item.image.id)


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


def measure(engine: Engine, items: list[Item], tuning_step: int) -> list[str]:
    scores = dice_scores(engine, items, plain_case)
    held_out = np.flatnonzero(np.arange(len(items)) % tuning_step)
    chosen = held_out[:: -(-len(held_out) // MOST_CLUTTERED)]
    hard = dice_scores(engine, [(index, items[index]) for index in chosen], cluttered_case)
    means = [f"{part.mean():.3f} ({len(part):,})" for part in (scores, scores[held_out], hard)]
    return [*means, f"{np.mean(scores < 0.5):.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in TUNING_STEPS:
        parser.add_argument(f"--{name}", nargs=2, type=Path, metavar=("IMAGES", "MASKS"))
    parser.add_argument("--no-clean", action="store_true")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    print("| Set | Segmenter | All | Held out | Held out, cluttered | All: Dice under 0.5 |")
    print("|---|---|---|---|---|---|")
    for name, tuning_step in TUNING_STEPS.items():
        if folders := getattr(options, name):
            items = sorted_items(*folders)
            for segmenter, recipe in SEGMENTERS.items():
                settings = Settings.of(recipe, "shape", clean=not options.no_clean)
                engine = Engine(settings, workers=options.workers, keep_masks=True)
                cells = [name.upper(), segmenter, *measure(engine, items, tuning_step)]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
