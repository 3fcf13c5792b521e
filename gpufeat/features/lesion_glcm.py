"""Haralick's texture measures of grey inside the lesion (Jaworek-Korjakowska 2.3.1)."""

import math

import numpy as np
from numpy.typing import NDArray

from gpufeat.features.family import Family, Floats, side_by_side, total
from gpufeat.jit import compiled
from gpufeat.prepare.scene import Scene


@compiled
def _measures(pairs: NDArray[np.int32]) -> Floats:
    """(images, 9, directions) from the lower triangles, most of whose cells are empty."""
    out = np.empty((len(pairs), 9, 4), np.float64)
    out[:] = np.nan
    for image, direction in np.ndindex(len(pairs), 4):
        counts = pairs[image, direction]
        n = peak = squares = distance = contrast = first = second = 0
        information = inverse = inverse_square = 0.0
        for i in range(64):
            for j in range(i + 1):
                both = 2 * counts[np.uint64(i * (i + 1) // 2 + j)]
                if both:
                    cell = both if i == j else both // 2  # of the symmetric matrix
                    n += both
                    peak = max(peak, cell)
                    squares += both * cell
                    information += both * math.log2(cell)
                    distance += both * (i - j)
                    contrast += both * (i - j) ** 2
                    inverse += both / (1 + i - j)
                    inverse_square += both / (1 + (i - j) ** 2)
                    first += both * (i + j) // 2
                    second += both * (i * i + j * j) // 2
        if n:
            variance = max(second / n - (first / n) ** 2, 0.0)
            values = (
                peak / n,
                squares / (n * n),
                max(math.log2(n) - information / n, 0.0),
                distance / n,
                contrast / n,
                inverse / n,
                inverse_square / n,
                1 - contrast / n / (2 * variance) if variance else 1.0,
                variance,
            )
            for k, value in enumerate(values):
                out[image, k, direction] = value
    return out


async def compute(scene: Scene) -> Floats:
    measures = _measures(await scene.backend.masked_pairs(scene.gray, scene.lesions.mask))
    means = total(measures) / 4
    return side_by_side(means, total((measures[:, 2] - means[:, 2:3]) ** 2) / 4)


FAMILY = Family(
    {
        f"lesion_glcm_{name}": meaning
        for name, meaning in {
            "max_probability": "Share of the commonest pair of neighbouring greys in the lesion",
            "energy": "Uniformity of the lesion's pairs of neighbouring greys, Σp²",
            "entropy": "Entropy of the lesion's pairs of neighbouring greys, in bits",
            "dissimilarity": "Mean absolute difference between neighbouring greys in the lesion",
            "contrast": "Mean squared difference between neighbouring greys in the lesion",
            "inverse_difference": "Closeness of the lesion's adjacent greys, Σp/(1+|i−j|)",
            "inverse_difference_moment": "Closeness of the lesion's adjacent greys, Σp/(1+(i−j)²)",
            "correlation": "Correlation of the lesion's neighbouring greys; 1 if it is flat",
            "variance": "Variance of the lesion's grey levels",
            "entropy_variance": "Variance over directions of the lesion's grey-pair entropy",
        }.items()
    },
    compute,
    needs_lesion=True,
)
