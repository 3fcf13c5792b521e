"""Small pictures of what each family looks at in one image."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from gpufeat.inspection.findings import Inspection, Mask, Pixels
from gpufeat.inspection.sheet import FLAME, border_pixels, fire_pixels, outlined
from gpufeat.inspection.structure_maps import overlay

_LONG_SIDE = 400
_GLCM_STEP = 32  # eight levels
_FULL_FLAME = 25  # Lab units of difference


class Picture(NamedTuple):
    caption: str
    jpeg: bytes


def lesion_picture(seen: Inspection) -> Picture:
    if seen.lesion is None:
        return Picture("The model measured the whole image.", _jpeg(seen.original))
    pixels = outlined(seen.original, seen.lesion)
    return Picture("The line is the outline that the model used.", _jpeg(pixels))


def family_picture(seen: Inspection, family: str) -> Picture:
    """Families that look at the same thing have the same caption."""
    if maps := seen.structures.get(family):
        names = (f"{each.title} in {c}" for each, c in zip(maps, ("cyan", "yellow"), strict=False))
        caption = f"This marks any {' and '.join(names)}."
        return Picture(caption, _jpeg(overlay(seen.cleaned, maps)))
    pixels, caption = _VIEWS.get(family, _cleaned)(seen)
    return Picture(caption, _jpeg(pixels))


def _jpeg(pixels: Pixels) -> bytes:
    zoom = min(_LONG_SIDE / max(pixels.shape), 1)
    size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
    return simplejpeg.encode_jpeg(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), 82)


def _lesion(seen: Inspection) -> Mask:
    return np.ones(seen.cleaned.shape[:2], bool) if seen.lesion is None else seen.lesion


def _inside(seen: Inspection, pixels: Pixels) -> Pixels:
    return np.where(_lesion(seen)[..., None], pixels, seen.cleaned // 4 + 191)


def _lab(seen: Inspection, blur: float) -> np.ndarray:
    lab = cv2.cvtColor(seen.cleaned.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return cv2.GaussianBlur(lab, (0, 0), blur)


def _grey(seen: Inspection) -> Pixels:
    return np.asarray(cv2.cvtColor(seen.cleaned, cv2.COLOR_RGB2GRAY))


def _stretched(values: np.ndarray, within: Mask) -> np.ndarray:
    """From 0 at the 1st percentile to 1 at the 99th."""
    low, high = np.percentile(values[within], [1, 99])
    return np.asarray((values - low) / max(high - low, 1e-3)).clip(0, 1)


def _cleaned(seen: Inspection) -> tuple[Pixels, str]:
    return seen.cleaned, "This is the image after cleaning."


def _colours(seen: Inspection) -> tuple[Pixels, str]:
    """Each hue stays: a stretch of each channel would turn dark brown into an alarming blue."""
    lab = _lab(seen, 1)
    lab[..., 0] = 15 + 70 * _stretched(lab[..., 0], _lesion(seen))
    lab[..., 1:] *= 2
    pixels = (255 * cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)).clip(0, 255).astype(np.uint8)
    return _inside(seen, pixels), "The colours are exaggerated here."


def _detail(seen: Inspection) -> tuple[Pixels, str]:
    band = _stretched((_lab(seen, 1) - _lab(seen, 6))[..., :1], _lesion(seen))
    pixels = (255 * band).astype(np.uint8).repeat(3, axis=2)
    return _inside(seen, pixels), "This shows the fine light and dark detail alone."


def _neighbours(seen: Inspection) -> tuple[Pixels, str]:
    levels = seen.cleaned // _GLCM_STEP * _GLCM_STEP + _GLCM_STEP // 2
    return levels, "The texture is measured on these few shades."


def _mirrored(seen: Inspection) -> tuple[Pixels, str]:
    assert seen.outlines is not None
    lab, centre, axis = _lab(seen, 4), seen.outlines.centroid[0], seen.outlines.axis[0]
    gaps = []
    for sign in (1, -1):  # in the major axis, and in the minor
        turn = sign * (2 * np.outer(axis, axis) - np.eye(2))
        matrix = np.column_stack([turn, centre - turn @ centre])
        mirror = cv2.warpAffine(lab, matrix, lab.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        gaps.append(np.linalg.norm(lab - mirror, axis=2))
    heat = FLAME(np.mean(gaps, axis=0) / _FULL_FLAME, bytes=True)[..., :3]
    return _inside(seen, heat), "Yellow parts differ most from the opposite side."


def _silhouette(seen: Inspection) -> tuple[Pixels, str]:
    pixels, lesion = np.full(seen.cleaned.shape, 245, np.uint8), _lesion(seen)
    cv2.fillConvexPoly(pixels, cv2.convexHull(cv2.findNonZero(lesion.view("u1"))), (213, 94, 0))
    pixels[lesion] = 60
    return pixels, "Notches in the border are orange."


def _borders(seen: Inspection) -> tuple[Pixels, str]:
    assert seen.borders is not None
    return border_pixels(seen.borders), "These are the borders between the shades."


def _fire(seen: Inspection) -> tuple[Pixels, str]:
    assert seen.fires is not None
    return fire_pixels(seen.fires[1]), "Colour follows the longest path through the dark areas."


def _regions(seen: Inspection) -> tuple[Pixels, str]:
    assert seen.curves is not None
    darker = (_grey(seen) <= seen.curves.cuts[1]).view("u1")
    count, regions = cv2.connectedComponents(darker)
    colours = np.random.default_rng(0).integers(30, 220, (count, 3), np.uint8)
    colours[0] = 255
    return colours[regions], "Each separate dark patch has its own colour."


def _rings(seen: Inspection) -> tuple[Pixels, str]:
    return _grey(seen)[..., None].repeat(3, axis=2), "The shading is measured in grey."


_VIEWS: dict[str, Callable[[Inspection], tuple[Pixels, str]]] = {
    "ks": _rings,
    "subregion": _regions,
    "percolation": _fire,
    "sfta": _borders,
    "glcm": _neighbours,
    "shape": _silhouette,
    "variegation": _colours,
    "lesion_glcm": _detail,
    "color": _colours,
    "asymmetry": _mirrored,
    "lbp": _detail,
    "bands": _detail,
}
