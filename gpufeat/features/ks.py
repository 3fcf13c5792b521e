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


_DISTANCE = "Kolmogorov–Smirnov distance between the grey levels of rings of pixels"

FAMILY = Family(
    {
        "ks_d12": f"Mean {_DISTANCE} that are adjacent",
        "ks_d13": f"Mean {_DISTANCE} two steps apart",
        "ks_d14": f"Mean {_DISTANCE} three steps apart",
        "ks_ratio13": f"Factor by which the {_DISTANCE} grows from one step apart to two",
        "ks_ratio14": f"Factor by which the {_DISTANCE} grows from one step apart to three",
        "ks_intercept": f"Mean {_DISTANCE}, extrapolated to no separation",
        "ks_slope": f"Rise, for each step of separation, in the {_DISTANCE}",
    },
    compute,
)
