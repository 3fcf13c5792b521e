"""The fingerprint: the light and dark within four ellipses. See docs/reference/matching.md.

Each ellipse is drawn by the picture itself and mapped to a disc, which undoes zoom, stretch and
shift. `matching/alignment.py` undoes turning and mirroring.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.pending import Pending
from gpufeat.io.fingerprints import DISC, PATCH_BYTES, SIDE, to_texts
from gpufeat.jit import compiled, inlined
from gpufeat.prepare.outline import Outlines
from gpufeat.prepare.scene import Scene

CELLS = 32  # along each side of an image: ellipses are in 256ths of these
BORDER = 2  # samples around a patch, for its filter
LESION_REACH = 1.2  # of the outline's ellipse
FAINT = 4  # 64ths of a level: a sample this near its surroundings is 0, whatever the contrast

# The size of the first ellipse, as a share of the photograph's; the rounds; the cut; and how far,
# in radii, dark cells pull.
_SEARCHES = (
    (0.8, 0, 0.0, 1.0),  # the whole photograph: for copies of anything
    (0.38, 8, 0.4, 1.08),  # the darkest part of a lesion
    (0.19, 8, 0.3, 1.41),  # a small lesion
    (0.7, 8, 0.5, 1.2),  # a large one. The outline takes its place where there is one
)
_SPREAD, _CORE, _SKIN = 9.8, 0.71, 1.75  # squared SDs in a radius; radii of the two windows
_SQUARES = (np.arange(256) + 0.5) / 64


def _bell(radius: float) -> NDArray[np.float64]:
    return np.maximum(1 - _SQUARES / (radius * radius), 0)


def _fixed(values: ArrayLike, bits: int) -> NDArray[np.int64]:
    return np.rint(np.multiply(values, 1 << bits)).astype(np.int64)


RULES = _fixed([(4 * size * size, n / 256, cut, _SPREAD) for size, n, cut, _ in _SEARCHES], 8)
WINDOWS = _fixed(
    [(_bell(_CORE), _bell(_SKIN) * _SQUARES * _SQUARES, _bell(pull)) for *_, pull in _SEARCHES], 8
)
STEPS = _fixed((np.arange(2 * SIDE + 4 * BORDER) + 0.5 - SIDE - 2 * BORDER) / SIDE, 10)


def fingerprints(scene: Scene) -> Pending[list[str]]:
    """Each image's fingerprint as text. A GPU sends it with the first counts of the families."""
    backend = scene.backend
    gray = backend.field_gray(scene.thumbnails)
    ellipses = backend.settle_ellipses(gray, RULES, WINDOWS)
    if scene.found:
        given = np.zeros(ellipses.shape, np.int32)
        given[:, -1] = _lesion_ellipses(scene.found.outlines, scene.rgb.layout.sizes)
        placed = backend.to_device(given)
        is_placed = lazy(placed[:, :, 2:3]) > 0
        ellipses = backend.evaluate(np.where(is_placed, lazy(placed), lazy(ellipses)))
    return backend.fetch(backend.sample_ellipses(gray, ellipses, STEPS)).then(_texts)


def _lesion_ellipses(outlines: Outlines, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ellipse around each outline, or zeros where there is no lesion."""
    across, down = CELLS / sizes[:, 1], CELLS / sizes[:, 0]
    (x, y), (cos, sin) = outlines.centroid.T + 0.5, outlines.axis.T
    major, minor = outlines.lengths.T * (LESION_REACH / 2)
    wide = np.sqrt((major * cos) ** 2 + (minor * sin) ** 2)
    slant, high = (major * major - minor * minor) * cos * sin / wide, major * minor / wide
    cells = [x * across - 0.5, y * down - 0.5, wide * across, slant * down, high * down]
    return _fixed(np.nan_to_num(np.column_stack(cells)), 8)


def _texts(patches: NDArray[np.int16]) -> list[str]:
    return to_texts(_patterns(patches.reshape(-1, *patches.shape[2:]), DISC))


_WIDE = SIDE + 2 * BORDER + 8  # with room for the blur
_START, _STOP = 4 * _WIDE + 4, _WIDE * _WIDE - 4 * _WIDE - 4


@inlined
def _pair(source: NDArray[np.int32], at: np.uint64, apart: int) -> int:
    before, after = source[at - np.uint64(apart)], source[at + np.uint64(apart)]
    return before + after if min(before, after) > 0 else 2 * source[at]


@compiled
def _blur(source: NDArray[np.int32], step: int, out: NDArray[np.int32]) -> None:
    """A Gaussian of SD 2 along one axis, where 0 is unknown. A tap counts only together with its
    opposite, or the photograph's edge would show wherever the light falls off."""
    for index in range(_START, _STOP):
        at = np.uint64(index)
        near = 6 * (source[at] + _pair(source, at, step)) + 4 * _pair(source, at, 2 * step)
        far = 2 * _pair(source, at, 3 * step) + _pair(source, at, 4 * step)
        out[at] = near + far + 16 >> 5 if source[at] else 0


@compiled
def _patterns(patches: NDArray[np.int16], disc: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Whether each sample is lighter or darker than those around it, by half of what is usual
    there. That undoes tone and uneven light."""
    out = np.zeros((len(patches), PATCH_BYTES), np.uint8)
    work = np.zeros((5, _WIDE * _WIDE), np.int32)
    gray, spare, around, size, usual = work[0], work[1], work[2], work[3], work[4]
    for patch in range(len(patches)):
        for y in range(SIDE + 2 * BORDER):
            for x in range(SIDE + 2 * BORDER):
                gray[np.uint64(_START + y * _WIDE + x)] = patches[patch, y, x]
        _blur(gray, np.int64(1), spare)
        _blur(spare, np.int64(_WIDE), around)
        for index in range(_START, _STOP):
            size[index] = abs(gray[index] - around[index]) + (gray[index] > 0)
        _blur(size, np.int64(1), spare)
        _blur(spare, np.int64(_WIDE), usual)
        count = 0
        for y in range(SIDE):
            for x in range(SIDE):
                if disc[y, x]:
                    at = np.uint64(_START + (y + BORDER) * _WIDE + x + BORDER)
                    clear = 2 * (size[at] - FAINT) > usual[at]
                    digit = 1 + clear * (2 * (gray[at] > around[at]) - 1)
                    out[patch, count // 5] += digit * (1, 3, 9, 27, 81)[count % 5]
                    count += 1
    return out
