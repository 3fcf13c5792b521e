"""How long a fire takes to cross the regions at each decile (Kruk et al. 3.2.3)."""

import numpy as np

from gpufeat.backends.planes import Counts
from gpufeat.features.family import Family, Floats, columns, ratio
from gpufeat.features.gray_levels import SIDES, beyond, count_masks, gray_percentiles
from gpufeat.prepare.scene import Scene


def fuel_ranges(percentiles: Counts) -> tuple[Counts, Counts]:
    """Lowest and highest grey of the (images, 2 sides, 9 deciles) masks that burn."""
    deciles = percentiles[:, 9::10]
    return beyond(np.stack([deciles, deciles], axis=1))


async def compute(scene: Scene) -> Floats:
    fuel = fuel_ranges(await scene.shared(gray_percentiles))
    durations = await count_masks(scene.backend.fire_durations, scene.gray, *fuel)
    return ratio((durations * np.arange(1, 10)).sum(axis=2), 10 * durations.sum(axis=2))


FAMILY = Family(
    columns(
        "percolation_{side}",
        "Mean grey quantile at which the image's {side} regions have their longest paths",
        side=SIDES,
    ),
    compute,
)
