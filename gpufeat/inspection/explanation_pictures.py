"""The pictures of a card: the outline, and the part of the image that each measurement is of."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from gpufeat.inspection.explanation_terms import REGIONS, Term
from gpufeat.inspection.findings import Inspection, Mask
from gpufeat.inspection.sheet import outlined
from gpufeat.inspection.structure_maps import COLOURS, overlay
from gpufeat.report.thumbnails import as_thumbnail

_LARGE, _SMALL = 480, 280  # the long side of a picture


class Picture(NamedTuple):
    caption: str
    jpeg: bytes


def lesion_picture(seen: Inspection) -> Picture:
    if seen.lesion is None:
        return Picture("The model measured the whole image.", as_thumbnail(seen.original, _LARGE))
    pixels = outlined(seen.original, seen.lesion)
    return Picture("The line is the outline that the model used.", as_thumbnail(pixels, _LARGE))


def measurement_picture(seen: Inspection, term: Term) -> Picture:
    """The region that is measured, with the rest of the image greyed or cropped away."""
    pixels, caption = seen.cleaned, f"This is {REGIONS[term.region].words}."
    region = _region(seen, term.region)
    if maps := [m for own in seen.structures.values() for m in own if m.name == term.pattern]:
        marked = overlay(pixels, [replace(maps[0], colour=COLOURS[0])])
        pixels = np.asarray(cv2.resize(marked, pixels.shape[1::-1]), np.uint8)
        caption = "Cyan marks what was counted."
    pixels = np.where(region[..., None], pixels, seen.cleaned // 8 + 110)
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    margin = max(width, height) // 8 or max(region.shape)
    crop = pixels[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    return Picture(caption, as_thumbnail(np.ascontiguousarray(crop), _SMALL))


def _region(seen: Inspection, name: str) -> Mask:
    if seen.lesion is None or seen.outlines is None or name == "image":
        return np.ones(seen.cleaned.shape[:2], bool)
    outside, inside = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 5)
        for side in (~seen.lesion, seen.lesion)
    )
    radii = (outside - inside) * seen.outlines.perimeter[0] / (2 * seen.outlines.area[0])
    _, inner, outer = REGIONS[name]
    return np.asarray((inner <= radii) & (radii < outer) & ~np.asarray(seen.frame, bool))
