"""Train the segmentation network on public sets, and write its weights."""

import argparse
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import nn

from gpufeat.prepare.field import Fields
from training.segmenter.augmentation import Augmenter
from training.segmenter.examples import Examples, derm7pt_training_images, load_examples
from training.segmenter.fitting import by_cells, fit
from training.segmenter.model import UNet, cells_of, quantised
from training.segmenter.parts import ham10000_parts, isic_parts
from training.segmenter.teacher import Teacher

WEIGHTS = Path(__file__).parents[2] / "gpufeat/prepare/network.npz"
# Of the training pictures.
SHARES = {"ham10000": 0.58, "isic": 0.07, "milk10k": 0.18, "acral": 0.08, "derm7pt": 0.09}
WITH_MASKS = ("ham10000", "isic")
SURE = 0.006  # up to this qc_doubt, the contrast segmenter's outline counts as a mask
CLEAR = 0.7  # the Dice that the teacher must expect of its own outline
FAINT = 0.1  # a smaller chance is taken as 0, since augmentation needs lesions that end
CARCINOMAS = ("bcc", "akiec")  # the hardest to outline, so they are drawn more often
CALIBRATION = 512  # pictures from which the layers' ranges are taken
CHUNK = 64  # pictures in one call of a trained network


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training.segmenter", description=__doc__)
    required = {"type": Path, "required": True}
    parser.add_argument("--ham10000", nargs=3, metavar=("IMAGES", "MASKS", "METADATA"), **required)
    parser.add_argument("--isic", nargs=2, metavar=("IMAGES", "MASKS"), **required)
    parser.add_argument("--milk10k", metavar="DERMOSCOPIC_IMAGES", **required)
    parser.add_argument("--acral", metavar="IMAGES", **required)
    parser.add_argument("--derm7pt", metavar="RELEASE", **required)
    parser.add_argument(
        "--cache", metavar="FOLDER", help="keeps thumbnails and the teacher", **required
    )
    parser.add_argument("--teacher-steps", type=int, default=3_000)
    parser.add_argument("--steps", type=int, default=16_000)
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


def augmenter_of(sets: dict[str, Examples], diagnoses: pd.Series, seed: int) -> Augmenter:
    """HAM10000's diagnoses are drawn by a root of their number, or nevi would be two thirds."""
    weights = {name: np.ones(len(examples.ids)) for name, examples in sets.items()}
    emphasis = np.where(diagnoses.isin(CARCINOMAS), 1.5, 1.0)
    weights["ham10000"] = emphasis / np.sqrt(diagnoses.map(diagnoses.value_counts()).to_numpy())
    chances = np.concatenate([SHARES[name] * each / each.sum() for name, each in weights.items()])
    sizes = {name: len(each) for name, each in weights.items()}
    print("Training images:", sizes)
    # In MILK10k a pink lesion often goes on beyond its darker part.
    whole_lesions = np.repeat([name != "milk10k" for name in sets], list(sizes.values()))
    examples = Examples(*map(np.concatenate, zip(*sets.values(), strict=True)))
    return Augmenter(examples, chances, whole_lesions, seed)


def relabelled(examples: Examples, has_masks: bool, teacher: Teacher) -> Examples:
    """With the teacher's chances, averaged with any outline that can be trusted. The images that
    have neither such an outline nor a clear one of the teacher's are left out."""
    trusted = has_masks | (examples.doubts < SURE)
    masks, clear = np.empty_like(examples.masks), np.empty_like(trusted)
    for start in range(0, len(masks), CHUNK):
        rows = slice(start, start + CHUNK)
        chances, both = teacher.chances(examples.pixels[rows]), trusted[rows]
        inside = chances > 0.5
        clear[rows] = 2 * (chances * inside).sum((1, 2)) > CLEAR * (chances + inside).sum((1, 2))
        chances[both] = (chances[both] + examples.masks[rows][both] / 255) / 2
        masks[rows] = np.rint(255 * chances) * (chances >= FAINT)
    return examples._replace(masks=masks).take(trusted | clear)


@torch.no_grad()
def rough_dice(model: nn.Module, examples: Examples) -> NDArray[np.float32]:
    """Of the float network's own pixels, before one region is chosen."""
    views, starts = Fields(examples.fields).at(slice(None)), range(0, len(examples.ids), CHUNK)
    logits = [model.eval()(examples.pixels[at:][:CHUNK], views[at:][:CHUNK]) for at in starts]
    found, truth = (torch.cat(logits) > 0).flatten(1), by_cells(examples.masks).flatten(1)
    return (2 * (found * truth).sum(1) / (found.sum(1) + truth.sum(1))).numpy()


def main() -> None:
    options = arguments()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)  # with more, sums are taken in another order
    sets = load_sets(options)
    ham = ham10000_parts(options.ham10000[2]).loc[sets["ham10000"].ids]
    trains, validates = ((ham["part"] == part).to_numpy() for part in ("train", "validation"))
    validation, sets["ham10000"] = sets["ham10000"].take(validates), sets["ham10000"].take(trains)
    sets["isic"] = sets["isic"].take(isic_parts(len(sets["isic"].ids)) == "train")
    augmenting = partial(augmenter_of, diagnoses=ham["dx"][trains], seed=options.seed)

    def report(model: nn.Module, step: int) -> None:
        dice = pd.Series(rough_dice(model, validation), ham["dx"][validates])
        means = " ".join(f"{name} {mean:.3f}" for name, mean in dice.groupby("dx").mean().items())
        print(f"Step {step}, {time.process_time():.0f} s: validation Dice {means}", flush=True)

    torch.manual_seed(options.seed)
    teacher, kept = Teacher(), options.cache / f"teacher-{options.seed}-{options.teacher_steps}.pt"
    if not kept.exists():
        augmenter = augmenting({name: sets[name] for name in WITH_MASKS})
        fit(teacher, augmenter, options.teacher_steps, report)
        torch.save(teacher.state_dict(), kept)
    teacher.load_state_dict(torch.load(kept))

    sets = {name: relabelled(each, name in WITH_MASKS, teacher) for name, each in sets.items()}
    model, augmenter = UNet(), augmenting(sets)
    fit(model, augmenter, options.steps, report)
    calibration = cells_of(*augmenter.batch(CALIBRATION)[:2])
    np.savez_compressed(options.output, **quantised(model, calibration))


if __name__ == "__main__":
    main()
