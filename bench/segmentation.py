"""Outlines against experts' masks, and hair removal."""

import sys
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from bench.clutter import cluttered
from bench.console import heads, row, trials
from bench.inputs import pixels_of
from bench.segmentation_sets import ham10000_parts, isic_parts, sorted_items
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.io.find import find_images
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.hair import remove_hair
from gpufeat.prepare.scene import prepare
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_hair

Mask = NDArray[np.bool_]
Case = tuple[Mask | None, Sample | None]
Masked = Annotated[tuple[Path, Path] | None, typer.Option(metavar="IMAGES MASKS")]
Ham = Annotated[tuple[Path, Path, Path] | None, typer.Option(metavar="IMAGES MASKS METADATA")]

WRONG = 0.5  # a Dice under this
MOST_CLUTTERED = 400
LARGEST_CLUTTERED = 0.4  # a larger lesion leaves too little skin to shrink it into
HAIRS = {
    "12 thin, 1–2 px": (12, (1, 2)),
    "12 medium, 2–4 px": (12, (2, 4)),
    "12 thick, 4–8 px": (12, (4, 8)),
    "60 crossing, 1–4 px": (60, (1, 4)),
}
VISIBLE_COVER = 0.1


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


def dice_of(truth: Mask, found: Mask) -> float:
    both, either = np.count_nonzero(truth & found), np.count_nonzero(truth | found)
    return 2 * both / (both + either)


def dice_scores(engine: Engine, items: list, load: Callable[..., Case]) -> NDArray[np.float64]:
    return np.array(
        [
            dice_of(truth, found)
            for block in engine.stream(items, load)
            for truth, found in zip(block.rows, block.masks, strict=True)
            if truth is not None
        ]
    )


def _test_parts(**sets: tuple[Path, ...] | None) -> Iterator[tuple[str, list[Item], NDArray]]:
    return ((name.upper(), *part_of(name, list(paths))) for name, paths in sets.items() if paths)


def dice(
    ph2: Masked = None,
    isic: Masked = None,
    ham10000: Ham = None,
    clean: bool = True,
    workers: int | None = None,
) -> None:
    """Each segmenter's mean Dice, and its share of wrong outlines."""

    def report(title: str, scores: list[NDArray[np.float64]]) -> None:
        row(title, len(scores[0]), *(f"{e.mean():.3f} ({np.mean(e < WRONG):.1%})" for e in scores))

    choices = {"features": "shape", "clean": clean}
    settings = [Settings.of(segmenter=name, **choices) for name in ("network", "contrast")]
    settings.append(Settings.of("jaworek2016", **choices))
    engines = [Engine(each, workers=workers, keep_masks=True) for each in settings]
    heads("Set", "Images", "Network", "Contrast", "Region growing")
    for name, items, diagnoses in _test_parts(ph2=ph2, isic=isic, ham10000=ham10000):
        scores = [dice_scores(engine, items, plain_case) for engine in engines]
        report(name, scores)
        for diagnosis in sorted(set(diagnoses) - {""}):
            report(diagnosis, [each[diagnoses == diagnosis] for each in scores])
        chosen = list(enumerate(items))[:: -(-len(items) // MOST_CLUTTERED)]
        cases = list(map(cluttered_case, chosen))
        report(f"{name}, cluttered", [dice_scores(e, cases, lambda case: case) for e in engines])


def observe(case: Case, segmenter: str) -> list[float]:
    """The Dice, then the signs."""
    truth, sample = case
    lesions = prepare(CpuBackend(), Settings.of(segmenter=segmenter), [sample], True).lesions
    return [dice_of(truth, lesions.on_host()[0]), *lesions.signs[0]]


def doubt(
    ph2: Masked = None, isic: Masked = None, ham10000: Ham = None, segmenter: str = "network"
) -> None:
    """How many wrong outlines `qc_doubt` finds."""
    heads("Set", "Images", f"Dice under {WRONG}", f"`qc_doubt` over {DOUBTFUL}", "Both", "AUC")
    for name, items, _ in _test_parts(ph2=ph2, isic=isic, ham10000=ham10000):
        seen = np.array([observe(plain_case(item), segmenter) for item in items])
        wrong, found = seen[:, 0] < WRONG, doubts(seen[:, 1:].copy())
        counts = (int(each.sum()) for each in (wrong, found > DOUBTFUL, wrong & (found > DOUBTFUL)))
        row(name, len(seen), *counts, f"{roc_auc_score(wrong, found):.2f}" if wrong.any() else "")


def smooth_and_clean(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image's median, the same after hair removal, and the pixels replaced."""
    backend = CpuBackend()
    rgb = backend.upload([pixels])
    smoothed = backend.median3(rgb).data.astype(int)
    hair = remove_hair(backend, rgb)
    planes = smoothed.T, backend.median3(rgb).data.astype(int).T, hair.data[0] > 0
    smoothed, cleaned, replaced = (rgb.layout.views(flat)[0] for flat in planes)
    return smoothed, cleaned, replaced


def errors_under_hair(
    pixels: np.ndarray, seed: int, count: int, widths: tuple[float, float]
) -> tuple[float, float, float]:
    """The mean error in RGB levels before and after removal, and the share of hair found."""
    hairy, cover = draw_hair(pixels, seed, count, widths)
    truth = smooth_and_clean(pixels)[0]
    before, after, replaced = smooth_and_clean(hairy)
    under = cover > VISIBLE_COVER
    return (
        abs(before - truth)[under].mean(),
        abs(after - truth)[under].mean(),
        replaced[under].mean(),
    )


def hair(folders: list[Path]) -> None:
    """How much of drawn hair is removed from real images, and how much hair-free ones change.

    The folders are searched for the images that hair_free.txt names.
    """
    listed = Path(__file__).with_name("hair_free.txt").read_text().splitlines()
    wanted = {line for line in listed if not line.startswith("#")}
    found = {source.id: source for source in find_images(folders).images}
    names = sorted(wanted & set(found))
    if not names:
        sys.exit("These folders hold none of the images in hair_free.txt.")
    images = list(pixels_of(found[name] for name in names))

    print(f"{len(images)} of the {len(wanted)} hair-free images")
    heads("Hairs drawn", "Hair pixels found", "Error before", "Error left", "In the worst image")
    for label, hairs in HAIRS.items():
        before, after, share = np.transpose(
            [errors_under_hair(pixels, seed, *hairs) for seed, pixels in enumerate(images)]
        )
        errors = before.mean(), after.mean(), after.max()
        row(label, f"{share.mean():.1%}", *(f"{error:.1f}" for error in errors))

    shares, changes = np.transpose(
        [
            (replaced.mean(), abs(cleaned - smoothed).mean())
            for smoothed, cleaned, replaced in map(smooth_and_clean, images)
        ]
    )
    print(
        f"\nWith no hair drawn, {(shares == 0).sum()} images are unchanged. Pixels replaced: "
        f"mean {shares.mean():.2%}, worst {shares.max():.2%} ({names[shares.argmax()]}). "
        f"Mean change: {changes.mean():.3f} levels."
    )


main = trials(dice, doubt, hair)
