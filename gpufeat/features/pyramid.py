"""The lesion in Lab at falling resolutions, cut into zones: the ground of our own families.

It starts at half the working size, below most of what resizing and saving again change.
"""

import numpy as np

from gpufeat.backends.interface import SECTORS
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Planes
from gpufeat.features.lab import to_lab
from gpufeat.features.moments import Moments
from gpufeat.prepare.outline import SHAPE_COLUMNS
from gpufeat.prepare.scene import Scene

# Each level by the size of its pixels, in pixels of the working size.
SCALES = {2 << level: f"{2 << level} px" for level in range(5)}
# The rings' edges, as signed distances from the border in lesion radii (2 area / perimeter).
RING_EDGES = np.array([-0.5, -0.3, -0.12, 0, 0.12, 0.3, 0.8])
CORE, RIM, LESION, SKIN = slice(0, 2), slice(2, 4), slice(0, 4), slice(5, 7)
_MAX_RADIUS = 4000  # keeps squared distances within 32 bits


def half_rgb(scene: Scene) -> Planes:
    return scene.backend.binomial(scene.rgb, halve=True)


def lab_levels(scene: Scene) -> list[Planes]:
    rgb = scene.shared(half_rgb)
    levels = [to_lab(scene.backend, rgb, np.ones((len(rgb.layout), 3)))]
    while len(levels) < len(SCALES):
        levels.append(scene.backend.binomial(levels[-1], halve=True))
    return levels


def cell_zones(scene: Scene) -> Planes:
    """Rings cut into sectors, at the first level."""
    backend, outlines = scene.backend, scene.lesions.outlines
    assert scene.frame is not None
    area = outlines.shape[:, list(SHAPE_COLUMNS).index("area")]
    radius = np.nan_to_num(area / outlines.perimeter)  # in half-size pixels
    distances = RING_EDGES * np.minimum(radius, _MAX_RADIUS)[:, None]
    edges = np.floor(distances * abs(distances)).astype(np.int64)
    # Along and across the major axis, in shares of each axis: sectors then have like areas.
    along = outlines.axis
    directions = np.stack([along, along[:, ::-1] * [-1, 1]], axis=1)
    slopes = directions * (2**24 / outlines.lengths)[:, :, None]
    centre = slopes * outlines.centroid[:, None] / 2
    axes = np.dstack([slopes, -centre[..., 0] - centre[..., 1]])
    return backend.zones(
        backend.decimate(scene.lesions.mask),
        backend.decimate(scene.frame),
        edges,
        np.rint(np.nan_to_num(axes)).astype(np.int64),
    )


def cell_levels(scene: Scene) -> list[Planes]:
    levels = [scene.shared(cell_zones)]
    while len(levels) < len(SCALES):
        levels.append(scene.backend.decimate(levels[-1]))
    return levels


def as_zone(rings: slice) -> range:
    """Some rings together, as one zone of `cell_levels`."""
    first, stop = rings.start * SECTORS, rings.stop * SECTORS
    return range(first, stop, stop - first)


def by_ring(scene: Scene, planes: Planes, level: int = 0, last: slice = SKIN) -> Pending[Moments]:
    """The moments of each ring, from the innermost up to and including those of `last`."""
    cells, rings = scene.shared(cell_levels)[level], range(0, last.stop * SECTORS, SECTORS)
    return scene.backend.moments(planes, cells, rings).then(Moments)
