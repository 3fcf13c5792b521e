"""The lesion in Lab at falling resolutions, cut into zones: the ground of our own families.

It starts at half the working size, below the noise that resizing and saving again change.
"""

from dataclasses import dataclass

import numpy as np

from gpufeat.backends.interface import MOMENTS, RINGS, SECTORS
from gpufeat.backends.planes import Counts, Planes
from gpufeat.features.lab import to_lab
from gpufeat.features.moments import Moments
from gpufeat.prepare.scene import Scene

LEVELS = 5
# The rings' edges, as signed distances from the border in lesion radii (2 area / perimeter).
RING_EDGES = np.array([-0.5, -0.3, -0.12, 0, 0.12, 0.3, 0.8])
CORE, RIM, LESION = slice(0, 2), slice(2, 4), slice(0, 4)
SKIN = slice(5, 7)


@dataclass(frozen=True)
class Cells:
    """Moments of three planes in every zone, as (images, ..., RINGS, SECTORS, MOMENTS)."""

    sums: Counts

    def by_sector(self, rings: slice) -> Moments:
        return Moments(self.sums[..., rings, :, :].sum(axis=-3))

    def over(self, rings: slice) -> Moments:
        return Moments(self.sums[..., rings, :, :].sum(axis=(-3, -2)))


def cell_sums(scene: Scene, planes: Planes, level: int = 0) -> Counts:
    sums = scene.backend.moments(planes, scene.shared(zone_levels)[level], RINGS * SECTORS)
    return sums.reshape(-1, RINGS, SECTORS, MOMENTS)


def wide_rgb(scene: Scene) -> Planes:
    return scene.rgb.holding(scene.rgb.data.astype(np.int16))


def half_rgb(scene: Scene) -> Planes:
    return scene.backend.binomial(scene.shared(wide_rgb), halve=True)


def lab_levels(scene: Scene) -> list[Planes]:
    rgb = scene.shared(half_rgb)
    levels = [to_lab(scene.backend, rgb, np.ones((len(rgb.layout), 3)))]
    while len(levels) < LEVELS:
        levels.append(scene.backend.binomial(levels[-1], halve=True))
    return levels


def lab_cells(scene: Scene) -> Cells:
    return Cells(cell_sums(scene, scene.shared(lab_levels)[0]))


def zone_levels(scene: Scene) -> list[Planes]:
    backend, outlines = scene.backend, scene.lesions.outlines
    assert scene.frame is not None
    radius = np.nan_to_num(outlines.area / outlines.perimeter)  # in half-size pixels
    distances = RING_EDGES * np.minimum(radius, 4000)[:, None]
    edges = np.floor(distances * abs(distances)).astype(np.int64)
    # Along and across the major axis, in 4096ths of a semi-axis: sectors then have like areas.
    along = outlines.axis
    directions = np.stack([along, along[:, ::-1] * [-1, 1]], axis=1)
    slopes = directions * (2**24 / outlines.lengths)[:, :, None]
    centre = slopes * outlines.centroid[:, None] / 2
    axes = np.dstack([slopes, -centre[..., 0] - centre[..., 1]])
    levels = [
        backend.zones(
            backend.decimate(scene.lesions.mask),
            backend.decimate(scene.frame),
            edges,
            np.rint(np.nan_to_num(axes)).astype(np.int64),
        )
    ]
    while len(levels) < LEVELS:
        levels.append(backend.decimate(levels[-1]))
    return levels
