"""How much the colour varies inside the lesion (Jaworek-Korjakowska 2.3.1)."""

import numpy as np

from gpufeat.features.family import Family, Floats, columns, ratio, side_by_side
from gpufeat.features.moments import SECOND_ORDER, Moments
from gpufeat.prepare.scene import Scene


async def compute(scene: Scene) -> Floats:
    asked = scene.backend.moments(scene.rgb, scene.lesions.mask, range(1, 2), SECOND_ORDER)
    sums = (await asked)[:, 0]
    rgb, count = Moments(sums), sums[:, :1]
    intensity = sums[:, 1:4].sum(axis=1, keepdims=True) / count
    square = (sums[:, 4:7] + 2 * sums[:, 7:10]).sum(axis=1, keepdims=True) / count
    mean = np.hstack([rgb.mean(), intensity / 3])
    sd = np.hstack([rgb.sd(), np.sqrt(np.maximum(square - intensity**2, 0)) / 3])
    return side_by_side(np.stack([mean, sd, ratio(sd, mean)], axis=2))


FAMILY = Family(
    columns(
        "variegation_{channel}_{measure}",
        "{measure} of {channel} in the lesion",
        channel={"r": "red", "g": "green", "b": "blue", "intensity": "(R+G+B)/3"},
        measure={"mean": "mean", "sd": "SD", "cv": "SD/mean"},
    ),
    compute,
    needs_lesion=True,
)
