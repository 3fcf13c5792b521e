"""The training loop."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gpufeat.prepare.network_input import CELLS
from training.segmenter.augmentation import Augmenter

BATCH = 32
WARM_UP = 50  # steps
REPORTS = 10


def by_cells(masks: NDArray[np.uint8]) -> Tensor:
    """Thumbnails from 0 to 1, in the order of the network's logits."""
    cells = masks.reshape(-1, CELLS, 4, CELLS, 4).swapaxes(2, 3).reshape(-1, CELLS, CELLS, 16)
    return torch.from_numpy(cells) / 255


def loss_of(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, and soft Dice so that a small lesion counts as much as a large one."""
    logits, truth = logits.float().flatten(1), truth.flatten(1)
    found = logits.sigmoid()
    dice = (2 * (found * truth).sum(1) + 20) / (found.sum(1) + truth.sum(1) + 20)
    return functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice.mean()


def fit(
    model: nn.Module, augmenter: Augmenter, steps: int, report: Callable[[nn.Module, int], None]
) -> None:
    optimisers = model.optimisers()

    def share_of_rate(step: int) -> float:
        return min((step + 1) / WARM_UP, 1, 1.25 * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, share_of_rate) for each in optimisers]
    for step in range(1, steps + 1):
        pictures, views, masks = augmenter.batch(BATCH)
        with torch.autocast("cpu", torch.bfloat16):
            logits = model.train()(pictures, views)
        loss_of(logits, by_cells(masks)).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % (steps // REPORTS) == 0:
            report(model, step)
