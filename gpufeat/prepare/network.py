"""The default segmenter: a small U-Net in 8-bit integers, trained by `training/segmenter`."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.convolution import Convolution
from gpufeat.backends.expressions import lazy
from gpufeat.backends.pending import eager
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.prepare import regions
from gpufeat.prepare.field import COLUMNS, Fields
from gpufeat.prepare.network_input import SKIN_PERCENTILE, network_input
from gpufeat.prepare.skin import GRID

WEIGHTS = Path(__file__).with_name("network.npz")
LOGIT_STEPS = 16  # of the last layer's output, for each unit of log odds

_ARRAYS = ("weights", "biases", "shifts")
_CERTAIN = 1 << 16
_PROBABILITIES = np.rint(_CERTAIN / (1 + np.exp(np.arange(127, -128, -1) / LOGIT_STEPS))).astype(
    np.int64
)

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
    rows = lazy(ops.xp.concatenate((pixels, pixels), axis=3).reshape(images, height, 1, -1))
    pairs = lazy(fine.reshape(images, height, 2, -1))
    return ops.evaluate(np.minimum(pairs, 127 - rows) + rows).reshape(fine.shape)


def lesion_logits(
    ops: StackOps, thumbs: Array, fields: Fields, skin_percentile: int = SKIN_PERCENTILE
) -> Array:
    """An int16 stack: the log odds that each pixel is lesion, in LOGIT_STEPS."""
    a, b, c, d = (lazy(thumbs[:, :, y::2, x::2]) for y in (0, 1) for x in (0, 1))
    halved = ops.evaluate(a.astype(np.int16) + b + c + d + 2 >> 2, dtype=np.uint8)
    cells = network_input(ops.to_host(halved), fields.at(slice(None, None, 2)), skin_percentile)
    logits = run_layers(ops, read_layers(WEIGHTS), ops.to_device(cells))
    # A cell's channels are its 4×4 pixels, so each word is a piece of a row.
    pieces = ops.xp.ascontiguousarray(logits.view(np.int32).swapaxes(2, 3))
    return ops.evaluate(pieces.view(np.int8).reshape(-1, THUMBNAIL, THUMBNAIL), dtype=np.int16)


def outline_of(ops: StackOps, logits: Array) -> Array:
    """Soft masks, as `segment.find_lesions` gives them."""
    return regions.one_region(ops, (lazy(ops.blur(logits)) + 128).astype(np.uint8))


class Estimates(NamedTuple):
    """What the samples of `GRID` tell of each outline."""

    errors: NDArray[np.float64]  # 1 − Dice, if the network's probabilities are right
    areas: NDArray[np.int64]  # the number of samples inside
    centres: NDArray[np.int16]  # the thumbnail's row and column of the surest sample
    has_lesion: NDArray[np.bool_]  # whether that sample is more likely lesion than skin


@eager
async def estimates(ops: StackOps, logits: Array, soft: Array) -> Estimates:
    asked = [ops.fetch(stack[:, GRID, GRID]) for stack in (logits, soft)]
    probabilities, inside = _PROBABILITIES[await asked[0] + 127], await asked[1] >= 128
    weights = (probabilities + _CERTAIN * inside).reshape(len(inside), -1)
    errors = 1 - 2 * (probabilities * inside).sum(axis=(1, 2)) / weights.sum(axis=1)
    centres = COLUMNS[GRID][np.column_stack(np.divmod(weights.argmax(axis=1), inside.shape[2]))]
    return Estimates(errors, inside.sum(axis=(1, 2)), centres, weights.max(axis=1) > _CERTAIN // 2)
