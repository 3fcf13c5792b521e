"""The maps of the dermoscopic structures, brought to the host and painted over their image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.expressions import lazy
from gpufeat.backends.interface import SECTORS
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Family
from gpufeat.features.patches import ONE, PARTS, patches
from gpufeat.features.structure import StructureFamily
from gpufeat.prepare.scene import Scene

COLOURS = ("#00e5ff", "#f0ff00")  # of a family's maps in turn: no lesion has either
_LONGEST_SIDE = 600
_OPACITY = 0.7


@dataclass(frozen=True)
class StructureMap:
    name: str  # begins its columns' names
    title: str
    colour: str
    presence: NDArray[np.floating]  # from 0 to 1, over the image shrunk to at most 600 px


@np.errstate(divide="ignore")  # by what lies between the images
def structure_maps(scene: Scene, families: Mapping[str, Family]) -> dict[str, list[StructureMap]]:
    """The first image's maps, for those families that have any. Call it inside the scene's lane."""
    mapped = {name: each for name, each in families.items() if isinstance(each, StructureFamily)}
    if not mapped:
        return {}
    found = scene.shared(patches).result()
    height, width = scene.gray.layout.sizes[0].tolist()
    zoom = min(_LONGEST_SIDE / max(height, width), 1)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)

    def stretched(planes: Planes) -> NDArray[np.float32]:
        small = planes.layout.views(scene.backend.to_host(planes.data)[0])[0]
        layout, scale = scene.gray.layout, zoom
        while layout is not planes.layout:
            layout, scale = layout.halved(), 2 * scale
        matrix = np.eye(2, 3) * scale  # a pyramid's levels share their first pixel's centre
        return np.asarray(
            cv2.warpAffine(small.astype(np.float32), matrix, size, borderMode=cv2.BORDER_REPLICATE)
        )

    counted = stretched(found.planes(lazy(found.zones.data) < PARTS * SECTORS)) / ONE
    return {
        name: [
            StructureMap(each.name, each.title, colour, stretched(each.find(found)) * counted)
            for each, colour in zip(family.structures, COLOURS, strict=False)
        ]
        for name, family in mapped.items()
    }


def overlay(pixels: NDArray[np.uint8], maps: Sequence[StructureMap]) -> NDArray[np.uint8]:
    """The image at the maps' size, with each painted on it in its colour."""
    picture = cv2.resize(pixels, maps[0].presence.shape[::-1], interpolation=cv2.INTER_AREA)
    for each in maps:
        cover = _OPACITY * each.presence[..., None]
        picture = (1 - cover) * picture + cover * list(bytes.fromhex(each.colour[1:]))
    return np.rint(picture).astype(np.uint8)
