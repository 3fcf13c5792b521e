"""Outlines against experts' masks, and hair removal."""

from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from bench.clutter import cluttered
from bench.console import heads, row, trials
from bench.inputs import pixels_of
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.cohort.flags import DOUBTFUL
from gpufeat.io.find import find_images
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.hair import remove_hair
from gpufeat.prepare.scene import Sample, prepare
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings
from gpufeat.synthetic import draw_hair
from training.segmenter.parts import ham10000_parts, isic_parts, sorted_items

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


def part_of(name: str, paths: list[Path], part: str = "test") -> tuple[list[Item], np.ndarray]:
    """Its items, and their diagnoses if it is HAM10000. The network never saw a test part."""
    items = sorted_items(paths[:1], paths[1])
    parts, diagnoses = np.full(len(items), "test"), np.full(len(items), "")
    if name == "isic":
        parts = isic_parts(len(items))
    elif name == "ham10000":
        known = ham10000_parts(paths[2]).loc[[item.image.id for item in items]]
        parts, diagnoses = known["part"].to_numpy(str), known["dx"].to_numpy(str)
    return list(compress(items, parts == part)), diagnoses[parts == part]


def plain_case(item: Item) -> Sample:
    loaded, sample = load_item(item, Settings.of(given_masks=True))
    if sample is None:
        raise SystemExit(f"{loaded.id}: {loaded.error}")
    return sample


def cluttered_cases(items: list[Item], step: int = 1) -> Iterator[Sample]:
    for seed in range(0, len(items), step):
        if 0 < (case := plain_case(items[seed])).mask.mean() <= LARGEST_CLUTTERED:
            yield Sample(*cluttered(case.pixels, case.mask, np.random.default_rng(seed)))


def observe(case: Sample, settings: Settings) -> list[float]:
    """The Dice of the outline that is found, and then its signs of doubt."""
    lesions = prepare(CpuBackend(), settings, [Sample(case.pixels)], True).lesions
    found = lesions.on_host()[0]
    return [2 * (case.mask & found).sum() / (case.mask.sum() + found.sum()), *lesions.signs[0]]


def _observed(cases: Iterable[Sample]) -> np.ndarray:
    settings = Settings.of(), Settings.of(segmenter="contrast"), Settings.of("jaworek2016")
    return np.array([[observe(case, each) for each in settings] for case in cases])


def _report(title: str, seen: np.ndarray) -> None:
    dices = (f"{each.mean():.3f} ({np.mean(each < WRONG):.1%})" for each in seen[..., 0].T)
    wrong, doubt = seen[:, 0, 0] < WRONG, doubts(seen[:, 0, 1:].copy())
    counts = wrong.sum(), (doubt > DOUBTFUL).sum(), (doubt[wrong] > DOUBTFUL).sum()
    auc = f"{roc_auc_score(wrong, doubt):.2f}" if wrong.any() else ""
    row(title, len(seen), *dices, *counts, auc)


def dice(ph2: Masked = None, isic: Masked = None, ham10000: Ham = None) -> None:
    """Each segmenter's mean Dice and share of wrong outlines, and `qc_doubt` for the network's."""
    heads("Set", "Images", "Network", "Contrast", "Growing", "Wrong", "Doubted", "Both", "AUC")
    for name, paths in {"ph2": ph2, "isic": isic, "ham10000": ham10000}.items():
        if paths:
            items, diagnoses = part_of(name, list(paths))
            _report(name.upper(), seen := _observed(map(plain_case, items)))
            for diagnosis in sorted(set(diagnoses) - {""}):
                _report(diagnosis, seen[diagnoses == diagnosis])
            step = -(-len(items) // MOST_CLUTTERED)
            _report(f"{name.upper()}, cluttered", _observed(cluttered_cases(items, step)))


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
    return tuple(each[under].mean() for each in (abs(before - truth), abs(after - truth), replaced))


def hair(folders: list[Path]) -> None:
    """How much of drawn hair is removed from real images, and how much hair-free ones change.

    The folders are searched for the images that hair_free.txt names.
    """
    listed = Path(__file__).with_name("hair_free.txt").read_text().splitlines()
    wanted = {line for line in listed if not line.startswith("#")}
    found = {source.id: source for source in find_images(folders).images}
    names = sorted(wanted & set(found))
    if not names:
        raise SystemExit("These folders hold none of the images in hair_free.txt.")
    images = list(pixels_of(found[name] for name in names))

    print(f"{len(images)} of the {len(wanted)} hair-free images")
    heads("Hairs drawn", "Hair pixels found", "Error before", "Error left", "In the worst image")
    for label, hairs in HAIRS.items():
        before, after, share = np.transpose(
            [errors_under_hair(pixels, seed, *hairs) for seed, pixels in enumerate(images)]
        )
        errors = before.mean(), after.mean(), after.max()
        row(label, f"{share.mean():.1%}", *(f"{error:.1f}" for error in errors))

    shares = np.array([smooth_and_clean(pixels)[2].mean() for pixels in images])
    print(f"\nWith no hair drawn, {(shares == 0).sum()} images are unchanged.")
    print(f"Pixels replaced: mean {shares.mean():.2%}, worst {shares.max():.2%}.")


main = trials(dice, hair)
