"""A small neural network for several classes.

scikit-learn's has no dropout and no noise on its inputs, without which it learns rare classes
by heart.
"""

import numpy as np

from gpufeat.learn.decision_functions import Linear, Network, chances
from gpufeat.learn.weights import Weights, row_weights

_UNITS, _BATCH, _EPOCHS = 384, 256, 50
_STEPS = 60, 2000  # the fewest and the most
_RATE, _MOMENTUM, _DECAY, _LONGEST_STEP = 0.1, 0.9, 0.003, 3
_NOISE = 0.8  # in SDs of a typical column
_LENGTH = 20  # of a typical row, once it is scaled


def fit_network(scaled: np.ndarray, labels: np.ndarray, seed: int, weights: Weights) -> Network:
    draw, columns, classes = np.random.default_rng(seed), scaled.shape[1], labels.max() + 1
    mean, spread = scaled.mean(axis=0), np.sqrt(scaled.var(axis=0).sum()) or 1
    rows = (scaled - mean) * np.float32(_LENGTH / spread)
    # Rare classes are drawn halfway to equal shares, and an offset does the rest (Menon et al.).
    odds = row_weights(labels, weights) * np.sqrt(np.bincount(labels))[labels]
    offset = np.log(np.bincount(labels, odds) / odds.sum()).astype(np.float32)
    steps = int(np.clip(_EPOCHS * len(rows) // _BATCH, *_STEPS))
    # Drawing noise for every step would take longer than the step.
    noise = draw.normal(0, _NOISE * _LENGTH / np.sqrt(columns), (16 * _BATCH, columns))
    noise, alive = noise.astype(np.float32), draw.integers(2, size=(len(noise), _UNITS), dtype=bool)

    shapes = (columns, _UNITS), _UNITS, (_UNITS, classes), classes
    parts, speeds = ([np.zeros(shape, np.float32) for shape in shapes] for _ in range(2))
    into, thresholds, out, biases = parts
    into += draw.normal(0, 1 / _LENGTH, into.shape)
    for step, batch in enumerate(draw.choice(len(rows), (steps, _BATCH), p=odds / odds.sum())):
        window = slice(start := draw.integers(len(noise) - _BATCH), start + _BATCH)
        inputs = rows[batch] + noise[window]
        hidden = inputs @ into + thresholds
        passing = ((hidden > 0) & alive[window]) * np.float32(2)
        hidden *= passing
        errors = chances(hidden @ out + biases + offset)
        errors[np.arange(_BATCH), labels[batch]] -= 1
        errors /= _BATCH
        back = errors @ out.T * passing
        slopes = inputs.T @ back, back.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)
        length = float(np.sqrt(sum(np.vdot(slope, slope) for slope in slopes)))
        for part, speed, slope in zip(parts, speeds, slopes, strict=True):
            speed *= _MOMENTUM
            speed += slope / max(1, length / _LONGEST_STEP) + _DECAY * part
            part -= _RATE * (1 - step / steps) * speed
    into *= _LENGTH / spread
    return Network(Linear(into, thresholds - mean @ into), Linear(out, biases))
