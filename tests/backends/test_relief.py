"""The CPU's relief and bearings against SciPy. CUDA is held equal to the CPU."""

import numpy as np
from scipy import ndimage

from tests.backends.test_primitives import IMAGES, each, ops


def test_relief():
    rgb = ops.upload(IMAGES)
    signed = rgb.holding((rgb.data[:1].astype(np.int16) - 128) * 8)
    ring = np.array([(0, 2), (1, 2), (2, 1), (2, 0), (2, -1), (1, -2), (2, 2), (2, -2)])
    for plane, found in zip(each(signed), each(ops.relief(signed, 300)), strict=True):
        rises = np.array(
            [
                [ndimage.shift(plane, way, order=0, mode="nearest") - plane for way in (tap, -tap)]
                for tap in ring
            ]
        )
        below, above = rises.min(axis=1).clip(0, 300), (-rises).min(axis=1).clip(0, 300)
        extremes = [8 * e for side in (below, above) for e in (side[:6].max(0), side.min(0))]
        turns = (
            np.tensordot([[8, 4, -4, -8, -4, 4], [0, 7, 7, 0, -7, -7]], (below + above)[:6], 1) // 2
        )
        assert np.array_equal(found, np.dstack([*extremes, *turns]))


def test_bearings():
    rgb = ops.upload(IMAGES)
    signed = rgb.holding((rgb.data[:1].astype(np.int16) - 128) * 255)
    for plane, found in zip(each(signed), each(ops.bearings(signed)), strict=True):
        dy, dx = (
            ndimage.correlate1d(plane.astype(int), [-1, 0, 1], axis, mode="nearest")
            for axis in (0, 1)
        )
        exact = 256 * np.exp(2j * np.arctan2(dy, dx)) * ((dx != 0) | (dy != 0))
        assert abs(found + 0.5 - np.dstack([exact.real, exact.imag])).max() < 0.501
