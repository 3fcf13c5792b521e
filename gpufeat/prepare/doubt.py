"""How likely an outline is to be wrong, from signs on its image and the network's own doubt."""

import math

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.planes import Counts, Layout
from gpufeat.backends.stack import THUMBNAIL, Array
from gpufeat.jit import compiled
from gpufeat.prepare.contour import is_set
from gpufeat.prepare.field import Spans, box_of
from gpufeat.prepare.frame import Frames
from gpufeat.prepare.outline import SHAPE_COLUMNS, Floats, Outlines
from gpufeat.prepare.regions import CENTRALITY
from gpufeat.prepare.skin import GRID, SIDE, eliminate

# The log odds of a Dice under 0.5, by logistic regression as in `training/doubt.py`: a constant,
# then the weights of the separation, the share of the centre, the solidity and the expected error.
NETWORK_WEIGHTS = (0.01, 0.35, -0.18, -10.06, 15.57)
OTHER_WEIGHTS = (5.48, -1.2, -4.43, -4.04)  # for outlines that come with no expected error
GRAIN = 4.0  # squared levels that any skin varies by

_CENTRE = (CENTRALITY[GRID, GRID] - 1).astype(np.int64)


def signs_of(
    frames: Frames, words: NDArray[np.uint32], layout: Layout, outlines: Outlines, errors: Floats
) -> Floats:
    """(n, 4): a right outline parts colours that the skin does not have from those that it has,
    holds the centre of the field of view, and has no deep bays. The last sign is the root of
    `errors`, which are NaN unless the network drew the outline."""
    seen = _survey(frames.thumbs, frames.fields.spans, words, layout.word_starts(), layout.sizes)
    solidity = outlines.shape[:, list(SHAPE_COLUMNS).index("solidity")]
    return np.column_stack([seen, solidity, np.sqrt(errors)])


def doubts(signs: Floats) -> Floats:
    """From 0 to 1, and 1 where there is no outline."""
    network, other = (_chances(signs, np.array(each)) for each in (NETWORK_WEIGHTS, OTHER_WEIGHTS))
    return np.where(np.isnan(signs[:, -1]), other, network)


@compiled
def _chances(signs: Floats, weights: Floats) -> Floats:
    result = np.ones(len(signs))
    for image in range(len(signs)):
        odds = weights[0]
        for sign in range(len(weights) - 1):
            odds += weights[1 + sign] * signs[image, sign]
        if not math.isnan(odds):
            result[image] = 1 / (1 + math.exp(-odds))
    return result


@compiled
def _survey(thumbs: Array, fields: Spans, words: Array, starts: Counts, sizes: Counts) -> Floats:
    """The first two signs, from a grid over each field of view."""
    seen = np.empty((len(sizes), 2))
    for image in range(len(sizes)):
        height, width = sizes[image, 0], sizes[image, 1]
        mask = words[starts[image] : starts[image + 1]].reshape(height, (width + 31) // 32)
        top, bottom, left, right = box_of(fields[image])
        sums, products, central = np.zeros((2, 4), np.int64), np.zeros((3, 3), np.int64), 0
        for row in range(SIDE if top <= bottom else 0):
            y = top + (2 * row + 1) * (bottom + 1 - top) // (2 * SIDE)
            down = (2 * y + 1) * height // (2 * THUMBNAIL)
            for column in range(SIDE):
                x = left + (2 * column + 1) * (right + 1 - left) // (2 * SIDE)
                if not fields[image, 0, y] <= x <= fields[image, 1, y]:
                    continue
                inside = int(is_set(mask, (2 * x + 1) * width // (2 * THUMBNAIL), down))
                central += inside * _CENTRE[row, column]
                sums[inside, 3] += 1
                at = np.uint64(y), np.uint64(x)
                colour = thumbs[0, image, *at], thumbs[1, image, *at], thumbs[2, image, *at]
                for a in range(3):
                    sums[inside, a] += colour[a]
                    for b in range(0 if inside else a + 1):
                        products[a, b] += np.int64(colour[a]) * colour[b]
        seen[image, 0] = math.log(_separation(sums, products) + 0.1)
        seen[image, 1] = central / _CENTRE.sum()
    return seen


@compiled
def _separation(sums: Counts, products: Counts) -> float:
    """The squared Mahalanobis distance of the lesion's mean colour from the skin's colours."""
    skin, lesion = sums[0, 3], sums[1, 3]
    if not skin or not lesion:
        return 0.0
    system, gap = np.empty((3, 4)), np.empty(3)
    for a in range(3):
        system[a, 3] = gap[a] = sums[0, a] / skin - sums[1, a] / lesion
        for b in range(3):
            covariance = (products[max(a, b), min(a, b)] - sums[0, a] * sums[0, b] / skin) / skin
            system[a, b] = covariance + GRAIN * (a == b)
    eliminate(system)
    distance = 0.0
    for a in range(3):
        distance += gap[a] * system[a, 3] / system[a, a]
    return distance
