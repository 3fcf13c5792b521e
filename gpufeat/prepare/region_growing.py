"""Jaworek-Korjakowska's segmenter: grow the skin from a corner, and keep what remains."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.pending import results
from gpufeat.backends.planes import luma
from gpufeat.backends.stack import THUMBNAIL, Array, StackOps
from gpufeat.prepare import regions
from gpufeat.prepare.field import Fields
from gpufeat.prepare.levels import percentiles
from gpufeat.prepare.regions import SMALL, per_image

TOLERANCE = 0.15  # of the seed's grey level
MARGIN = 3  # thumbnail pixels beside a frame, which are often too dim to join the skin
PATCH = 12  # the seed's depth along the diagonal, in thumbnail pixels


def grow_lesions(ops: StackOps, thumbs: Array, fields: Fields) -> Array:
    """Soft masks, as `segment.find_lesions` gives them."""
    grey = luma(*(lazy(thumbs[k]).astype(np.int32) for k in range(3))).astype(np.uint8)
    field = fields.shrunk(MARGIN).stack(ops)
    seed, level = _seed(ops, grey, field)
    distance = abs(grey.astype(np.int16) - per_image(ops, level, np.int16))
    similar = field & (distance <= per_image(ops, np.maximum(TOLERANCE * level, 4), np.int16))
    rest = field & ~regions.reaching(ops, similar, seed)
    return regions.soft_outline(ops, regions.opened(ops, rest, SMALL))


def _seed(ops: StackOps, grey: Array, field: Array) -> tuple[Array, NDArray[np.intp]]:
    """The brightest of the field's four corners, and its median: a darker one may be lesion."""
    down = np.arange(THUMBNAIL, dtype=np.int16)
    patches = []
    for rows in (down, down[::-1]):
        for columns in (down, down[::-1]):
            outwards = field * ops.constant(rows[:, None] + columns)
            furthest = ops.xp.max(ops.evaluate(outwards), axis=(1, 2))[:, None, None]
            patches.append(field & (outwards + PATCH > furthest))
    counts = results(ops.histogram(grey, patch) for patch in patches)
    levels = percentiles(np.stack(counts), [50])[..., 0]
    brightest = np.argmax(levels, axis=0)
    seed = patches[0]
    for corner in range(1, 4):
        seed = np.where(lazy(per_image(ops, brightest == corner, np.bool_)), patches[corner], seed)
    return seed, np.max(levels, axis=0)
