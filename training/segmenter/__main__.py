"""Train the segmentation network on public sets, and write its weights."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from gpufeat.prepare.field import Fields
from gpufeat.prepare.network_input import network_input
from training.segmenter.augmentation import Augmenter
from training.segmenter.clutter import halved
from training.segmenter.examples import Examples, derm7pt_training_images, load_examples
from training.segmenter.fitting import by_cells, fit
from training.segmenter.model import UNet, quantised
from training.segmenter.parts import ham10000_parts, isic_parts

WEIGHTS = Path(__file__).parents[2] / "gpufeat/prepare/network.npz"
# Of the training pictures. The last three sets have no masks, and the contrast segmenter's
# outlines stand in where it is sure of them.
SHARES = {"ham10000": 0.73, "isic": 0.08, "milk10k": 0.06, "acral": 0.06, "derm7pt": 0.07}
SURE = 0.006  # the largest qc_doubt of such an outline
CARCINOMAS = ("bcc", "akiec")  # the hardest to outline, so they are drawn more often
CALIBRATION = 512  # pictures from which the layers' ranges are taken


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training.segmenter", description=__doc__)
    required = {"type": Path, "required": True}
    parser.add_argument("--ham10000", nargs=3, metavar=("IMAGES", "MASKS", "METADATA"), **required)
    parser.add_argument("--isic", nargs=2, metavar=("IMAGES", "MASKS"), **required)
    parser.add_argument("--milk10k", metavar="DERMOSCOPIC_IMAGES", **required)
    parser.add_argument("--acral", metavar="IMAGES", **required)
    parser.add_argument("--derm7pt", metavar="RELEASE", **required)
    parser.add_argument("--cache", metavar="FOLDER", help="keeps the thumbnails", **required)
    parser.add_argument("--steps", type=int, default=5_500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    return parser.parse_args()


def load_sets(options: argparse.Namespace) -> dict[str, Examples]:
    options.cache.mkdir(parents=True, exist_ok=True)
    sources = {
        "ham10000": (options.ham10000[:1], options.ham10000[1]),
        "isic": (options.isic[:1], options.isic[1]),
        "milk10k": ([options.milk10k], None),
        "acral": ([options.acral], None),
        "derm7pt": (derm7pt_training_images(options.derm7pt), None),
    }
    return {
        name: load_examples(images, masks, options.cache / f"{name}.npz")
        for name, (images, masks) in sources.items()
    }


def augmenter_of(sets: dict[str, Examples], ham: pd.DataFrame, seed: int) -> Augmenter:
    """Diagnoses are drawn by a root of their number, or nevi would be two thirds of all."""
    weights = {name: 1.0 * (examples.doubts < SURE) for name, examples in sets.items()}
    counts = ham.groupby("dx")["dx"].transform("size")
    emphasis = np.where(ham["dx"].isin(CARCINOMAS), 1.5, 1.0)
    weights["ham10000"] = ((ham["part"] == "train") * emphasis / np.sqrt(counts)).to_numpy()
    weights["isic"] = 1.0 * (isic_parts(len(sets["isic"].ids)) == "train")
    used = [sets[name].take(weights[name] > 0) for name in SHARES]
    chances = [share * weights[name] / weights[name].sum() for name, share in SHARES.items()]
    chances = np.concatenate(chances)
    sizes = [len(examples.ids) for examples in used]
    print("Training images:", dict(zip(SHARES, sizes, strict=True)))
    # In MILK10k a pink lesion often goes on beyond its darker part.
    whole_lesions = np.repeat([name != "milk10k" for name in SHARES], sizes)
    examples = Examples(*map(np.concatenate, zip(*used, strict=True)))
    return Augmenter(examples, chances[chances > 0], whole_lesions, seed)


@torch.no_grad()
def rough_dice(model: UNet, examples: Examples) -> NDArray[np.float32]:
    """Of the float network's own pixels, before one region is chosen."""
    pictures = np.moveaxis(np.stack([halved(pixels) for pixels in examples.pixels]), -1, 0).copy()
    cells = network_input(pictures, Fields(examples.fields).at(slice(None, None, 2)))
    found = torch.cat([model(part) > 0 for part in np.array_split(cells, 16)]).flatten(1)
    truth = by_cells(examples.masks).flatten(1)
    return (2 * (found * truth).sum(1) / (found.sum(1) + truth.sum(1))).numpy()


def main() -> None:
    options = arguments()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)  # with more, sums are taken in another order
    torch.manual_seed(options.seed)
    sets = load_sets(options)
    ham = ham10000_parts(options.ham10000[2]).loc[sets["ham10000"].ids]
    validates = (ham["part"] == "validation").to_numpy()
    validation, augmenter = sets["ham10000"].take(validates), augmenter_of(sets, ham, options.seed)
    del sets
    calibration = network_input(*augmenter.batch(CALIBRATION)[:2])

    def report(step: int, model: UNet) -> None:
        dice = pd.Series(rough_dice(model, validation), ham["dx"][validates])
        means = " ".join(f"{name} {mean:.3f}" for name, mean in dice.groupby("dx").mean().items())
        print(f"Step {step}, {time.process_time():.0f} s: validation Dice {means}", flush=True)
        np.savez_compressed(options.output, **quantised(model, calibration))

    fit(augmenter, options.steps, report)


if __name__ == "__main__":
    main()
