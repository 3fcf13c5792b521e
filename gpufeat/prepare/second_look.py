"""Runs the network again on the few lesions that are too large or too small for its first look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.interface import Backend
from gpufeat.backends.planes import Counts, Planes
from gpufeat.backends.stack import Array
from gpufeat.prepare import network
from gpufeat.prepare.field import COLUMNS, END, Fields
from gpufeat.prepare.frame import Frames
from gpufeat.prepare.network_input import SKIN_PERCENTILE
from gpufeat.prepare.outline import Floats
from gpufeat.prepare.skin import GRID

# The network takes the skin's colour from a percentile, which a large lesion reaches.
HIGH_PERCENTILE = 90
DARKER = 0.85  # the usual percentile over the high one, under which it may be the lesion's colour
UNSURE = 0.2  # an expected error
LARGE = 0.65  # of the field of view

# It draws no outline much under 0.3% of its picture. Areas count the 1,024 samples of `GRID`.
CROP = 32  # thumbnail pixels
SMALL = 8
LEAST_TRUSTED, MOST_IN_CROP = 18, 256


class Look(NamedTuple):
    """The soft masks of a batch, the windows that they cover, and their expected errors."""

    soft: Array
    windows: Counts
    errors: Floats


def second_look(
    backend: Backend, rgb: Planes, frames: Frames, soft: Array, first: network.Estimates
) -> Look | None:
    """The batch with its corrected outlines, or None, at no wait, if no image needs a second look.

    A large lesion is seen against lighter skin, and a small one in a crop. The first outline stays
    unless the second confirms that size. A small outline that stays, or that is tiny even in its
    crop, counts as wrong.
    """
    large = np.flatnonzero(first.errors > UNSURE)
    large = large[_is_mostly_dark(frames.thumbs[:, large], Fields(frames.fields.spans[large]))]
    small = np.flatnonzero((first.areas < SMALL) & first.has_lesion)
    if not len(large) and not len(small):
        return None
    whole, fields = frames.fields.close_up(rgb.layout.sizes)
    pieces = [soft[n : n + 1] for n in range(len(whole))]
    windows, errors = whole.copy(), first.errors.copy()
    errors[small] = 1

    def look(images: Counts, parts: Fields, percentile: int, least: Array, most: Array) -> Counts:
        """Keep the new outlines whose area is within these limits, and return all areas."""
        crops = whole.copy()
        crops[images], closer = parts.close_up(whole[images, 2:])
        crops[images, :2] += whole[images, :2]
        thumbs = backend.thumbnails(rgb, crops)
        thumbs = backend.xp.concatenate([thumbs[:, n : n + 1] for n in images.tolist()], axis=1)
        logits = network.lesion_logits(backend, thumbs, closer, percentile)
        again = network.outline_of(backend, logits)
        second = network.estimates(backend, logits, again).result()
        for k in np.flatnonzero((least <= second.areas) & (second.areas <= most)).tolist():
            n = images[k]
            pieces[n], windows[n], errors[n] = again[k : k + 1], crops[n], second.errors[k]
        return second.areas

    if len(small):
        around = _around(fields.spans[small], first.centres[small])
        areas = look(small, around, SKIN_PERCENTILE, 1, MOST_IN_CROP)
        errors[small[areas < LEAST_TRUSTED]] = 1
    if len(large):
        in_view = (own := Fields(fields.spans[large])).at(GRID).sum(axis=(1, 2))
        look(large, own, HIGH_PERCENTILE, np.maximum(LARGE * in_view, first.areas[large]), np.inf)
    return Look(backend.xp.concatenate(pieces), windows, errors)


def _is_mostly_dark(thumbs: NDArray[np.uint8], fields: Fields) -> NDArray[np.bool_]:
    """Whether a small part of each field of view is clearly lighter than the rest."""
    in_view = fields.at(GRID).reshape(len(fields.spans), COLUMNS[GRID].size ** 2)
    levels = np.sort(thumbs[:, :, GRID, GRID].reshape(3, *in_view.shape) * in_view, kind="stable")
    usual, high = (
        levels[:, np.arange(len(in_view)), -1 - in_view.sum(axis=1) * (100 - percentile) // 100]
        for percentile in (SKIN_PERCENTILE, HIGH_PERCENTILE)
    )
    centre = thumbs[:, :, 48:80, 48:80].mean(axis=(2, 3))  # which is light in a white lesion
    return np.asarray((np.maximum(usual, centre) < DARKER * high).any(axis=0))


def _around(spans: NDArray[np.int16], centres: NDArray[np.int16]) -> Fields:
    """The part of each field that lies within a crop around its centre."""
    top, left = np.clip(centres - CROP // 2, 0, END + 1 - CROP).T[..., None]
    first, last = np.maximum(spans[:, 0], left), np.minimum(spans[:, 1], left + CROP - 1)
    inside = (first <= last) & (top <= COLUMNS) & (top + CROP > COLUMNS)
    ends = np.where(inside, first, END + 1), np.where(inside, last, -1)
    return Fields(np.stack(ends, axis=1).astype(np.int16))
