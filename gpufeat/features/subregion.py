"""The threshold that breaks the image into the most regions (Kruk et al. 3.2.2)."""

import numpy as np

from gpufeat.backends.planes import Counts
from gpufeat.features.family import Family, Floats, columns, ratio, side_by_side
from gpufeat.features.gray_levels import SIDES, beyond, count_masks, gray_percentiles
from gpufeat.prepare.scene import Scene


def regions_by_threshold(changes: Counts) -> Counts:
    """(images, 2, 256): the regions strictly above, and strictly below, each grey level."""
    above = changes[:, 0, ::-1].cumsum(axis=1)[:, ::-1]
    return np.stack([above, changes[:, 1].cumsum(axis=1)], axis=1) - changes


async def compute(scene: Scene) -> Floats:
    percentiles = scene.shared(gray_percentiles)
    regions = regions_by_threshold(await scene.backend.region_changes(scene.gray))
    cuts = await percentiles
    best = np.take_along_axis(regions, cuts[:, None], axis=2).argmax(axis=2)
    cut = np.take_along_axis(cuts, best, axis=1)
    threshold = ratio(255 * (cut - cuts[:, :1]), cuts[:, -1:] - cuts[:, :1])
    area = await count_masks(scene.backend.largest_regions, scene.gray, *beyond(cut))
    return side_by_side(np.stack([best + 1, threshold, area], axis=2))


FAMILY = Family(
    columns(
        "subregion_{side}_{measure}",
        "{measure} where the {side} pixels form the most regions",
        side=SIDES,
        measure={
            "percentile": "grey percentile",
            "threshold": "grey threshold, with percentiles 1 to 99 stretched over 0 to 255,",
            "area": "pixels in the largest region",
        },
    ),
    compute,
)
