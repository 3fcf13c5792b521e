"""Made-up fingerprints."""

import numpy as np
from scipy import ndimage

from gpufeat.io import fingerprints as layout


def texts_of(patterns):
    """Of (images, PATCHES, SAMPLES) in -1, 0 and 1."""
    digits = np.ones((len(patterns), layout.PATCHES, 5 * layout.PATCH_BYTES), np.uint8)
    digits[..., : layout.SAMPLES] = patterns + 1
    fives = digits.reshape(len(patterns), layout.PATCHES, -1, 5)
    return layout.to_texts(fives @ np.array([1, 3, 9, 27, 81], np.uint8))


def random_patterns(count, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, layout.PATCHES, *layout.DISC.shape))
    return np.sign(ndimage.gaussian_filter(noise, (0, 0, 0.9, 0.9)))[..., layout.DISC]


def worn(patterns, share, seed):
    return patterns * np.where(np.random.default_rng(seed).random(patterns.shape) < share, -1, 1)
