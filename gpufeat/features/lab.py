"""CIE Lab in fixed point, from tables that both backends share."""

import numpy as np

from gpufeat.backends.interface import CUBE_ROOT_BITS, Backend
from gpufeat.backends.planes import Planes
from gpufeat.features.family import Floats, log2

UNIT = 32  # steps in one unit of L, a or b
CHANNELS = {"l": "lightness", "a": "redness (a*)", "b": "yellowness (b*)"}
PAIRS = {
    "la": "lightness and redness",
    "lb": "lightness and yellowness",
    "ab": "redness and yellowness",
}

_WHITE = 1 << CUBE_ROOT_BITS
_CODE = np.arange(256) / 255
LINEAR = np.rint(
    _WHITE * np.where(_CODE > 0.04045, ((_CODE + 0.055) / 1.055) ** 2.4, _CODE / 12.92)
).astype(np.int64)
# sRGB to XYZ over the D65 white, in 4096ths. Each row sums to 4096, so grey has no colour.
_MATRIX = np.array([[1777, 1541, 778], [871, 2929, 296], [73, 448, 3575]])
_LIGHT = np.arange(_WHITE + 1) / _WHITE
_ROOTS = np.rint(
    1024 * UNIT * np.where(_LIGHT > 216 / 24389, np.cbrt(_LIGHT), _LIGHT * 841 / 108 + 4 / 29)
).astype(np.int64)


def to_lab(backend: Backend, rgb: Planes, gains: Floats) -> Planes:
    """Lab of uint8 sRGB, after each image's linear R, G and B are multiplied by its `gains`."""
    distinct, back = np.unique(gains, return_inverse=True)
    linear: np.ndarray = np.minimum(np.rint(distinct[:, None] * LINEAR), _WHITE).astype(np.int32)
    return backend.lab(rgb, linear[back.reshape(gains.shape)], _MATRIX, _ROOTS)


def log_units(steps: Floats) -> Floats:
    """The logarithm of a size in Lab units. Half a step is added, so that 0 has one too."""
    return log2((steps + 0.5) / UNIT)
