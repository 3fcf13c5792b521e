"""How the lesion's colour and texture differ between its mirrored sectors."""

import numpy as np

from gpufeat.backends.interface import MOMENTS, SECTORS
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Family, Floats, columns, log2, side_by_side, total
from gpufeat.features.lab import CHANNELS, log_units
from gpufeat.features.moments import Moments
from gpufeat.features.pyramid import CORE, LESION, RIM, band_levels, cell_zones, lab_levels
from gpufeat.prepare.scene import Scene

_SECTOR = np.arange(SECTORS)
_MIRRORS = np.stack([_SECTOR ^ 4, _SECTOR ^ 2])  # in the major axis, and in the minor


def _by_sector(scene: Scene, planes: Planes) -> Moments:
    """(images, sectors, rings of the lesion)."""
    sums = scene.backend.moments(planes, scene.shared(cell_zones), LESION.stop * SECTORS)
    return Moments(sums.reshape(len(sums), -1, SECTORS, MOMENTS).swapaxes(1, 2))


def _mean_of_known(values: Floats) -> Floats:
    """Over the last axis. A notch can leave a sector empty."""
    known = ~np.isnan(values)
    return total(np.where(known, values, 0)) / known.sum(axis=-1)


def _sd_of_known(values: Floats) -> Floats:
    return np.sqrt(_mean_of_known((values - _mean_of_known(values)[..., None]) ** 2))


def compute(scene: Scene) -> Floats:
    lab = _by_sector(scene, scene.shared(lab_levels)[0])
    parts = lab.over(CORE).mean(), lab.over(RIM).mean(), lab.over(LESION).sd()
    values = np.stack(parts, axis=1).swapaxes(2, 3)  # images, parts, channels, sectors
    mirrored = _mean_of_known(abs(values[..., None, :] - values[..., _MIRRORS]))
    detail = _by_sector(scene, scene.shared(band_levels)[0]).over(LESION).magnitude()
    return side_by_side(
        log_units(np.concatenate([mirrored, _sd_of_known(values)[..., None]], axis=-1)),
        _sd_of_known(log2(detail + 0.5).swapaxes(1, 2)),
    )


FAMILY = Family(
    columns(
        "asymmetry_{part}_{channel}_{measure}",
        "log {measure} in {part} {channel}",
        part={"core": "the core's", "rim": "the rim's", "mottling": "the SD of"},
        channel=CHANNELS,
        measure={
            "major": "mean difference between sectors mirrored in the major axis,",
            "minor": "mean difference between sectors mirrored in the minor axis,",
            "spread": "SD between the eight sectors,",
        },
    )
    | columns(
        "asymmetry_detail_{channel}",
        "SD between the eight sectors in the log strength of the finest detail of {channel}",
        channel=CHANNELS,
    ),
    compute,
    needs_lesion=True,
)
