"""A small neural network for several classes.

scikit-learn's has no dropout and no noise on its inputs, without which it learns rare classes
by heart.

Dropout deals the units into two halves, and each half of a batch goes through one of them. Every
row thus misses a random half of the units, and nothing is computed for those.
"""

import numpy as np
from scipy.linalg.blas import saxpy

from gpufeat.learn.decision_functions import Linear, Network, probabilities
from gpufeat.learn.training_set import TrainingSet

_UNITS, _BATCH, _EPOCHS = 384, 256, 50
_STEPS = 60, 2000  # the fewest and the most
_RATE, _MOMENTUM, _DECAY, _LONGEST_STEP = 0.1, 0.9, 0.003, 3
_NOISE = 0.8  # in SDs of a typical column
_DROWNED = 1 / 8  # of the noise's variance: a direction with less is left out
_STEPS_PER_DEAL = 4  # fewer than the momentum remembers
_LENGTH = 20  # of a typical row, once it is scaled


def fit_network(data: TrainingSet) -> Network:
    scaled, labels = data.scaled, data.targets
    draw, classes, mean = np.random.default_rng(data.seed), labels.max() + 1, scaled.mean(axis=0)
    projection = _projection(scaled - mean)
    axes = projection.shape[1]
    rows = np.ones((len(scaled), axes + 1), np.float32)  # the last column is for the thresholds
    rows[:, :-1] = (scaled - mean) @ projection
    # Rare classes are drawn halfway to equal shares, and an offset does the rest (Menon et al.).
    odds = data.weights * np.sqrt(np.bincount(labels))[labels]
    offset = np.log(np.bincount(labels, odds) / odds.sum()).astype(np.float32)
    steps = int(np.clip(_EPOCHS * len(rows) // _BATCH, *_STEPS))
    # Drawing noise for every step would take longer than the step.
    noise = draw.standard_normal((16 * _BATCH, axes + 1), np.float32)
    noise *= _NOISE * _LENGTH / len(mean) ** 0.5
    noise[:, -1] = 0

    # Each is one vector, so that a step is a few passes of BLAS.
    state, speed, slope = np.zeros((3, _UNITS * (axes + 1 + classes) + classes), np.float32)
    into, out, biases = _layers(state, classes)
    into_slope, out_slope, bias_slope = _layers(slope, classes)
    into[..., :-1] = draw.normal(0, 1 / _LENGTH, into[..., :-1].shape)
    for step, batch in enumerate(draw.choice(len(rows), (steps, _BATCH), p=odds / odds.sum())):
        if step % _STEPS_PER_DEAL == 0:
            deal = draw.permutation(_UNITS)
            for units in (each[:-classes].reshape(_UNITS, -1) for each in (state, speed)):
                units[:] = units[deal]
        inputs, start = rows[batch], draw.integers(len(noise) - _BATCH)
        inputs += noise[start : start + _BATCH]
        inputs = inputs.reshape(2, _BATCH // 2, -1)
        hidden = inputs @ into.mT
        passing = hidden > 0
        hidden *= passing
        errors = probabilities(2 * (hidden @ out).reshape(_BATCH, classes) + (biases + offset))
        errors[np.arange(_BATCH), labels[batch]] -= 1
        bias_slope[:] = errors.sum(axis=0) / _BATCH
        errors = errors.reshape(2, -1, classes) * np.float32(2 / _BATCH)
        back = errors @ out.mT
        back *= passing
        np.matmul(back.mT, inputs, out=into_slope)
        np.matmul(hidden.mT, errors, out=out_slope)
        speed *= _MOMENTUM
        saxpy(slope, speed, a=1 / max(1, np.sqrt(slope @ slope) / _LONGEST_STEP))
        saxpy(state, speed, a=_DECAY)
        saxpy(speed, state, a=-_RATE * (1 - step / steps))
    into = into.reshape(_UNITS, -1).T
    slopes = projection @ into[:-1]
    output = Linear(out.reshape(_UNITS, classes).copy(), biases.copy())
    return Network(Linear(slopes, into[-1] - mean @ slopes), output)


def _projection(centred: np.ndarray) -> np.ndarray:
    """Onto the principal axes that the noise does not drown, and to the usual length of a row."""
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    audible = variances > _DROWNED * _NOISE**2 * variances.mean()
    return (axes[:, audible] * (_LENGTH / (np.sqrt(variances.sum()) or 1))).astype(np.float32)


def _layers(vector: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views: the weights into and out of the units, each (halves, units, ...), and the biases."""
    units = vector[:-classes].reshape(2, _UNITS // 2, -1)
    return units[..., :-classes], units[..., -classes:], vector[-classes:]
