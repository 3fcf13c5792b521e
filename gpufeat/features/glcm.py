"""Haralick's texture measures of each colour channel, as MATLAB gives them (Kruk et al. 3.2.4)."""

import numpy as np

from gpufeat.features.family import Family, Floats, columns, side_by_side, total
from gpufeat.prepare.scene import Scene

_I, _J = np.divmod(np.arange(64), 8)


async def compute(scene: Scene) -> Floats:
    pairs = (await scene.backend.channel_pairs(scene.rgb)).astype(np.int64).reshape(-1, 3, 4, 64)
    # Integer products are exact and use no BLAS.
    weights = np.column_stack([_I**0, _I, _J, _I * _I, _J * _J, _I * _J])
    n, i, j, ii, jj, ij = np.moveaxis(pairs @ weights, -1, 0)
    spread = np.sqrt((n * ii - i * i).astype(float) * (n * jj - j * j))
    contrast = (ii + jj - 2 * ij) / n
    correlation = np.where(spread > 0, (n * ij - i * j) / spread, 1)
    energy = (pairs * pairs).sum(axis=-1) / (n * n)
    homogeneity = total(pairs / (1 + abs(_I - _J))) / n
    return side_by_side(np.stack([contrast, correlation, energy, homogeneity], axis=-1))


FAMILY = Family(
    columns(
        "glcm_{channel}_{angle}_{measure}",
        "{measure} of neighbouring {channel} levels at {angle}",
        channel={"r": "red", "g": "green", "b": "blue"},
        angle={angle: f"{angle}°" for angle in (0, 45, 90, 135)},
        measure={
            "contrast": "mean squared difference",
            "correlation": "correlation",
            "energy": "uniformity (Σp²)",
            "homogeneity": "closeness (Σp/(1+|i−j|))",
        },
    ),
    compute,
)
