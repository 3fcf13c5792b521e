"""The colour of healthy skin under uneven light, fitted on the host to a grid of samples."""

import numpy as np

from gpufeat.backends.stack import Array
from gpufeat.jit import compiled

TERMS = 4  # 1, x, y and x² + y²


@compiled
def fit_skin(samples: Array, weights: Array, axis: Array, tuning: Array) -> tuple[Array, Array]:
    """(n, 3, TERMS) surfaces and (n,) spreads of (3, n, g, g) samples with (n, g, g) weights."""
    count = len(weights)
    surfaces, spreads = np.zeros((count, 3, TERMS)), np.zeros(count)
    for image in range(count):
        spreads[image] = _fit(samples[:, image], weights[image], axis, surfaces[image], tuning)
    return surfaces, spreads


@compiled
def _fit(samples: Array, prior: Array, axis: Array, surface: Array, tuning: Array) -> float:
    start, width, bright, tilt, curve = tuning
    counts = np.zeros((3, 256))
    for y in range(len(axis)):
        for x in range(len(axis)):
            for channel in range(3):
                counts[channel, samples[channel, y, x]] += prior[y, x]
    for channel in range(3):
        below = counts[channel].cumsum()
        surface[channel, 0] = np.searchsorted(below, start * below[-1])
    spread = 0.0
    for turn in range(4):
        scale = width * (surface[1, 0] + 10) * (2.0 if turn == 0 else 1.0)
        system = np.zeros((TERMS, TERMS + 3))
        spread = 0.0
        for y in range(len(axis)):
            for x in range(len(axis)):
                if prior[y, x] == 0:
                    continue
                terms = (1.0, axis[x], axis[y], axis[x] ** 2 + axis[y] ** 2 - 0.8)
                error = 0.0
                for channel in range(3):
                    darker = -float(samples[channel, y, x])
                    for term in range(TERMS):
                        darker += surface[channel, term] * terms[term]
                    error += darker * darker * (1.0 if darker > 0 else bright)
                weight = prior[y, x] / (1 + error / (3 * scale * scale)) ** 2
                spread += weight * error
                for row in range(TERMS):
                    for term in range(TERMS):
                        system[row, term] += weight * terms[row] * terms[term]
                    for channel in range(3):
                        system[row, TERMS + channel] += weight * terms[row] * samples[channel, y, x]
        system[0, 0] += 1e-9
        total = system[0, 0]
        spread = np.sqrt(spread / total / 3)
        system[1, 1] += tilt * total
        system[2, 2] += tilt * total
        system[3, 3] += curve * total
        for row in range(TERMS):
            for other in range(TERMS):
                if other != row:
                    factor = system[other, row] / system[row, row]
                    for term in range(TERMS + 3):
                        system[other, term] -= factor * system[row, term]
        for channel in range(3):
            for term in range(TERMS):
                surface[channel, term] = system[term, TERMS + channel] / system[term, term]
    return spread
