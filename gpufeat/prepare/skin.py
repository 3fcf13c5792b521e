"""Healthy skin under uneven light, fitted on the host to a grid of each thumbnail's pixels.

A skin is (3, 4): for R, G and B, the factors of 1, x, y and the bowl x² + y² − BOWL.
"""

import numpy as np

from gpufeat.backends.stack import Array
from gpufeat.jit import compiled, inlined
from gpufeat.prepare.levels import percentile
from gpufeat.prepare.regions import AXIS

GRID = slice(2, None, 4)
GRID_AXIS = AXIS[GRID].copy()
SIDE = len(GRID_AXIS)

BOWL = 0.8  # x² + y² where skin is usually seen, so that the first factor is its colour
BRIGHTNESS = 200  # differences from the skin are scaled as if it were this bright
TURNS = 4
STEP = 2  # a quarter of the grid is plenty for four factors
# The worse a surface fits, the stiffer it is: it follows the light, but not a large lesion.
STIFFNESS = np.array([0.0, 0.05, 0.05, 0.03])


@compiled
def fit_skins(samples: Array, weights: Array, tolerance: float) -> Array:
    """The skins of (n, 3, SIDE, SIDE) samples, by reweighted least squares.

    A sample that misses the surface by `tolerance` of its brightness counts a quarter.
    """
    skins = np.zeros((len(samples), 3, 4), np.float64)
    for image in range(len(samples)):
        sample, weight, skin = samples[image], weights[image], skins[image]
        for channel in range(3):
            counts = np.zeros(256, np.float64)
            for y in range(0, SIDE, STEP):
                for x in range(0, SIDE, STEP):
                    counts[sample[channel, y, x]] += weight[y, x]
            skin[channel, 0] = percentile(counts, 80)
        for turn in range(TURNS):
            _refit(sample, weight, skin, tolerance * (2 if turn == 0 else 1))
    return skins


@inlined
def gain(skin: Array) -> float:
    return BRIGHTNESS / (max((skin[0, 0] + skin[1, 0] + skin[2, 0]) / 3, 0.0) + 20)


@inlined
def shortfall(sample: Array, skin: Array, channel: int, y: int, x: int) -> float:
    """By how many levels a sample is darker than the skin."""
    u, v = GRID_AXIS[x], GRID_AXIS[y]
    plane = skin[channel, 0] + skin[channel, 1] * u + skin[channel, 2] * v
    return plane + skin[channel, 3] * (u * u + v * v - BOWL) - sample[channel, y, x]


@compiled
def eliminate(system: Array) -> None:
    """Make a positive definite system diagonal in place, with the right sides that follow it."""
    for row in range(len(system)):
        for other in range(len(system)):
            factor = 0.0 if other == row else system[other, row] / system[row, row]
            for column in range(system.shape[1]):
                system[other, column] -= factor * system[row, column]


@compiled
def _refit(sample: Array, prior: Array, skin: Array, tolerance: float) -> None:
    scale = gain(skin) ** 2 / (3 * (tolerance * BRIGHTNESS) ** 2)
    system = np.zeros((4, 7), np.float64)  # the normal equations, and each channel's right side
    misfit = 0.0
    for y in range(0, SIDE, STEP):
        for x in range(0, SIDE, STEP):
            error = 0.0
            for channel in range(3):
                darker = shortfall(sample, skin, channel, y, x)
                error += darker * darker * (1.0 if darker > 0 else 0.3)  # lighter is likelier skin
            weight = prior[y, x] / (1 + error * scale) ** 2
            misfit += weight * error
            u, v = GRID_AXIS[x], GRID_AXIS[y]
            red, green, blue = sample[0, y, x], sample[1, y, x], sample[2, y, x]
            terms = (1.0, u, v, u * u + v * v - BOWL, float(red), float(green), float(blue))
            for row in range(4):
                for column in range(7):
                    system[row, column] += weight * terms[row] * terms[column]
    total = system[0, 0]
    if total == 0:
        return
    for row in range(4):
        system[row, row] += STIFFNESS[row] * (0.1 * total + 3 * misfit * scale)
    eliminate(system)
    for channel in range(3):
        for row in range(4):
            skin[channel, row] = system[row, 4 + channel] / system[row, row]
