"""How the lesion's colour differs between its mirrored sectors."""

import numpy as np

from gpufeat.backends.interface import SECTORS
from gpufeat.features.family import (
    Family,
    Floats,
    columns,
    mean_of_known,
    sd_of_known,
    side_by_side,
)
from gpufeat.features.lab import CHANNELS, log_units
from gpufeat.features.moments import FIRST_ORDER, Moments
from gpufeat.features.pyramid import CORE, LESION, RIM, cell_zones, lab_levels
from gpufeat.prepare.scene import Scene

_SECTOR = np.arange(SECTORS)
_MIRRORS = np.stack([_SECTOR ^ 4, _SECTOR ^ 2])  # in the major axis, and in the minor


async def compute(scene: Scene) -> Floats:
    lab, zones = scene.shared(lab_levels)[0], scene.shared(cell_zones)
    sums = await scene.backend.moments(lab, zones, range(LESION.stop * SECTORS), FIRST_ORDER)
    sectors = Moments(sums.reshape(len(sums), -1, SECTORS, FIRST_ORDER).swapaxes(1, 2))
    # Images, parts, channels, sectors.
    means = np.stack([sectors.over(part).mean() for part in (CORE, RIM)], axis=1).swapaxes(2, 3)
    mirrored = mean_of_known(abs(means[..., None, :] - means[..., _MIRRORS]))
    spread = sd_of_known(means)
    return side_by_side(log_units(np.concatenate([mirrored, spread[..., None]], axis=-1)))


FAMILY = Family(
    columns(
        "asymmetry_{part}_{channel}_{measure}",
        "log {measure} in the {part}'s {channel}",
        part={"core": "core", "rim": "rim"},
        channel=CHANNELS,
        measure={
            "major": "mean difference between sectors mirrored in the major axis,",
            "minor": "mean difference between sectors mirrored in the minor axis,",
            "spread": "SD between the eight sectors,",
        },
    ),
    compute,
    needs_lesion=True,
)
