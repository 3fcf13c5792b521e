"""Kolmogorov–Smirnov distances between four rings about a grid of centres (Kruk et al. 3.2.1)."""

import numpy as np

from gpufeat.features.family import Family, Floats, ratio, side_by_side
from gpufeat.prepare.scene import Scene

_WINDOW = np.argwhere(np.ones((17, 17))) - 8
RINGS = _WINDOW[np.argsort((_WINDOW**2).sum(axis=1), kind="stable")[1:225]].reshape(4, 56, 2)


async def compute(scene: Scene) -> Floats:
    centres = ((scene.gray.layout.sizes - 7) // 10).prod(axis=1)
    sums = await scene.backend.ring_distances(scene.gray, RINGS)
    d12, d23, d34, d14, d13, d24 = sums.T / (56 * centres)
    levels = (d12 + d23 + d34) / 3, (d13 + d24) / 2, d14
    slope = (levels[2] - levels[0]) / 2
    intercept = (levels[0] + levels[1] + levels[2]) / 3 - 2 * slope
    return side_by_side(d12, d13, d14, ratio(d13, d12), ratio(d14, d12), intercept, slope)


FAMILY = Family(
    {
        "ks_d12": "Mean KS distance between the grey levels of rings 1 and 2",
        "ks_d13": "Mean KS distance between the grey levels of rings 1 and 3",
        "ks_d14": "Mean KS distance between the grey levels of rings 1 and 4",
        "ks_ratio13": "ks_d13 over ks_d12",
        "ks_ratio14": "ks_d14 over ks_d12",
        "ks_intercept": "Intercept of the line of KS distance against the rings' separation",
        "ks_slope": "Slope of that line: how fast the texture changes with distance",
    },
    compute,
)
