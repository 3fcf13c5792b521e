"""The default segmenter: a small U-Net in 8-bit integers, trained by `training/segmenter`."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.pending import eager
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.prepare import regions
from gpufeat.prepare.field import Fields
from gpufeat.prepare.network_input import network_input
from gpufeat.prepare.skin import GRID

WEIGHTS = Path(__file__).with_name("network.npz")
LOGIT_STEPS = 16  # of the last layer's output, for each unit of log odds

_ARRAYS = ("weights", "biases", "shifts")
_CERTAIN = 1 << 16
_CHANCES = np.rint(_CERTAIN / (1 + np.exp(np.arange(127, -128, -1) / LOGIT_STEPS))).astype(np.int64)

Layers = list[tuple[Convolution, int]]


@cache
def read_layers(path: Path) -> Layers:
    """Each with the earlier layer whose output is added to its enlarged input, or with -1."""
    layers = []
    with np.load(path) as stored:
        plan = stored["plan"].tolist()
        for index, (stride, skip) in enumerate(plan):
            weights, biases, shifts = (stored[f"{name}_{index}"] for name in _ARRAYS)
            lowest = -127 if index == len(plan) - 1 else 0
            layers.append((Convolution(weights, biases, shifts, stride, lowest), skip))
    return layers


def run_layers(ops: StackOps, layers: Layers, features: Array) -> Array:
    outputs: list[Array] = []
    for layer, skip in layers:
        if skip >= 0:
            features = _merged(ops, outputs[skip], features)
        features = ops.convolve(features, layer)
        outputs.append(features)
    return features


def _merged(ops: StackOps, fine: Array, coarse: Array) -> Array:
    """Their sum, up to 127, where each coarse pixel covers 2×2 fine ones."""
    images, height, width, channels = coarse.shape
    pixels = coarse.reshape(images, height, width, 1, channels)
    rows = ops.xp.concatenate((pixels, pixels), axis=3).reshape(images, height, 1, -1)
    return (ops.xp.minimum(fine.reshape(images, height, 2, -1), 127 - rows) + rows).reshape(
        fine.shape
    )


def lesion_logits(ops: StackOps, thumbs: Array, fields: Fields) -> Array:
    """An int16 stack: the log odds that each pixel is lesion, in LOGIT_STEPS."""
    rows = thumbs[:, :, ::2].astype(np.int16) + thumbs[:, :, 1::2]
    halved = ((rows[:, :, :, ::2] + rows[:, :, :, 1::2] + 2) >> 2).astype(np.uint8)
    cells = network_input(ops.to_host(halved), fields.at(slice(None, None, 2)))
    logits = run_layers(ops, read_layers(WEIGHTS), ops.to_device(cells))
    # A cell's channels are its 4×4 pixels, so each word is a piece of a row.
    pieces = ops.xp.ascontiguousarray(logits.view(np.int32).swapaxes(2, 3))
    return pieces.view(np.int8).reshape(-1, THUMBNAIL, THUMBNAIL).astype(np.int16)


def outline_of(ops: StackOps, logits: Array) -> Array:
    """Soft masks, as `segment.find_lesions` gives them."""
    return regions.one_region(ops, (ops.blur(logits) + 128).astype(np.uint8))


@eager
async def expected_errors(ops: StackOps, logits: Array, soft: Array) -> NDArray[np.float64]:
    """1 − Dice of each outline, if the network's chances for the pixels are right."""
    asked = [ops.fetch(stack[:, GRID, GRID]) for stack in (logits, soft)]
    chances, inside = _CHANCES[await asked[0] + 127], await asked[1] >= 128
    sizes = (chances + _CERTAIN * inside).sum(axis=(1, 2))
    return 1 - 2 * (chances * inside).sum(axis=(1, 2)) / sizes
