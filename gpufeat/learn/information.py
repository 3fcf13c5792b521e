"""Entropy measures behind the fast correlation-based filter."""

import math

import numpy as np
from scipy.special import entr


def _entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy of counts along the first axis, in nats."""
    return entr(counts / counts.sum(axis=0)).sum(axis=0)


def symmetrical_uncertainty(a: np.ndarray, b: np.ndarray) -> float:
    """2·I(a; b) / (H(a) + H(b)) of two arrays of small whole numbers; 0 if either is constant."""
    shape = a.max() + 1, b.max() + 1
    if 1 in shape:
        return 0.0
    joint = np.bincount(a * shape[1] + b, minlength=math.prod(shape)).reshape(shape)
    apart = _entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1))
    return float(2 * (apart - _entropy(joint.ravel())) / apart)


def discretise(column: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each value's interval, after Fayyad and Irani's recursive cuts with the MDL stopping rule."""
    order = np.argsort(column)
    ordered = column[order]
    below = np.zeros((classes.max() + 1, len(column) + 1))
    below[:, 1:] = np.cumsum(classes[order] == np.arange(len(below))[:, None], axis=1)
    steps = np.flatnonzero(np.diff(ordered)) + 1

    cuts, spans = [], [(0, len(column))]
    while spans:
        start, stop = spans.pop()
        places = steps[(steps > start) & (steps < stop)]
        if not len(places):
            continue
        left = below.take(places, axis=1) - below[:, [start]]
        right = below[:, [stop]] - below.take(places, axis=1)
        best = np.argmin((places - start) * _entropy(left) + (stop - places) * _entropy(right))
        if _passes_mdl_test(left[:, best], right[:, best]):
            cuts.append(ordered[places[best]])
            spans += [(start, places[best]), (places[best], stop)]
    return np.searchsorted(sorted(cuts), column, side="right")


def _passes_mdl_test(left: np.ndarray, right: np.ndarray) -> bool:
    parts = np.column_stack([left + right, left, right])
    sizes, present, entropies = parts.sum(axis=0), np.count_nonzero(parts, axis=0), _entropy(parts)
    whole_less_halves = entropies * [1, -1, -1]
    cost = math.log((int(sizes[0]) - 1) * (3 ** int(present[0]) - 2)) - present @ whole_less_halves
    return bool(sizes @ whole_less_halves > cost)
